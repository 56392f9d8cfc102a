import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.cache.Cache;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;
import org.wipecast.Action;
import org.wipecast.Broadcaster;
import org.wipecast.WipecastException;
import org.wipecast.spring.WipecastCacheManager;

/** Real Spring contexts, each with a node of its own. Beans have interfaces: Debian's Spring cannot proxy a class. */
final class SpringTest extends Cluster {
    private final List<AnnotationConfigApplicationContext> contexts = new ArrayList<>();

    @Configuration
    @EnableCaching
    static class Caching {
        @Bean
        WipecastCacheManager cacheManager(Broadcaster node) {
            return new WipecastCacheManager(node);
        }
    }

    /** A read is given its query, so that a test can see and steer it. */
    public interface Prices {
        Integer read(long id, Callable<Integer> query) throws Exception;

        int withoutKey(long id, String currency);

        void write(long id);

        void writeAll();

        void writeWithoutKey(long id, int cents);

        void writeRow(Object row);
    }

    static class CachedPrices implements Prices {
        @Cacheable(cacheNames = "product", key = "#id", sync = true)
        public Integer read(long id, Callable<Integer> query) throws Exception {
            return query.call();
        }

        @Cacheable(cacheNames = "product", sync = true)
        public int withoutKey(long id, String currency) {
            return 0;
        }

        @CacheEvict(cacheNames = "product", key = "#id")
        public void write(long id) { }

        @CacheEvict(cacheNames = "product", allEntries = true)
        public void writeAll() { }

        @CacheEvict("product")
        public void writeWithoutKey(long id, int cents) { }

        @CacheEvict("product")
        public void writeRow(Object row) { }
    }

    static class WithoutSync implements LongUnaryOperator {
        @Cacheable("product")
        public long applyAsLong(long id) {
            return 0;
        }
    }

    static class Put implements LongUnaryOperator {
        @CachePut("product")
        public long applyAsLong(long id) {
            return 0;
        }
    }

    static class EarlyEviction implements LongConsumer {
        @CacheEvict(cacheNames = "product", beforeInvocation = true)
        public void accept(long id) { }
    }

    static class LateWrite implements LongFunction<Future<Void>> {
        @CacheEvict("product")
        public Future<Void> apply(long id) {
            return new CompletableFuture<>();
        }
    }

    static class AsyncWrite implements LongFunction<Future<Void>> {
        @Async
        @CacheEvict("product")
        public Future<Void> apply(long id) {
            return CompletableFuture.completedFuture(null);
        }
    }

    /** Spring's own handling of transactions, around no database. */
    @SuppressWarnings("serial")
    private static final class Transactions extends AbstractPlatformTransactionManager {
        @Override
        protected Object doGetTransaction() {
            return new Object();
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) { }

        @Override
        protected void doCommit(DefaultTransactionStatus status) { }

        @Override
        protected void doRollback(DefaultTransactionStatus status) { }
    }

    @AfterEach
    void closeContexts() {
        contexts.forEach(AnnotationConfigApplicationContext::close);
    }

    private Prices start(Broadcaster member, Class<?>... others) throws Exception {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.getBeanFactory().registerSingleton("node", member);
        context.register(Caching.class, CachedPrices.class);
        Stream.of(others).forEach(context::register);
        context.refresh();
        contexts.add(context);
        eventually(context.getBean(WipecastCacheManager.class).nativeCache("product")::fresh);
        return context.getBean(Prices.class);
    }

    private static void inTransaction(Callable<?> work) {
        new TransactionTemplate(new Transactions()).execute(status -> {
            try {
                return work.call();
            } catch (Exception error) {
                throw new AssertionError(error);
            }
        });
    }

    @Test
    void everyContextHitsAndNoneIsStaleAfterAReceipt() throws Exception {
        List<Prices> services = List.of(start(node), start(writer));
        for (int version = 0; version < 50; version++) {
            int row = version;
            settle(writer.announce("product", Action.UPDATE, 7));
            for (Prices prices : services) {
                assertEquals(row, prices.read(7, () -> row));
                assertEquals(row, prices.read(7, () -> -1));
            }
        }
    }

    @Test
    void aWriteThatOvertakesAMethodKeepsItsValueOut() throws Exception {
        Prices prices = start(node);
        CompletableFuture<Void> reading = new CompletableFuture<>();
        CompletableFuture<Integer> row = new CompletableFuture<>();
        Future<Integer> slow = inThread(() -> prices.read(7, () -> {
            reading.complete(null);
            return await(row);
        }));
        await(reading);
        settle(writer.announce("product", Action.UPDATE, 7));
        row.complete(1);
        assertEquals(1, await(slow));
        assertEquals(2, prices.read(7, () -> 2));
    }

    @Test
    void anEvictionReachesTheOtherContext() throws Exception {
        Prices here = start(writer);
        Prices there = start(node);
        here.read(7, () -> 1);
        there.read(7, () -> 1);
        there.read(8, () -> 1);
        here.write(7);
        assertEquals(2, here.read(7, () -> 2));
        eventually(() -> there.read(7, () -> 2) == 2);
        assertEquals(1, there.read(8, () -> 2));
        here.writeAll();
        eventually(() -> there.read(8, () -> 2) == 2);
    }

    @Test
    void anEvictionWithABadKeyThrowsAndLeavesNoOldValue() throws Exception {
        Prices prices = start(node);
        prices.read(7, () -> 1);
        assertThrows(IllegalArgumentException.class, () -> prices.writeWithoutKey(7, 2));
        eventually(() -> prices.read(7, () -> 2) == 2);
        Prices other = start(writer);
        other.read(7, () -> 2);
        assertThrows(WipecastException.class, () -> prices.writeRow(List.of(7, 3)));
        eventually(() -> other.read(7, () -> 3) == 3);
    }

    @Test
    void anEvictionThatWouldPrecedeItsFutureStopsTheContext() throws Exception {
        assertNamed("LateWrite.apply: Wipecast refuses @CacheEvict on a method that returns a future",
                assertThrows(UnsupportedOperationException.class, () -> start(node, LateWrite.class)));
        assertEquals(1, start(node, AsyncWrite.class).read(7, () -> 1));
    }

    @Test
    void nullAndExceptionsArriveUnchangedAndAreNotCached() throws Exception {
        Prices prices = start(node);
        IOException error = new IOException("no database");
        assertNull(prices.read(7, () -> null));
        assertSame(error, assertThrows(IOException.class, () -> prices.read(7, () -> {
            throw error;
        })));
        assertEquals(1, prices.read(7, () -> 1));
        assertNamed("key = \"#id\"", assertThrows(IllegalArgumentException.class, () -> prices.withoutKey(7, "EUR")));
    }

    @Test
    void aTransactionStoresNothingSeesItsOwnWritesAndEvictsWhenItEnds() throws Exception {
        Prices prices = start(node);
        AtomicInteger committed = new AtomicInteger(1);
        prices.read(7, committed::get);
        inTransaction(() -> {
            assertEquals(-1, prices.read(8, () -> -1));
            assertEquals(1, prices.read(7, () -> -1));
            prices.write(7);
            assertEquals(2, prices.read(7, () -> 2));
            assertEquals(1, await(inThread(() -> prices.read(7, committed::get))));
            return committed.incrementAndGet();
        });
        assertEquals(2, prices.read(7, committed::get));
        assertEquals(2, prices.read(8, committed::get));
    }

    @Test
    void anUnsoundFormStopsTheContextAndIsNamed() {
        Map.of(WithoutSync.class, "WithoutSync.applyAsLong: Wipecast refuses @Cacheable without sync = true",
                Put.class, "Put.applyAsLong: Wipecast refuses @CachePut",
                EarlyEviction.class, "EarlyEviction.accept: Wipecast refuses @CacheEvict(beforeInvocation = true)")
                .forEach((service, words) -> assertNamed(words,
                        assertThrows(UnsupportedOperationException.class, () -> start(node, service))));
    }

    @Test
    void anUnsoundCallIsRefusedToo() {
        try (WipecastCacheManager manager = new WipecastCacheManager(node)) {
            Cache cache = manager.getCache("product");
            assertNamed("sync = true", assertThrows(UnsupportedOperationException.class, () -> cache.get(7)));
            assertNamed("@CachePut", assertThrows(UnsupportedOperationException.class, () -> cache.put(7, 1)));
        }
    }

    private static void assertNamed(String words, Throwable error) {
        assertTrue(error.getMessage().contains(words), error::getMessage);
    }
}
