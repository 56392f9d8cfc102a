package org.wipecast;

import java.util.concurrent.CountDownLatch;

/** Takes a lookup's steps on the caller's thread. */
final class BlockingRead {
    private BlockingRead() { }

    static <K, R, E extends Exception> R run(Cache<?> cache, Object[] keys, boolean batch,
                                             Loader.WithLoad<K, ?, E> loader) throws E {
        Lookup lookup = new Lookup(cache, keys, batch, Native.LOOKUP_BLOCKING, Load.ofThread());
        try {
            for (int step = lookup.step(); step != Native.STEP_DONE; step = lookup.step()) {
                if (step == Native.STEP_LOAD) {
                    load(lookup, loader);
                } else {
                    await(lookup);
                }
            }
            return lookup.<R, E>result();
        } finally {
            lookup.free();
        }
    }

    private static <K, E extends Exception> void load(Lookup lookup, Loader.WithLoad<K, ?, E> loader) throws E {
        Load load = lookup.beginLoad();
        try {
            lookup.complete(load.<Object, E>call(() -> loader.load(lookup.argument(), load)));
        } catch (Throwable error) {
            lookup.fail(error);
            throw error;
        }
    }

    /** A native wait could not be interrupted, and would hold the carrier that a virtual thread's loader needs. */
    private static void await(Lookup lookup) {
        CountDownLatch ready = new CountDownLatch(1);
        lookup.onReady(ready::countDown);
        try {
            ready.await();
        } catch (InterruptedException error) {
            throw Threads.interrupted(error, "another caller's load");
        }
    }
}
