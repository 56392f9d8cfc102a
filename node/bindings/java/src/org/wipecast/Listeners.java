package org.wipecast;

import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/** A node's registrations. Each is kept for as long as the native library may call it. */
final class Listeners {
    final Dispatcher dispatcher;

    private final Map<Long, Registration> byTag = new HashMap<>();
    private final Map<Listener, Registration> byListener = new IdentityHashMap<>();
    private long lastTag;

    Listeners(Handle node, Threads threads) {
        dispatcher = new Dispatcher(node, threads, this);
    }

    Subscription subscribe(Broadcaster node, int kind, byte[][] entities, Handler<Event> onEvent,
                           Handler<Reset> onReset) {
        if (onEvent == null || onReset == null) {
            throw new WipecastException(Code.INVALID_INPUT,
                    "a handler is null; without the one for resets, missed events would go unnoticed");
        }
        Registration registration;
        synchronized (this) {
            registration = new Registration(node, ++lastTag, null, onEvent, onReset);
            hold(registration);
        }
        register(registration, kind, entities);
        return new Subscription(this, registration);
    }

    boolean register(Broadcaster node, int kind, byte[][] entities, Listener listener) {
        if (listener == null) {
            throw new WipecastException(Code.INVALID_INPUT, "the listener is null");
        }
        Registration registration;
        synchronized (this) {
            registration = byListener.computeIfAbsent(listener, added -> Registration.of(node, ++lastTag, added));
            hold(registration);
        }
        return register(registration, kind, entities);
    }

    private void hold(Registration registration) {
        byTag.put(registration.tag, registration);
        registration.registering++;
    }

    private boolean register(Registration registration, int kind, byte[][] entities) {
        boolean added = false;
        try {
            added = Native.listenerRegister(registration.handle, kind, entities);
        } finally {
            synchronized (this) {
                registration.registering--;
                if (added) {
                    registration.places++;
                    registration.normal = kind == Native.LISTEN_NORMAL;
                }
                dropIfUnused(registration);
            }
        }
        if (registration.cancelled) {
            Native.listenerUnregister(registration.handle);
        }
        return added;
    }

    synchronized Registration find(long tag) {
        return byTag.get(tag);
    }

    /** Whether an event of "all" takes a place from it, which must be asked before it can register again. */
    synchronized boolean isNormal(Registration registration) {
        return registration.normal;
    }

    /** One that threw keeps its place, to be called again, unless it has taken a new one. */
    synchronized void onClearedAll(Registration registration, boolean threw) {
        if (!threw || registration.places > 1) {
            registration.places--;
        }
        dropIfUnused(registration);
    }

    private void dropIfUnused(Registration registration) {
        if (registration.places <= 0 && registration.registering == 0) {
            drop(registration);
        }
    }

    private synchronized void drop(Registration registration) {
        byTag.remove(registration.tag);
        byListener.remove(registration.listener, registration);
    }

    boolean unregister(Listener listener) {
        Registration registration;
        synchronized (this) {
            registration = byListener.get(listener);
        }
        return registration != null && unregister(registration);
    }

    boolean unregister(Registration registration) {
        // Natively first: a call that is dropped while it is registered would count as applied.
        boolean was = Native.listenerUnregister(registration.handle);
        registration.cancelled = true;
        drop(registration);
        // Another thread may have registered it in between.
        was |= Native.listenerUnregister(registration.handle);
        if (!Dispatcher.insideAny()) {
            awaitReturn(registration);
        }
        return was;
    }

    private static void awaitReturn(Registration registration) {
        try {
            registration.running.lockInterruptibly();
            registration.running.unlock();
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
    }

    /** Once the node is closing, so that no call is taken for applied. */
    synchronized void clear() {
        byTag.values().forEach(registration -> registration.cancelled = true);
        byTag.clear();
        byListener.clear();
    }
}
