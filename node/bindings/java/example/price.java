import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.util.Objects;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;

/** Prints the price of each product named on stdin. */
final class Price {
    private Price() { }

    public static void main(String[] args) throws Exception {
        if (args.length != 2) {
            System.err.println("usage: price_java BROKER postgresql://USER[:PASSWORD]@HOST:PORT/DATABASE");
            System.exit(2);
        }
        String[] login = Objects.toString(URI.create(args[1]).getUserInfo(), System.getProperty("user.name"))
                .split(":", 2);
        String jdbcUrl = "jdbc:" + args[1].replaceFirst("//.*@", "//");
        try (Connection db = DriverManager.getConnection(jdbcUrl, login[0], login.length > 1 ? login[1] : null);
             Broadcaster node = Broadcaster.builder().broker(args[0]).name("shop-java").build()) {
            Cache<Long> prices = node.<Long>cache("product").maxEntries(100_000).build();
            node.whenFresh(Duration.ofSeconds(5)).get();
            BufferedReader keys = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            for (String key = keys.readLine(); key != null; key = keys.readLine()) {
                long hits = prices.stats().hits();
                Long cents = prices.get(key, id -> load(db, id));
                String source = prices.stats().hits() > hits ? "cached" : "loaded";
                String answer = cents == null ? "is not a product" : "costs " + cents + " (" + source + ")";
                System.out.println(key + " " + answer);
            }
        }
    }

    private static Long load(Connection db, String id) throws SQLException {
        try (PreparedStatement query = db.prepareStatement("SELECT cents FROM products WHERE id = ?")) {
            query.setObject(1, id, Types.OTHER);
            ResultSet row = query.executeQuery();
            return row.next() ? row.getLong(1) : null;
        }
    }
}
