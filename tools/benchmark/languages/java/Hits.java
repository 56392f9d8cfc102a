import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;
import org.wipecast.testing.TestBroker;

/**
 * Prints the median nanoseconds of a hit, for the Java package and Caffeine, as one JSON object. Each is a get, with a
 * loader, of one of 10,000 string keys in random order, from a cache with a bound and an expiry.
 */
final class Hits {
    private static final int KEYS = 10_000;
    private static final int READS = 200_000;
    private static final int WARM_ROUNDS = 30;
    private static final int ROUNDS = 41;
    private static final int TTL_MINUTES = 10;

    private Hits() { }

    public static void main(String[] args) throws Exception {
        String[] keys = IntStream.range(0, KEYS).mapToObj(number -> "product-" + number).toArray(String[]::new);
        String[] order = new Random(1).ints(READS, 0, KEYS).mapToObj(at -> keys[at]).toArray(String[]::new);
        // The lease outlasts any pause of a busy machine.
        try (TestBroker broker = TestBroker.start("--lease", "5s"); Broadcaster node = broker.join("hits")) {
            Cache<int[]> ours = node.<int[]>cache("product").maxEntries(2 * KEYS)
                    .ttl(Duration.ofMinutes(TTL_MINUTES)).build();
            com.github.benmanes.caffeine.cache.Cache<String, int[]> peer = Caffeine.newBuilder().maximumSize(2 * KEYS)
                    .expireAfterWrite(TTL_MINUTES, TimeUnit.MINUTES).build();
            node.whenFresh(Duration.ofSeconds(30)).get();
            List<ToLongFunction<String[]>> trials = List.of(all -> read(ours, all), all -> read(peer, all));
            trials.forEach(trial -> trial.applyAsLong(keys));

            double[] medians = measure(trials, order);
            long missed = (long) (WARM_ROUNDS + ROUNDS) * READS - ours.stats().hits();
            if (missed != 0) {
                throw new IllegalStateException(missed + " reads were not hits");
            }
            System.out.printf(Locale.ROOT, "{\"wipecast\": %.1f, \"Caffeine with expiry\": %.1f}%n", medians[0],
                    medians[1]);
        }
    }

    /** The trials take turns, so that a busy moment slows them alike. */
    private static double[] measure(List<ToLongFunction<String[]>> trials, String[] order) {
        long[][] times = new long[trials.size()][WARM_ROUNDS + ROUNDS];
        for (int round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
            for (int trial = 0; trial < trials.size(); trial++) {
                long began = System.nanoTime();
                if (trials.get(trial).applyAsLong(order) != READS) {
                    throw new IllegalStateException("a read gave the wrong value");
                }
                times[trial][round] = System.nanoTime() - began;
            }
        }
        return Arrays.stream(times).mapToDouble(Hits::median).toArray();
    }

    private static double median(long[] times) {
        return (double) Arrays.stream(times).skip(WARM_ROUNDS).sorted().toArray()[ROUNDS / 2] / READS;
    }

    private static int[] load(String key) {
        return new int[] {1};
    }

    private static long read(Cache<int[]> cache, String[] keys) {
        long sum = 0;
        for (String key : keys) {
            sum += cache.get(key, Hits::load)[0];
        }
        return sum;
    }

    private static long read(com.github.benmanes.caffeine.cache.Cache<String, int[]> cache, String[] keys) {
        long sum = 0;
        for (String key : keys) {
            sum += cache.get(key, Hits::load)[0];
        }
        return sum;
    }
}
