package org.wipecast;

import java.lang.System.Logger.Level;
import java.util.Locale;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/** Passes on diagnostics, freshness and failures, on a thread of their own, since a log's handler may be slow. */
final class Reports {
    private static final System.Logger LOG = System.getLogger("org.wipecast");
    private static final int MAX_WAITING = 4096;
    private static final Level[] LEVELS = {Level.INFO, Level.WARNING, Level.ERROR};

    private final Executor thread;
    private final Consumer<Freshness> onFreshness;
    private final Consumer<Failure> onFailure;

    Reports(Threads threads, Consumer<Freshness> onFreshness, Consumer<Failure> onFailure) {
        this.thread = Threads.serial(new LinkedBlockingQueue<>(MAX_WAITING), task -> threads.make("reports", task));
        this.onFreshness = onFreshness;
        this.onFailure = onFailure;
    }

    static void log(Level level, Code code, String message, Throwable cause) {
        String prefix = code == Code.NONE ? "" : "[" + code.name().toLowerCase(Locale.ROOT) + "] ";
        LOG.log(level, prefix + message, cause);
    }

    void post(Notice notice) {
        thread.execute(() -> {
            try {
                pass(notice);
            } catch (RuntimeException error) {
                log(Level.WARNING, Code.LISTENER_FAILED, "an onFreshness or onFailure callback threw", error);
            }
        });
    }

    private void pass(Notice notice) {
        if (notice.kind() == Notice.FRESHNESS) {
            onFreshness.accept(new Freshness(notice.number() != 0, notice.message()));
        } else if (notice.kind() == Notice.FAILURE) {
            onFailure.accept(
                    new Failure(notice.origin(), notice.entity(), notice.key(), notice.number(), notice.message()));
        } else {
            log(LEVELS[notice.level()], notice.code(), notice.message(), null);
        }
    }
}
