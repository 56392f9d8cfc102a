package org.wipecast;

import java.util.concurrent.locks.ReentrantLock;

/** One listener, or one pair of handlers, and its native counterpart. */
final class Registration {
    /** A node that has a listener stays open. */
    final Broadcaster node;
    final long tag;
    final Handle handle;
    /** Null for handlers. */
    final Listener listener;
    /** Held while the user's code runs. */
    final ReentrantLock running = new ReentrantLock();

    volatile boolean cancelled;
    /** The lock of Listeners guards these. A normal listener that registers again during "all" has two places. */
    int places;
    int registering;
    boolean normal;

    private final Handler<Event> onEvent;
    private final Handler<Reset> onReset;

    Registration(Broadcaster node, long tag, Listener listener, Handler<Event> onEvent, Handler<Reset> onReset) {
        this.node = node;
        this.tag = tag;
        this.listener = listener;
        this.onEvent = onEvent;
        this.onReset = onReset;
        handle = new Handle(Native.listenerNew(node.handle, tag), Native::listenerFree);
    }

    static Registration of(Broadcaster node, long tag, Listener listener) {
        return new Registration(node, tag, listener, event -> route(node, event, listener),
                reset -> listener.onReset(node, reset));
    }

    private static void route(Broadcaster node, Event event, Listener listener) throws Exception {
        switch (event.entity()) {
            case BuiltIn.ALL -> listener.onClearAll(node);
            case BuiltIn.PROJECT_SCHEMA -> listener.onProjectSchemaChange(node, event.key());
            case BuiltIn.PROJECT_DATA -> listener.onProjectDataChange(node, event.key());
            case BuiltIn.PROJECT_ACL -> listener.onProjectAclChange(node, event.key());
            default -> listener.onEntityChange(node, event);
        }
    }

    /** Returns what the user's code threw, or null. */
    Throwable deliver(Notice call) {
        running.lock();
        try {
            if (cancelled) {
                return null;
            }
            if (call.kind() == Notice.EVENT) {
                onEvent.handle(call.event());
            } else {
                onReset.handle(call.reset());
            }
            return null;
        } catch (Throwable error) {
            return error;
        } finally {
            running.unlock();
        }
    }
}
