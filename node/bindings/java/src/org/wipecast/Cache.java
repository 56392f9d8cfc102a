package org.wipecast;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;

/**
 * Values of one entity, by key, that the cluster keeps coherent: no read that begins after a write's receipt has
 * settled returns an older value. While the node is not fresh, every read goes to its loader. It keeps its node alive.
 *
 * <p>There is no {@code put}, which could not say when its value was read. Callers share values, so do not change one.
 */
public final class Cache<V> implements AutoCloseable {
    final Broadcaster node;
    final Handle handle;
    final ConcurrentHashMap<String, Place> places = new ConcurrentHashMap<>();

    private final long address;
    private final String entity;
    private final boolean hasDependencies;
    private volatile BiPredicate<? super V, ? super V> equality = Objects::deepEquals;

    private Cache(Builder<V> builder) {
        node = builder.node;
        entity = builder.entity;
        hasDependencies = builder.hasDependencies;
        address = builder.options.make(
                options -> Native.cacheNew(node.handle, Utf8.entity(entity), options, builder.await));
        handle = new Handle(address, Native::cacheFree);
    }

    /**
     * The cached value, or else the loader's, which runs on this thread. Callers of one key share one load, unless it
     * may have read something that was invalidated before they came. They share its exception too, which is not cached.
     *
     * @throws java.util.concurrent.CancellationException if the thread is interrupted while it waits for another's load
     */
    public <K, E extends Exception> V get(K key, Loader<? super K, ? extends V, E> loader) throws E {
        V value = hit(key);
        return value != null ? value : BlockingRead.<K, V, E>run(this, new Object[] {key}, false, withLoad(loader));
    }

    /** The same, for a loader that takes its {@link Load}. */
    public <K, E extends Exception> V get(K key, Loader.WithLoad<? super K, ? extends V, E> loader) throws E {
        V value = hit(key);
        return value != null ? value : BlockingRead.run(this, new Object[] {key}, false, loader);
    }

    /**
     * The values of {@code keys}, in their order, without those that are absent. The loader gets all that is missing
     * and that nobody else is loading, and may be called again if another's load is of no use. Its map is matched to
     * the keys by their text, and may hold no others.
     */
    public <K, E extends Exception> Map<K, V> getAll(
            Collection<? extends K> keys, Loader<? super List<K>, ? extends Map<?, ? extends V>, E> loader) throws E {
        return BlockingRead.<List<K>, Map<K, V>, E>run(this, keys.toArray(), true, withLoad(loader));
    }

    /** The same, for a loader that takes its {@link Load}. */
    public <K, E extends Exception> Map<K, V> getAll(
            Collection<? extends K> keys,
            Loader.WithLoad<? super List<K>, ? extends Map<?, ? extends V>, E> loader) throws E {
        return BlockingRead.run(this, keys.toArray(), true, loader);
    }

    /**
     * As {@code get}, but it never waits, and every error fails the future. The loader is called on this thread or,
     * after a wait, on one of the node's.
     *
     * <p>If you cancel or complete the future, its load is abandoned, and a caller who waits for that loads instead.
     * A cache with {@code dependsOn} refuses this form, since a loader without its Load cannot nest its later reads.
     */
    public <K> CompletableFuture<V> getAsync(
            K key, Loader<? super K, ? extends CompletionStage<? extends V>, ?> loader) {
        return hasDependencies ? needsLoad()
                : this.<K>getAsync(key, Cache.<K, CompletionStage<? extends V>, Exception>withLoad(loader));
    }

    /** The same, for a loader that takes its {@link Load}. */
    public <K> CompletableFuture<V> getAsync(
            K key, Loader.WithLoad<? super K, ? extends CompletionStage<? extends V>, ?> loader) {
        V value;
        try {
            value = hit(key);
        } catch (WipecastException refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
        return value != null ? CompletableFuture.completedFuture(value)
                : AsyncRead.run(this, new Object[] {key}, false, loader);
    }

    /** As {@code getAll}, in the manner of {@code getAsync}. */
    public <K> CompletableFuture<Map<K, V>> getAllAsync(
            Collection<? extends K> keys,
            Loader<? super List<K>, ? extends CompletionStage<? extends Map<?, ? extends V>>, ?> loader) {
        return hasDependencies ? needsLoad()
                : AsyncRead.<List<K>, Map<K, V>>run(this, keys.toArray(), true, withLoad(loader));
    }

    /** The same, for a loader that takes its {@link Load}. */
    public <K> CompletableFuture<Map<K, V>> getAllAsync(
            Collection<? extends K> keys,
            Loader.WithLoad<? super List<K>, ? extends CompletionStage<? extends Map<?, ? extends V>>, ?> loader) {
        return AsyncRead.run(this, keys.toArray(), true, loader);
    }

    /**
     * The cached value, or null. Never follow it with a query and then a {@code get} that returns the row: a write
     * between the two would go unnoticed. That is what {@code getAll} is for.
     */
    @SuppressWarnings("unchecked")
    public V peek(Object key) {
        Load parent = Load.ofThread();
        Place place = places.get(Keys.text(key));
        if (place != null && parent == null && Native.cacheHolds(address, place.slot(), place.generation())) {
            Reference.reachabilityFence(handle);
            return (V) place.value();
        }
        return (V) node.values.get(Native.cachePeek(handle, Utf8.key(key), Load.numberOf(parent)));
    }

    /** Announces an update of {@code key}. Write to your database first. This node has dropped the key on return. */
    public Ticket invalidate(Object key) {
        return node.announce(entity, Action.UPDATE, key);
    }

    /** Has this share of the hits, from 0 to 1, also loaded and compared, to find writes that nobody announced. */
    public void verify(double share) {
        verify(share, Objects::deepEquals);
    }

    /** The same, with {@code equal}, which is given the cached value and then the loaded one. */
    public void verify(double share, BiPredicate<? super V, ? super V> equal) {
        BiPredicate<? super V, ? super V> before = equality;
        equality = Objects.requireNonNull(equal, "equal");
        try {
            Native.cacheVerify(handle, share);
        } catch (WipecastException error) {
            equality = before;
            throw error;
        }
    }

    /** Whether the node is fresh for the cache's entity and for those that it depends on. */
    public boolean fresh() {
        return Native.cacheFresh(handle);
    }

    /** The counters as they stand. */
    public CacheStats stats() {
        long[] all = Native.cacheStats(handle);
        return new CacheStats(all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7]);
    }

    /** Unsubscribes and drops the values. Afterwards every read goes to its loader. */
    @Override
    public void close() {
        Native.cacheClose(handle);
        node.values.dropFreed();
    }

    @SuppressWarnings("unchecked")
    boolean equal(Object cached, Object loaded) {
        return equality.test((V) cached, (V) loaded);
    }

    @SuppressWarnings("unchecked")
    private V hit(Object key) {
        Place place = places.get(Keys.text(key));
        if (place == null || Load.ofThread() != null) {
            return null;
        }
        boolean served = Native.cacheHit(address, place.slot(), place.generation());
        Reference.reachabilityFence(handle);
        return served ? (V) place.value() : null;
    }

    private static <K, R, E extends Exception> Loader.WithLoad<K, R, E> withLoad(
            Loader<? super K, ? extends R, ? extends E> loader) {
        return (key, load) -> loader.load(key);
    }

    private <R> CompletableFuture<R> needsLoad() {
        return CompletableFuture.failedFuture(new WipecastException(Code.USAGE, "the cache of \"" + entity + "\" has "
                + "dependsOn, so its async loader must take (key, load), and give the load to its stages"));
    }

    /** A cache's options. In each number or time, zero turns the option off. */
    public static final class Builder<V> {
        private final Broadcaster node;
        private final String entity;
        private final Options options = new Options();
        private boolean hasDependencies;
        private boolean await = true;

        Builder(Broadcaster node, String entity) {
            this.node = node;
            this.entity = entity;
        }

        /** Adds entities that loaders name in {@link Load#dependsOn}, or read through other caches. */
        public Builder<V> dependsOn(String... entities) {
            for (String other : entities) {
                options.text("depends_on", other);
                hasDependencies = true;
            }
            return this;
        }

        /** Beyond this, entries go: first those that were read only once. A cache is unbounded by default. */
        public Builder<V> maxEntries(long count) {
            options.number("max_entries", count);
            return this;
        }

        /** The same, for the sum of what loaders say in {@link Load#bytes}, the keys and the native records. */
        public Builder<V> maxBytes(long count) {
            options.number("max_bytes", count);
            return this;
        }

        /** How many loaders may run at once. */
        public Builder<V> maxLoads(int count) {
            options.number("max_loads", count);
            return this;
        }

        /** The longest that an entry is served, from the start of its load. */
        public Builder<V> ttl(Duration time) {
            options.time("ttl_ms", time);
            return this;
        }

        /** Each entry's ttl is shortened at random by up to this share, which is 0.1 by default. */
        public Builder<V> ttlJitter(double share) {
            options.number("ttl_jitter", share);
            return this;
        }

        /** How far the loader's database may trail. A key is not stored for this long after it is invalidated. */
        public Builder<V> replicaLag(Duration time) {
            options.time("replica_lag_ms", time);
            return this;
        }

        /** Entries are still served for this long after freshness lapses. This gives up the promise of no staleness. */
        public Builder<V> maxStale(Duration time) {
            options.time("max_stale_ms", time);
            return this;
        }

        /** Has {@link #build} return at once. Reads go to their loaders until the cache is fresh. */
        public Builder<V> noWait() {
            await = false;
            return this;
        }

        /** Subscribes, and waits for the broker, a lease at most. */
        public Cache<V> build() {
            return new Cache<>(this);
        }
    }
}
