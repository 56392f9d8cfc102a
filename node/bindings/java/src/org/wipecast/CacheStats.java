package org.wipecast;

/**
 * A cache's counters. Each key that is read is one hit, miss or bypass, and a {@code peek} is not counted.
 *
 * @param misses reads while fresh, but without the entry
 * @param bypasses reads while not fresh, which were loaded and not stored
 * @param evictions entries dropped by an event, a reset, a limit or the ttl
 * @param entries held now
 * @param bytes held now, as {@code maxBytes} counts them
 * @param verified hits that {@link Cache#verify} has compared with the database
 * @param unannounced entries that it has evicted, because they differed and no event came
 */
public record CacheStats(long hits, long misses, long bypasses, long evictions, long entries, long bytes,
                         long verified, long unannounced) { }
