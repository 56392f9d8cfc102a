package org.wipecast;

import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Serves a node's queue, on a thread that runs none of the user's code. That thread keeps the Broadcaster reachable
 * only through a listener or a request that is under way. It ends when the node is closed and no notice is expected.
 */
final class NoticeQueue {
    private static final long POLL_MILLIS_WHEN_CLOSED = 100;

    /** How many announcements were not sent. */
    final CompletableFuture<Long> closed = new CompletableFuture<>();

    private final Handle node;
    private final Threads threads;
    private final Dispatcher dispatcher;
    private final Reports reports;
    /** Weak, because a cached value may refer to the Broadcaster. */
    private final WeakReference<Values> values;
    private final Map<Long, Consumer<Notice>> expected = new ConcurrentHashMap<>();
    private final AtomicLong lastTag = new AtomicLong();
    private boolean serving;

    NoticeQueue(Handle node, Threads threads, Dispatcher dispatcher, Reports reports, Values values) {
        this.node = node;
        this.threads = threads;
        this.dispatcher = dispatcher;
        this.reports = reports;
        this.values = new WeakReference<>(values);
    }

    /** Makes {@code request} with a new tag. {@code taker} gets the answer on the queue's thread, so must not wait. */
    long ask(LongConsumer request, Consumer<Notice> taker) {
        long tag = lastTag.incrementAndGet();
        expected.put(tag, taker);
        try {
            start();
            request.accept(tag);
        } catch (RuntimeException | Error error) {
            forget(tag);
            throw error;
        }
        return tag;
    }

    void forget(long tag) {
        expected.remove(tag);
    }

    synchronized void start() {
        if (!serving) {
            threads.make("queue", this::serve).start();
            serving = true;
        }
    }

    private synchronized boolean stopIfIdle() {
        serving = !closed.isDone() || !expected.isEmpty();
        return !serving;
    }

    private void serve() {
        boolean took;
        do {
            took = takeNext();
        } while (took || !stopIfIdle());
    }

    private boolean takeNext() {
        try {
            Notice notice = Native.nodeTakeNotice(node, closed.isDone() ? POLL_MILLIS_WHEN_CLOSED : -1);
            if (notice == null) {
                return false;
            }
            take(notice);
        } catch (RuntimeException | OutOfMemoryError error) {
            complain(error);
        }
        return true;
    }

    private static void complain(Throwable error) {
        try {
            Reports.log(Level.ERROR, Code.INTERNAL, "a notice of the node was lost", error);
        } catch (RuntimeException | OutOfMemoryError ignored) {
            // The queue must be served even when there is no memory for a log record.
        }
    }

    private void take(Notice notice) {
        switch (notice.kind()) {
            case Notice.READY, Notice.RECEIPT, Notice.DONE -> answer(notice);
            case Notice.EVENT, Notice.RESET -> dispatcher.post(notice);
            case Notice.DIAGNOSTIC, Notice.FRESHNESS, Notice.FAILURE -> reports.post(notice);
            case Notice.FREED -> dropFreed();
            case Notice.CLOSED -> closed.complete(notice.number());
            default -> { }
        }
    }

    private void answer(Notice notice) {
        Consumer<Notice> taker = expected.remove(notice.tag());
        if (taker != null) {
            taker.accept(notice);
        }
    }

    private void dropFreed() {
        Values held = values.get();
        if (held != null) {
            held.dropFreed();
        }
    }
}
