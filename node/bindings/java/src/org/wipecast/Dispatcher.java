package org.wipecast;

import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;

/** Runs a node's listeners, one call at a time, on a thread that does nothing else. */
final class Dispatcher {
    /** Short enough to come back whole in the notice that ends a notification. */
    private static final int MAX_FAILURE_CHARS = 200;

    private final Handle node;
    private final Listeners listeners;
    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
    private final Executor thread;
    private final List<Notification> notifications = new CopyOnWriteArrayList<>();
    /** Only the listeners' thread uses it. */
    private long currentCall;

    private static final class ListenerThread extends Thread {
        private final Dispatcher owner;

        ListenerThread(Dispatcher owner, Runnable task) {
            super(null, task, "listener", 0, false);
            this.owner = owner;
        }
    }

    /** A call of notify, and what listeners threw while it was under way, perhaps at other events. */
    private static final class Notification {
        private final CountDownLatch ended = new CountDownLatch(1);
        private final List<Thrown> thrown = new ArrayList<>();
        private Notice end;
    }

    private record Thrown(Throwable error, String failure) { }

    Dispatcher(Handle node, Threads threads, Listeners listeners) {
        this.node = node;
        this.listeners = listeners;
        thread = Threads.serial(tasks, task -> threads.adopt(new ListenerThread(this, task), "listener"));
    }

    static boolean insideAny() {
        return Thread.currentThread() instanceof ListenerThread;
    }

    boolean inside() {
        return Thread.currentThread() instanceof ListenerThread current && current.owner == this;
    }

    void refuseWaitInside() {
        if (inside()) {
            throw new WipecastException(Code.USAGE, "a listener cannot wait for a receipt or for freshness, which may "
                    + "be waiting for that listener; use thenAccept");
        }
    }

    void post(Notice call) {
        thread.execute(() -> Load.runIn(null, () -> run(call)));
    }

    private void run(Notice call) {
        long outer = currentCall;
        currentCall = call.call();
        String failure = "the listener's exception could not be described";
        try {
            Throwable error = deliver(call);
            failure = error == null ? null : note(error);
        } finally {
            currentCall = outer;
            Native.nodeEndCall(node, call.call(), failure == null ? null : failure.getBytes(StandardCharsets.UTF_8));
        }
    }

    private Throwable deliver(Notice call) {
        Registration registration = listeners.find(call.tag());
        if (registration == null) {
            return null;
        }
        boolean leaves = call.kind() == Notice.EVENT && call.entity().equals(BuiltIn.ALL)
                && listeners.isNormal(registration);
        Throwable error = registration.deliver(call);
        if (leaves) {
            listeners.onClearedAll(registration, error != null);
        }
        return error;
    }

    private String note(Throwable error) {
        Reports.log(Level.DEBUG, Code.LISTENER_FAILED, "a listener threw", error);
        String failure = error.toString().codePoints().limit(MAX_FAILURE_CHARS)
                .map(point -> Character.isISOControl(point) || Character.getType(point) == Character.SURROGATE
                        ? ' ' : point)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append).toString();
        for (Notification notification : notifications) {
            synchronized (notification) {
                notification.thrown.add(new Thrown(error, failure));
            }
        }
        return failure;
    }

    void notify(NoticeQueue queue, byte[] entity, Action action, byte[] key, boolean withStatic) {
        boolean nested = inside();
        long call = nested ? currentCall : 0;
        Notification notification = new Notification();
        notifications.add(notification);
        try {
            queue.ask(tag -> Native.nodeNotify(node, entity, action.ordinal(), key, withStatic, call, tag), end -> {
                notification.end = end;
                if (nested) {
                    thread.execute(notification.ended::countDown);
                } else {
                    notification.ended.countDown();
                }
            });
            while (nested && notification.ended.getCount() > 0) {
                tasks.take().run();
            }
            notification.ended.await();
        } catch (InterruptedException error) {
            throw Threads.interrupted(error, "the listeners");
        } finally {
            notifications.remove(notification);
        }
        if (notification.end.code() != Code.NONE) {
            rethrow(notification);
        }
    }

    private static void rethrow(Notification notification) {
        Notice end = notification.end;
        Throwable first;
        synchronized (notification) {
            first = notification.thrown.stream().filter(one -> end.message().contains(one.failure()))
                    .map(Thrown::error).findFirst().orElse(null);
        }
        if (first instanceof RuntimeException unchecked) {
            throw unchecked;
        }
        if (first instanceof Error unchecked) {
            throw unchecked;
        }
        throw new WipecastException(end.code(), end.message(), first);
    }
}
