import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;
import org.wipecast.Code;
import org.wipecast.Receipt;
import org.wipecast.Ticket;
import org.wipecast.WipecastException;
import org.wipecast.testing.TestBroker;

/** Gives each test two nodes of one shared broker, since a new broker settles nothing during its first lease. */
@Timeout(120)
abstract class Cluster {
    static final Duration PATIENCE = Duration.ofSeconds(30);

    static TestBroker broker;
    Broadcaster node;
    Broadcaster writer;

    /** It ends with this JVM. */
    @BeforeAll
    static void startBroker() throws Exception {
        if (broker == null) {
            broker = TestBroker.start("--lease", "4s");
        }
    }

    @BeforeEach
    void join() {
        node = broker.join("reader");
        writer = broker.join("writer");
    }

    @AfterEach
    void leave() {
        node.close();
        writer.close();
    }

    <V> Cache<V> fresh(Cache.Builder<V> builder) throws Exception {
        Cache<V> cache = builder.build();
        eventually(cache::fresh);
        return cache;
    }

    static <T> T await(Future<T> future) throws Exception {
        return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    static Throwable failureOf(Future<?> future) {
        return assertThrows(ExecutionException.class, () -> await(future)).getCause();
    }

    static Receipt settle(Ticket ticket) throws Exception {
        Receipt receipt = await(ticket);
        assertTrue(receipt.settled(), receipt::toString);
        return receipt;
    }

    static void eventually(Callable<Boolean> condition) throws Exception {
        long began = System.nanoTime();
        while (!condition.call()) {
            assertTrue(System.nanoTime() - began < PATIENCE.toNanos(), "the condition did not come to hold");
            Thread.sleep(2);
        }
    }

    static void assertRefused(Code code, String words, Executable call) {
        WipecastException error = assertThrows(WipecastException.class, call);
        assertEquals(code, error.code());
        assertTrue(error.getMessage().contains(words), error::getMessage);
    }

    static <T> FutureTask<T> inThread(Callable<T> task) {
        FutureTask<T> result = new FutureTask<>(task);
        new Thread(result).start();
        return result;
    }
}
