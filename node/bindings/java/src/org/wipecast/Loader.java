package org.wipecast;

/**
 * Reads the database for a {@link Cache}. It must begin its query when it is called, and read what is committed then.
 *
 * @param <K> the caller's own key or, for a batch, a list of them
 * @param <R> the value or, for a batch, a map from keys to values; for an async read, a stage of that
 * @param <E> what it throws, which reaches the caller unchanged
 */
@FunctionalInterface
public interface Loader<K, R, E extends Exception> {
    /** A null value is returned and not cached. */
    R load(K key) throws E;

    /** A loader that has a say in how its value is cached. */
    @FunctionalInterface
    interface WithLoad<K, R, E extends Exception> {
        /** A null value is returned and not cached. */
        R load(K key, Load load) throws E;
    }
}
