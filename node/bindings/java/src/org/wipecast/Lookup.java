package org.wipecast;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;

/**
 * One read that was not a plain hit. One thread at a time takes its steps, but any may free it meanwhile, after which
 * each step throws CancellationException. No code of the user's runs under its lock.
 */
final class Lookup {
    /** The caller's one key is given to the loader as it is, and a batch's keys as a list. */
    private final boolean batch;
    private final Cache<?> cache;
    private final Object[] keys;
    private final String[] texts;
    private long address;
    private long awaitedTag;
    private Map<String, Wanted> wanted;

    private record Wanted(int index, Object cached) { }

    Lookup(Cache<?> cache, Object[] keys, boolean batch, int manner, Load parent) {
        this.cache = cache;
        this.keys = keys;
        this.batch = batch;
        texts = new String[keys.length];
        byte[][] encoded = new byte[keys.length][];
        for (int index = 0; index < keys.length; index++) {
            texts[index] = Keys.text(keys[index]);
            encoded[index] = Utf8.key(texts[index]);
        }
        int allowed = Dispatcher.insideAny() ? Native.LOOKUP_IMPATIENT : manner;
        address = batch ? Native.cacheLookupMany(cache.handle, encoded, allowed, Load.numberOf(parent))
                : Native.cacheLookup(cache.handle, encoded[0], allowed, Load.numberOf(parent));
    }

    private long address() {
        if (address == 0) {
            throw new CancellationException("the read was given up");
        }
        return address;
    }

    synchronized int step() {
        return Native.lookupStep(address());
    }

    /** {@code ready} runs on the queue's thread. */
    synchronized void onReady(Runnable ready) {
        awaitedTag = cache.node.queue.ask(tag -> Native.lookupOnReady(address(), tag), notice -> ready.run());
    }

    synchronized Load beginLoad() {
        long[] found = Native.lookupWanted(address());
        Map<String, Long> loads = new LinkedHashMap<>();
        wanted = new LinkedHashMap<>();
        for (int at = 1; at < found.length; at += 3) {
            int index = (int) found[at];
            loads.put(texts[index], found[at + 1]);
            wanted.put(texts[index], new Wanted(index, cache.node.values.get(found[at + 2])));
        }
        return new Load(found[0], loads);
    }

    /** What the loader is called with. */
    @SuppressWarnings("unchecked")
    <K> K argument() {
        if (!batch) {
            return (K) keys[0];
        }
        List<Object> missing = new ArrayList<>(wanted.size());
        wanted.values().forEach(one -> missing.add(keys[one.index()]));
        return (K) missing;
    }

    /** Ends the load with what its loader returned. If this throws, the load has not ended. */
    void complete(Object loaded) {
        if (!batch) {
            put(texts[0], loaded);
        } else if (loaded == null) {
            throw new WipecastException(Code.USAGE, "a batch loader returned null; for no rows, return an empty map");
        } else {
            ((Map<?, ?>) loaded).forEach((key, value) -> put(Keys.text(key), value));
        }
        synchronized (this) {
            Native.lookupComplete(address());
        }
    }

    private void put(String key, Object value) {
        Wanted one = wanted.remove(key);
        if (one == null) {
            throw new WipecastException(Code.USAGE, "a batch loader returned a key twice, or one that it was not "
                    + "given; keys are matched by their text, so \"007\" is not 7");
        }
        if (value == null) {
            return;
        }
        boolean differs = one.cached() != null && !cache.equal(one.cached(), value);
        synchronized (this) {
            cache.node.values.lend(value, key, cache.places,
                    number -> Native.lookupPut(address(), one.index(), number, differs));
        }
    }

    /** Passes the error to those who share the load. If it only says that this caller gave up, they load instead. */
    void fail(Throwable error) {
        if (isCancellation(error)) {
            return;
        }
        synchronized (this) {
            if (address != 0) {
                cache.node.values.lend(error, null, null, number -> Native.lookupFail(address, number));
            }
        }
    }

    private static boolean isCancellation(Throwable error) {
        Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Throwable cause = error; cause != null && seen.add(cause); cause = cause.getCause()) {
            if (cause instanceof InterruptedException || cause instanceof CancellationException) {
                return true;
            }
        }
        return Thread.currentThread().isInterrupted();
    }

    /** The value, or a batch's map. Throws what a shared load failed with, even if that is checked. */
    @SuppressWarnings("unchecked")
    synchronized <R, E extends Throwable> R result() throws E {
        long[] found = Native.lookupResult(address(), keys.length);
        if (found[0] != 0) {
            throw (E) cache.node.values.get(found[0]);
        }
        if (!batch) {
            return (R) keep(found, 0);
        }
        Map<Object, Object> all = new LinkedHashMap<>();
        for (int index = 0; index < keys.length; index++) {
            Object value = keep(found, index);
            if (value != null) {
                all.put(keys[index], value);
            }
        }
        return (R) all;
    }

    /** The value cannot be freed while the lookup lives, so its place is made before anything could drop it. */
    private Object keep(long[] found, int index) {
        int at = 1 + 3 * index;
        Object value = cache.node.values.get(found[at]);
        if (found[at + 2] != 0) {
            cache.places.put(texts[index], new Place(value, found[at], found[at + 1], found[at + 2]));
        }
        return value;
    }

    /** Abandons its load, if one is under way. */
    void free() {
        synchronized (this) {
            Native.lookupFree(address);
            address = 0;
            if (awaitedTag != 0) {
                cache.node.queue.forget(awaitedTag);
            }
        }
        cache.node.values.dropFreed();
    }
}
