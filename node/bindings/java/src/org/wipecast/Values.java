package org.wipecast;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/** The values and exceptions that one node's native caches hold, by the numbers that stand for them there. */
final class Values {
    private final Handle node;
    private final Map<Long, Held> held = new ConcurrentHashMap<>();
    private final AtomicLong lastNumber = new AtomicLong();

    /** An exception has no key and no places. */
    private record Held(Object value, String key, Map<String, Place> places) { }

    Values(Handle node) {
        this.node = node;
    }

    /** Gives {@code borrower} a new number for the value, which is kept until the native library frees that. */
    void lend(Object value, String key, Map<String, Place> places, LongConsumer borrower) {
        long number = lastNumber.incrementAndGet();
        held.put(number, new Held(value, key, places));
        try {
            borrower.accept(number);
        } catch (RuntimeException | Error error) {
            held.remove(number);
            throw error;
        }
    }

    /** Null for 0, and for a number that has been freed. */
    Object get(long number) {
        Held found = number == 0 ? null : held.get(number);
        return found == null ? null : found.value();
    }

    void dropFreed() {
        for (long[] freed = Native.nodeTakeFreed(node); freed != null; freed = Native.nodeTakeFreed(node)) {
            for (long number : freed) {
                drop(number);
            }
        }
    }

    private void drop(long number) {
        Held gone = held.remove(number);
        if (gone != null && gone.places() != null) {
            gone.places().computeIfPresent(gone.key(), (key, place) -> place.number() == number ? null : place);
        }
    }
}
