package org.wipecast;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/**
 * A loader's say in how its value is cached. Once the load has ended, what is said here is ignored.
 *
 * <p>A read of a cache on a loader's thread is <i>nested</i> in its load, which comes to depend on what was read. On
 * any other thread, nest it with {@link #call}, or give a stage this load as its executor:
 * {@code rows.thenComposeAsync(row -> users.getAsync(row.user(), db::loadUser), load)}.
 */
public final class Load implements Executor {
    private static final ThreadLocal<Load> CURRENT = new ThreadLocal<>();

    private final long number;
    private final Map<String, Long> numbersOfKeys;

    /** Code that is to run nested in a load. */
    @FunctionalInterface
    public interface Task<T, E extends Exception> {
        /** What it returns or throws is passed on. */
        T run() throws E;
    }

    Load(long number, Map<String, Long> numbersOfKeys) {
        this.number = number;
        this.numbersOfKeys = numbersOfKeys;
    }

    /** The load that this thread's reads are nested in, for code that cannot be given it. */
    public static Optional<Load> current() {
        return Optional.ofNullable(ofThread());
    }

    /** Any event for this pair evicts the entry. The entity is the cache's own, or one of its {@code dependsOn}. */
    public void dependsOn(String entity, Object key) {
        try {
            Native.loadDependsOn(number, Utf8.entity(entity), Utf8.key(key));
        } catch (WipecastException error) {
            dontStore();
            throw error;
        }
    }

    /** The value goes to the callers and is not cached; nor is that of a load which this one is nested in. */
    public void dontStore() {
        Native.loadDontStore(number);
    }

    /** How much memory the value holds, for {@code maxBytes}. In a batch it is the size of each. */
    public void bytes(long count) {
        if (count < 0) {
            throw new WipecastException(Code.INVALID_INPUT, "a value cannot have " + count + " bytes");
        }
        Native.loadBytes(number, count);
    }

    /** The load of one key of a batch. What is said to the batch's own counts for every key. */
    public Load forKey(Object key) {
        Long found = numbersOfKeys.get(Keys.text(key));
        if (found == null) {
            throw new WipecastException(Code.USAGE, "forKey takes one of the keys that the loader was given");
        }
        return new Load(found, numbersOfKeys);
    }

    /** Runs {@code task} now, on this thread, with its reads nested in this load. */
    public <T, E extends Exception> T call(Task<T, E> task) throws E {
        Load outer = enter(this);
        try {
            return task.run();
        } finally {
            enter(outer);
        }
    }

    /** The same as {@link #call}. */
    @Override
    public void execute(Runnable task) {
        runIn(this, task);
    }

    static Load ofThread() {
        return CURRENT.get();
    }

    static long numberOf(Load load) {
        return load == null ? 0 : load.number;
    }

    /** With null, the task's reads are nested in no load. */
    static void runIn(Load load, Runnable task) {
        Load outer = enter(load);
        try {
            task.run();
        } finally {
            enter(outer);
        }
    }

    private static Load enter(Load load) {
        Load outer = CURRENT.get();
        CURRENT.set(load);
        return outer;
    }
}
