import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the examples of docs/java.md, in order, as one method. An example that begins with "@" is of classes. */
final class ManualTest extends Cluster {
    private static final String PROGRAM = """
            import java.time.*;
            import java.util.*;
            import java.util.concurrent.*;
            import org.springframework.cache.annotation.*;
            import org.springframework.context.annotation.*;
            import org.wipecast.*;
            import org.wipecast.spring.*;
            import org.wipecast.testing.*;

            public class Manual implements Callable<Void> {
                public record Product(long id, int cents) { }

                static class Database {
                    final Map<Long, Product> rows = new ConcurrentHashMap<>(Map.of(7L, new Product(7, 350)));

                    Product load(long id) { return rows.get(id); }
                    CompletableFuture<Product> loadAsync(long id) {
                        return CompletableFuture.supplyAsync(() -> load(id));
                    }
                    Map<Long, Product> loadAll(List<Long> ids) {
                        Map<Long, Product> found = new HashMap<>(rows);
                        found.keySet().retainAll(ids);
                        return found;
                    }
                    void setPrice(long id, int cents) { rows.put(id, new Product(id, cents)); }
                }

                static final Database db = new Database();
                %s
                public Void call() throws Exception {
                    %s
                    return null;
                }
            }
            """;

    static List<String> examples(String markdown) {
        List<String> found = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL).matcher(markdown).results()
                .map(match -> match.group(1)).toList();
        assertFalse(found.isEmpty());
        return found;
    }

    @Test
    void theExamplesRunAndTheirAssertionsHold(@TempDir Path folder) throws Exception {
        String page = Files.readString(Path.of("docs/java.md")).replace("tcp://127.0.0.1:7570", broker.address());
        StringBuilder classes = new StringBuilder();
        StringBuilder statements = new StringBuilder();
        for (String example : examples(page)) {
            if (example.startsWith("@")) {
                classes.append(example.replace("public class", "public static class"));
            } else {
                statements.append(example);
            }
        }
        Path source = Files.writeString(folder.resolve("Manual.java"), PROGRAM.formatted(classes, statements));
        assertEquals(0, ToolProvider.getSystemJavaCompiler().run(null, null, null, "-g", "-proc:none", "-encoding",
                "UTF-8", source.toString()));
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
            loader.setDefaultAssertionStatus(true);
            Thread.currentThread().setContextClassLoader(loader);
            ((Callable<?>) loader.loadClass("Manual").getConstructor().newInstance()).call();
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }
}
