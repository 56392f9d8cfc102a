import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.math.BigInteger;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.wipecast.Action;
import org.wipecast.Cache;
import org.wipecast.Code;
import org.wipecast.Receipt;
import org.wipecast.Ticket;
import org.wipecast.WipecastException;

/** What is particular to Java in a cache. The shared scenarios have the races. */
final class CacheTest extends Cluster {
    @Test
    void nullIsReturnedAndNotCached() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        assertNull(cache.get(1, key -> null));
        assertNull(await(cache.getAsync(1, key -> CompletableFuture.completedFuture(null))));
        Map<Integer, String> rows = new HashMap<>();
        rows.put(1, null);
        assertEquals(Map.of(), cache.getAll(List.of(1), keys -> rows));
        assertEquals(0, cache.stats().entries());
        assertEquals("tea", cache.get(1, key -> "tea"));
    }

    @Test
    void aKeyIsItsTextAndTheLoaderGetsTheCallersOwn() throws Exception {
        Cache<Object> cache = fresh(node.cache("product"));
        assertEquals(7L, cache.get(7L, key -> key));
        for (Object same : List.of("7", 7, (short) 7, (byte) 7, BigInteger.valueOf(7))) {
            assertEquals(7L, cache.peek(same));
        }
        UUID id = UUID.fromString("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11");
        assertSame(id, cache.get(id, key -> key));
        settle(writer.announce("product", Action.UPDATE, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"));
        assertNull(cache.peek(id));
    }

    @Test
    void aKeyWithNoAgreedTextIsRefused() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        cache.get("?", key -> "what a lone surrogate would be encoded as");
        for (Object key : Arrays.asList(null, 7.0, true, List.of(7), "\ud83d")) {
            assertRefused(Code.INVALID_INPUT, "key", () -> cache.get(key, wanted -> "tea"));
            assertRefused(Code.INVALID_INPUT, "key", () -> cache.invalidate(key));
            assertInstanceOf(WipecastException.class,
                    failureOf(cache.getAsync(key, wanted -> CompletableFuture.completedFuture("tea"))));
        }
    }

    @Test
    void aLoadersCheckedExceptionArrivesUnchanged() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        IOException error = new IOException("no database");
        assertSame(error, assertThrows(IOException.class, () -> cache.get(1, key -> {
            throw error;
        })));
        assertSame(error, failureOf(cache.getAsync(1, key -> CompletableFuture.failedFuture(error))));
    }

    @Test
    void aBatchKeepsItsOrderAndRefusesRowsThatNobodyAskedFor() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        Map<Integer, String> found = cache.getAll(List.of(3, 1, 2, 3), keys -> Map.of(1L, "tea", "3", "jam"));
        assertEquals(List.of(Map.entry(3, "jam"), Map.entry(1, "tea")), List.copyOf(found.entrySet()));
        assertRefused(Code.USAGE, "not given", () -> cache.getAll(List.of(7), keys -> Map.of("007", "gin")));
        assertRefused(Code.USAGE, "null", () -> cache.getAll(List.of(7), keys -> null));
        assertEquals(Map.of(), cache.getAll(List.of(), keys -> null));
    }

    @Test
    void anInterruptEndsAWaitAndLeavesTheLoadAlone() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        CompletableFuture<String> row = new CompletableFuture<>();
        Future<String> first = beginLoad(cache, row);
        Thread.currentThread().interrupt();
        assertThrows(CancellationException.class, () -> cache.get(1, key -> "second"));
        assertTrue(Thread.interrupted());
        row.complete("first");
        assertEquals("first", await(first));
        assertEquals("first", cache.peek(1));
    }

    @Test
    void anInterruptedLoaderFailsNobodyElse() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        CompletableFuture<String> row = new CompletableFuture<>();
        Future<String> first = beginLoad(cache, row);
        Future<String> second = cache.getAsync(1, key -> CompletableFuture.completedFuture("second"));
        assertFalse(second.isDone());
        first.cancel(true);
        assertEquals("second", await(second));
    }

    private static Future<String> beginLoad(Cache<String> cache, Future<String> row) throws Exception {
        CompletableFuture<Void> loading = new CompletableFuture<>();
        Future<String> read = inThread(() -> cache.get(1, key -> {
            loading.complete(null);
            return row.get();
        }));
        await(loading);
        return read;
    }

    @Test
    void aStageThatIsCollectedBeforeItCompletesKeepsNobodyWaiting() throws Exception {
        Cache<String> cache = fresh(node.cache("product"));
        cache.getAsync(1, key -> new CompletableFuture<String>());
        Future<String> second = cache.getAsync(1, key -> CompletableFuture.completedFuture("second"));
        eventually(() -> {
            System.gc();
            return second.isDone();
        });
        assertEquals("second", await(second));
    }

    @Test
    void anAsyncLoaderOfACacheWithDependenciesMustTakeItsLoad() throws Exception {
        Cache<String> cache = fresh(node.<String>cache("order").dependsOn("user"));
        Throwable error = failureOf(cache.getAsync(1, key -> CompletableFuture.completedFuture("tea")));
        assertEquals(Code.USAGE, assertInstanceOf(WipecastException.class, error).code());
    }

    @Test
    void anEvictedValueIsLeftToTheCollector() throws Exception {
        Cache<Object> cache = fresh(node.cache("product"));
        WeakReference<Object> value = new WeakReference<>(cache.get(1, key -> new Object()));
        System.gc();
        assertSame(cache.peek(1), value.get());
        settle(writer.announce("product", Action.UPDATE, 1));
        eventually(() -> {
            System.gc();
            return value.get() == null;
        });
    }

    @Test
    void aCacheKeepsItsNodeAliveAndANodeThatIsDroppedCloses() throws Exception {
        List<Cache<String>> held = new ArrayList<>(List.of(fresh(broker.join("dropped").cache("lonely"))));
        System.gc();
        assertEquals(1, settle(writer.announce("lonely", Action.UPDATE, 1)).applied());
        assertTrue(held.get(0).fresh());
        held.clear();
        eventually(() -> {
            System.gc();
            return settle(writer.announce("lonely", Action.UPDATE, 1)).applied() == 0;
        });
    }

    @Test
    void aClosedCacheOrNodeStillLoads() throws Exception {
        Cache<String> first = fresh(node.cache("product"));
        Cache<String> second = fresh(node.cache("user"));
        first.get(1, key -> "old");
        second.get(1, key -> "old");
        first.close();
        assertEquals("new", first.get(1, key -> "new"));
        assertEquals(0, node.close(PATIENCE));
        assertEquals("new", second.get(1, key -> "new"));
        assertEquals(Receipt.State.CLOSED, await(second.invalidate(1)).state());
        assertFalse(await(node.whenFresh(PATIENCE)));
    }

    @Test
    void everyTicketCompletesThoughOnlyAllOfLooksAtIt() throws Exception {
        Ticket[] tickets = new Ticket[500];
        Arrays.setAll(tickets, key -> writer.announce("product", Action.UPDATE, key));
        assertTrue(tickets[0].awaitAccepted(PATIENCE).accepted());
        await(CompletableFuture.allOf(tickets));
        assertTrue(Arrays.stream(tickets).allMatch(ticket -> ticket.receipt().settled()));
    }

    @Test
    void aBadOptionIsNamed() {
        assertRefused(Code.INVALID_INPUT, "maxEntries", () -> node.cache("product").maxEntries(-1).build());
        assertRefused(Code.INVALID_INPUT, "ttl", () -> node.cache("product").ttl(Duration.ofSeconds(-1)).build());
    }

    @Test
    void noThreadReadsAnOldValueAfterAReceipt() throws Exception {
        Cache<Integer> cache = fresh(node.cache("product"));
        AtomicInteger row = new AtomicInteger();
        AtomicInteger settled = new AtomicInteger();
        AtomicBoolean done = new AtomicBoolean();
        List<Future<?>> readers = new ArrayList<>();
        for (boolean async : List.of(false, false, true)) {
            readers.add(inThread(() -> {
                while (!done.get()) {
                    int least = settled.get();
                    int read = async ? await(cache.getAsync(1, key -> CompletableFuture.supplyAsync(row::get)))
                            : cache.get(1, key -> row.get());
                    assertTrue(read >= least);
                    Thread.yield();
                }
                return null;
            }));
        }
        try {
            for (int write = 0; write < 50; write++) {
                long hits = cache.stats().hits();
                eventually(() -> cache.stats().hits() > hits);
                int version = row.incrementAndGet();
                settle(writer.announce("product", Action.UPDATE, 1));
                settled.set(version);
            }
        } finally {
            done.set(true);
        }
        for (Future<?> reader : readers) {
            await(reader);
        }
    }
}
