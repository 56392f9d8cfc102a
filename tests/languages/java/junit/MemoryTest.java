import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.wipecast.Cache;

/** The launcher touches the whole heap at the start, so the process grows only by what is outside it. */
final class MemoryTest extends Cluster {
    private static final int ENTRIES = 1000;
    private static final int WARM_UP = 200_000;
    private static final int LOADS = 1_000_000;

    @Test
    @Timeout(900)
    void aMillionLoadsAndEvictionsLeaveTheHeapAndTheProcessFlat() throws Exception {
        Cache<byte[]> cache = fresh(node.<byte[]>cache("product").maxEntries(ENTRIES));
        churn(cache, 0, WARM_UP);
        long heapBefore = heapKiB();
        long processBefore = processKiB();
        churn(cache, WARM_UP, WARM_UP + LOADS);
        long heap = heapKiB() - heapBefore;
        long process = processKiB() - processBefore;
        System.out.printf("the heap grew by %d KiB, and the process by %d KiB%n", heap, process);
        assertTrue(cache.stats().evictions() >= LOADS, cache.stats()::toString);
        assertTrue(cache.stats().entries() <= ENTRIES);
        assertTrue(heap < 1024);
        assertTrue(process < 8192);
    }

    private static void churn(Cache<byte[]> cache, int from, int to) throws Exception {
        for (int key = from; key < to; key++) {
            switch (key % 3) {
                case 0 -> cache.get(key, wanted -> new byte[100]);
                case 1 -> cache.getAll(List.of(key), wanted -> Map.of(wanted.get(0), new byte[100]));
                default -> await(cache.getAsync(key, wanted -> CompletableFuture.completedFuture(new byte[100])));
            }
            if (key % 100 == 0) {
                failureOf(cache.getAsync("failing", wanted -> CompletableFuture.failedFuture(new IOException())));
                settle(cache.invalidate(key));
            }
        }
    }

    private static long heapKiB() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1024;
    }

    private static long processKiB() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream().filter(line -> line.startsWith("RssAnon:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", ""))).sum();
    }
}
