package org.wipecast;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;

/** Takes a lookup's steps without waiting. Only what it waits for refers to it: the queue, or its loader's stage. */
final class AsyncRead<K, R> {
    private final CompletableFuture<R> result = new CompletableFuture<>();
    private final Load parent = Load.ofThread();
    private final Loader.WithLoad<K, ? extends CompletionStage<?>, ?> loader;
    private final Executor callbacks;
    private final Lookup lookup;
    private final Cleaner.Cleanable cleanup;

    private AsyncRead(Cache<?> cache, Object[] keys, boolean batch,
                      Loader.WithLoad<K, ? extends CompletionStage<?>, ?> loader) {
        this.loader = loader;
        callbacks = cache.node.callbacks;
        lookup = new Lookup(cache, keys, batch, Native.LOOKUP_ASYNC, parent);
        // A stage that is dropped before it completes must not keep others waiting for its load.
        cleanup = Handle.CLEANER.register(this, lookup::free);
    }

    static <K, R> CompletableFuture<R> run(Cache<?> cache, Object[] keys, boolean batch,
                                           Loader.WithLoad<K, ? extends CompletionStage<?>, ?> loader) {
        try {
            return new AsyncRead<K, R>(cache, keys, batch, loader).start();
        } catch (WipecastException refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
    }

    private CompletableFuture<R> start() {
        Cleaner.Cleanable onEnd = cleanup;
        result.handle((value, error) -> {
            onEnd.clean();
            return null;
        });
        advance();
        return result;
    }

    private void advance() {
        try {
            switch (lookup.step()) {
                case Native.STEP_WAIT -> lookup.onReady(() -> callbacks.execute(this::advance));
                case Native.STEP_LOAD -> load(lookup.beginLoad());
                default -> end(lookup.<R, Throwable>result(), null);
            }
        } catch (Throwable error) {
            end(null, error);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private void load(Load load) {
        CompletionStage<?> stage;
        try {
            stage = load.<CompletionStage<?>, Exception>call(() -> loader.load(lookup.argument(), load));
            if (stage == null) {
                throw new WipecastException(Code.USAGE, "an async loader returned null; return a stage of null");
            }
        } catch (Throwable error) {
            fail(error);
            return;
        }
        stage.whenComplete(this::loaded);
    }

    private void loaded(Object value, Throwable error) {
        if (error != null) {
            fail(error instanceof CompletionException && error.getCause() != null ? error.getCause() : error);
            return;
        }
        try {
            lookup.complete(value);
        } catch (Throwable refusal) {
            fail(refusal);
            return;
        }
        advance();
    }

    private void fail(Throwable error) {
        try {
            lookup.fail(error);
        } finally {
            end(null, error);
        }
    }

    /** Stages that follow the result run nested as this read was, so a chain of reads need not pass its Load. */
    private void end(R value, Throwable error) {
        cleanup.clean();
        Load.runIn(parent, () -> {
            if (error == null) {
                result.complete(value);
            } else {
                result.completeExceptionally(error);
            }
        });
    }
}
