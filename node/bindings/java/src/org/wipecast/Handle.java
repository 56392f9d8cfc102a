package org.wipecast;

import java.lang.ref.Cleaner;
import java.util.function.LongConsumer;

/**
 * A native object that any thread may use. It is freed only when this is unreachable, never by a close, and a native
 * method that takes this keeps it reachable. So no order of calls can use it after it is freed.
 */
final class Handle {
    static final Cleaner CLEANER = Cleaner.create();

    final long address;

    Handle(long address, LongConsumer free) {
        this.address = address;
        CLEANER.register(this, () -> free.accept(address));
    }
}
