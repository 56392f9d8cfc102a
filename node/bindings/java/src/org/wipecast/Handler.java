package org.wipecast;

/** Takes an {@link Event} or a {@link Reset}. If it throws, it is called again, as a {@link Listener} is. */
@FunctionalInterface
public interface Handler<T> {
    /** The change counts as applied when this returns. */
    void handle(T change) throws Exception;
}
