package org.wipecast.spring;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.util.ClassUtils;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;
import org.wipecast.Load;
import org.wipecast.WipecastException;

/** One cache, as Spring sees it. The methods that say "Since" override those of a later Spring than it is built on. */
final class SpringCache implements org.springframework.cache.Cache {
    private static final boolean HAS_TRANSACTIONS = ClassUtils.isPresent(
            "org.springframework.transaction.support.TransactionSynchronizationManager",
            SpringCache.class.getClassLoader());

    private final Broadcaster node;
    private final String name;
    private final Cache<Object> cache;

    SpringCache(Broadcaster node, String name, Cache<Object> cache) {
        this.node = node;
        this.name = name;
        this.cache = cache;
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public Cache<Object> getNativeCache() {
        return cache;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T get(Object key, Callable<T> loader) {
        if (!inTransaction()) {
            return (T) cache.get(checked(key), wanted -> call(wanted, loader));
        }
        Object held = peekInTransaction(key);
        return held != null ? (T) held : call(key, loader);
    }

    /** Since Spring 6.1, for a method with {@code sync = true} that returns a future, a Mono or a Flux. */
    @SuppressWarnings("unchecked")
    public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
        if (!inTransaction()) {
            return (CompletableFuture<T>) cache.getAsync(checked(key), wanted -> begin(loader));
        }
        Object held = peekInTransaction(key);
        return held != null ? CompletableFuture.completedFuture((T) held) : begin(loader);
    }

    /**
     * After null, the caller reads the database and shares that with nobody: it may be uncommitted, or from an old
     * snapshot. A transaction that has evicted anything always gets null, so that it sees its own writes.
     */
    private Object peekInTransaction(Object key) {
        Object held = cache.peek(checked(key));
        if (held != null && !Transaction.mayHaveWritten()) {
            return held;
        }
        Load.current().ifPresent(Load::dontStore);
        return null;
    }

    private static <T> T call(Object key, Callable<T> loader) {
        try {
            return loader.call();
        } catch (Exception error) {
            throw new ValueRetrievalException(key, loader, error);
        }
    }

    private static <T> CompletableFuture<T> begin(Supplier<CompletableFuture<T>> loader) {
        try {
            return loader.get();
        } catch (CacheOperationInvoker.ThrowableWrapper wrapper) {
            return CompletableFuture.failedFuture(wrapper.getOriginal());
        }
    }

    @Override
    public void evict(Object key) {
        try {
            if (inTransaction()) {
                // This refuses a bad key while the write can still be rolled back.
                cache.peek(checked(key));
                Transaction.atEnd(() -> cache.invalidate(key));
            } else {
                cache.invalidate(checked(key));
            }
        } catch (IllegalArgumentException | WipecastException badKey) {
            // The method has written by now, and there is no telling which row.
            clear();
            throw badKey;
        }
    }

    @Override
    public void clear() {
        if (inTransaction()) {
            Transaction.atEnd(() -> node.announceReset(name));
        } else {
            node.announceReset(name);
        }
    }

    private static boolean inTransaction() {
        return HAS_TRANSACTIONS && Transaction.isActive();
    }

    private Object checked(Object key) {
        if (key instanceof SimpleKey) {
            throw new IllegalArgumentException("a method of the cache \"" + name + "\" has no argument or several, so "
                    + "its annotation must name a key that is a String, an integer or a UUID, such as key = \"#id\"");
        }
        return key;
    }

    @Override
    public ValueWrapper get(Object key) {
        throw refusal(UnsoundForms.WITHOUT_SYNC);
    }

    @Override
    public <T> T get(Object key, Class<T> type) {
        throw refusal(UnsoundForms.WITHOUT_SYNC);
    }

    /** Since Spring 6.1. */
    public CompletableFuture<?> retrieve(Object key) {
        throw refusal(UnsoundForms.WITHOUT_SYNC);
    }

    /** The method with {@code @CachePut} has written by now, so its key is evicted all the same. */
    @Override
    public void put(Object key, Object value) {
        evict(key);
        throw refusal(UnsoundForms.PUT);
    }

    @Override
    public ValueWrapper putIfAbsent(Object key, Object value) {
        throw refusal(UnsoundForms.PUT);
    }

    /** Since Spring 5.2, which calls it for {@code beforeInvocation = true}. */
    public boolean evictIfPresent(Object key) {
        throw refusal(UnsoundForms.EARLY_EVICTION);
    }

    /** Since Spring 5.2, likewise. */
    public boolean invalidate() {
        throw refusal(UnsoundForms.EARLY_EVICTION);
    }

    private UnsupportedOperationException refusal(String why) {
        return new UnsupportedOperationException("cache \"" + name + "\": " + why);
    }
}
