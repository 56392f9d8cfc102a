import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;
import org.wipecast.CacheStats;
import org.wipecast.Load;
import org.wipecast.Receipt;
import org.wipecast.WipecastException;

/** Acts out the scenarios with the Java package. tests/languages/agent.py has the protocol. */
final class Agent {
    private static final PrintStream OUT =
            new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
    private static final Logger LOG = Logger.getLogger("org.wipecast");
    private static final Duration FRESH_WITHIN = Duration.ofSeconds(5);
    private static final Executor NEW_THREAD = task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
    };

    private final Broadcaster node;
    private final Map<String, Cache<String>> caches = new ConcurrentHashMap<>();
    private final Map<String, BlockingQueue<List<String>>> orders = new ConcurrentHashMap<>();
    private final Map<String, CompletableFuture<?>> asyncReads = new ConcurrentHashMap<>();

    /** It is checked, as a database's are. */
    private static final class LoaderException extends Exception {
        private static final long serialVersionUID = 1;

        LoaderException(String message) {
            super(message);
        }
    }

    private static final class Diagnostics extends Handler {
        @Override
        public void publish(LogRecord entry) {
            if (entry.getLevel().intValue() >= Level.WARNING.intValue()) {
                String text = entry.getMessage();
                say("diagnostic", "-", text.startsWith("[") ? text.substring(1, text.indexOf(']')) : "none");
            }
        }

        @Override
        public void flush() { }

        @Override
        public void close() { }
    }

    private Agent(Broadcaster node) {
        this.node = node;
    }

    public static void main(String[] args) throws IOException {
        LOG.addHandler(new Diagnostics());
        Broadcaster.Builder builder = Broadcaster.builder().broker(args[0]).name(args[1]);
        String keys = System.getenv("WIPECAST_AGENT_KEYS");
        if (keys != null) {
            builder.keyFiles(Path.of(keys.split(":")[0]), Path.of(keys.split(":")[1]));
        }
        Agent agent = new Agent(builder.build());
        say("ready", "-");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            List<String> words = List.of(line.split("\t", -1));
            attempt(words.get(1), () -> agent.obey(words));
        }
    }

    private interface Work {
        void run() throws Exception;
    }

    private static void attempt(String id, Work work) {
        try {
            work.run();
        } catch (Exception error) {
            sayError(id, error);
        }
    }

    private static void say(Object... words) {
        OUT.println(String.join("\t", List.of(words).stream().map(Agent::wordOf).toList()));
    }

    private static String wordOf(Object word) {
        return word instanceof Enum<?> constant ? constant.name().toLowerCase(Locale.ROOT) : word.toString();
    }

    private static void sayError(String id, Throwable error) {
        if (error instanceof CancellationException) {
            say("cancelled", id);
        } else if (error instanceof WipecastException ours) {
            say("error", id, "code:" + wordOf(ours.code()));
        } else {
            say("error", id, error instanceof LoaderException ? error.getMessage() : "unexpected " + error);
        }
    }

    private static void sayValue(String id, String value) {
        say("value", id, value == null ? "" : value);
    }

    private static void sayValues(String id, List<String> keys, Map<String, String> values) {
        sayValue(id, String.join("\t", keys.stream().map(key -> values.getOrDefault(key, "")).toList()));
    }

    private static void sayReceipt(String id, Receipt receipt) {
        say("receipt", id, receipt.state(), receipt.applied(), receipt.stragglers().size(), receipt.code());
    }

    private void obey(List<String> words) throws InterruptedException {
        String id = words.get(1);
        List<String> rest = words.subList(2, words.size());
        switch (words.get(0)) {
            case "cache" -> NEW_THREAD.execute(() -> attempt(id, () -> makeCache(id, rest)));
            case "get" -> NEW_THREAD.execute(() -> get(id, rest.get(0), rest.get(1)));
            case "get_many" -> NEW_THREAD.execute(() -> getMany(id, rest.get(0), rest.subList(1, rest.size())));
            case "aget" -> getAsync(id, rest.get(0), rest.get(1));
            case "aget_many" -> getManyAsync(id, rest.get(0), rest.subList(1, rest.size()));
            case "peek" -> sayValue(id, caches.get(rest.get(0)).peek(rest.get(1)));
            case "cancel" -> asyncReads.get(id).cancel(true);
            case "stats" -> sayStats(id, caches.get(rest.get(0)).stats());
            case "invalidate" -> caches.get(rest.get(0)).invalidate(rest.get(1)).thenAccept(it -> sayReceipt(id, it));
            case "sync" -> node.sync(rest.get(0)).thenAccept(it -> sayReceipt(id, it));
            case "listen" -> NEW_THREAD.execute(() -> attempt(id, () -> listen(id, rest.get(0), rest.get(1))));
            case "block" -> {
                say("blocking", id);
                Thread.sleep(Long.parseLong(rest.get(0)));
                say("unblocked", id);
            }
            case "close" -> NEW_THREAD.execute(() -> {
                node.close();
                say("closed", id);
            });
            default -> ordersOf(id).add(words);
        }
    }

    private BlockingQueue<List<String>> ordersOf(String id) {
        return orders.computeIfAbsent(id, unused -> new LinkedBlockingQueue<>());
    }

    private static void sayStats(String id, CacheStats stats) {
        say("stats", id, stats.hits(), stats.misses(), stats.bypasses(), stats.evictions(), stats.entries(),
                stats.bytes(), stats.verified(), stats.unannounced());
    }

    private void makeCache(String name, List<String> words) {
        Cache.Builder<String> builder = node.cache(words.get(0));
        double share = 0;
        for (String option : words.subList(1, words.size())) {
            String[] pair = option.split("=", 2);
            switch (pair[0]) {
                case "depends_on" -> builder.dependsOn(pair[1].split(","));
                case "max_entries" -> builder.maxEntries(Long.parseLong(pair[1]));
                case "max_bytes" -> builder.maxBytes(Long.parseLong(pair[1]));
                case "max_loads" -> builder.maxLoads(Integer.parseInt(pair[1]));
                case "ttl_ms" -> builder.ttl(Duration.ofMillis(Long.parseLong(pair[1])));
                case "verify" -> share = Double.parseDouble(pair[1]);
                default -> throw new IllegalArgumentException(option);
            }
        }
        Cache<String> cache = builder.build();
        cache.verify(share);
        caches.put(name, cache);
        if (!cache.fresh()) {
            node.whenFresh(FRESH_WITHIN).join();
        }
        say("ready", name);
    }

    private void listen(String id, String entity, String failures) {
        AtomicInteger left = new AtomicInteger(Integer.parseInt(failures));
        node.on(entity, event -> {
            say("event", id, event.action(), event.key());
            if (left.getAndDecrement() > 0) {
                throw new IOException("told to fail");
            }
        }, reset -> say("reset", id));
        node.whenFresh(FRESH_WITHIN).join();
        say("ready", id);
    }

    private void get(String id, String cache, String key) {
        attempt(id, () -> sayValue(id,
                caches.get(cache).get(key, (wanted, load) -> load(id, List.of(wanted), load, false).get(wanted))));
    }

    private void getMany(String id, String cache, List<String> keys) {
        attempt(id, () -> sayValues(id, keys,
                caches.get(cache).getAll(keys, (wanted, load) -> load(id, wanted, load, false))));
    }

    private CompletableFuture<?> getAsync(String id, String cache, String key) {
        CompletableFuture<String> read = caches.get(cache).getAsync(key,
                (wanted, load) -> loadAsync(id, List.of(wanted), load).thenApply(found -> found.get(wanted)));
        return follow(id, read, value -> sayValue(id, value));
    }

    private void getManyAsync(String id, String cache, List<String> keys) {
        follow(id, caches.get(cache).getAllAsync(keys, (wanted, load) -> loadAsync(id, wanted, load)),
                values -> sayValues(id, keys, values));
    }

    private <T> CompletableFuture<?> follow(String id, CompletableFuture<T> read, Consumer<T> then) {
        asyncReads.put(id, read);
        return read.handle((value, error) -> {
            if (error == null) {
                then.accept(value);
            } else {
                sayError(id, error);
            }
            return asyncReads.remove(id);
        });
    }

    private CompletableFuture<Map<String, String>> loadAsync(String id, List<String> keys, Load load) {
        return CompletableFuture.supplyAsync(() -> {
            try {
                return load(id, keys, load, true);
            } catch (LoaderException | InterruptedException error) {
                throw new CompletionException(error);
            }
        }, NEW_THREAD);
    }

    private Map<String, String> load(String id, List<String> keys, Load load, boolean async)
            throws LoaderException, InterruptedException {
        List<String> words = new ArrayList<>(List.of("loading", id));
        words.addAll(keys);
        say(words.toArray());
        while (true) {
            List<String> order = ordersOf(id).take();
            List<String> rest = order.subList(2, order.size());
            switch (order.get(0)) {
                case "depend" -> load.dependsOn(rest.get(0), rest.get(1));
                case "dont_store" -> load.dontStore();
                case "bytes" -> load.bytes(Long.parseLong(rest.get(0)));
                case "nest" -> nest(rest.get(0), rest.get(1), rest.get(2), async ? load : null);
                case "throw" -> throw new LoaderException(rest.get(0));
                default -> {
                    return rows(keys, rest);
                }
            }
        }
    }

    private void nest(String id, String cache, String key, Load asyncLoad) {
        if (asyncLoad == null) {
            get(id, cache, key);
        } else {
            CompletableFuture.completedFuture(key).thenComposeAsync(it -> getAsync(id, cache, it), asyncLoad).join();
        }
    }

    private static Map<String, String> rows(List<String> keys, List<String> values) {
        Map<String, String> rows = new HashMap<>();
        for (int index = 0; index < keys.size(); index++) {
            if (!values.get(index).isEmpty()) {
                rows.put(keys.get(index), values.get(index));
            }
        }
        return rows;
    }
}
