package org.wipecast;

/** Handlers that stay registered until this or their node is closed, whether or not you keep this. */
public final class Subscription implements AutoCloseable {
    private final Listeners listeners;
    private final Registration registration;

    Subscription(Listeners listeners, Registration registration) {
        this.listeners = listeners;
        this.registration = registration;
    }

    /** Whether it is in force, and the node is fresh for each of its entities. */
    public boolean fresh() {
        return Native.listenerFresh(registration.handle);
    }

    /** The handlers are not called again. Waits for one that is running, unless called from a listener. */
    @Override
    public void close() {
        listeners.unregister(registration);
    }
}
