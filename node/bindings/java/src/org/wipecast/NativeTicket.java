package org.wipecast;

/** A wipecast_ticket. It counts its users, which is much cheaper than a Handle for each announcement. */
final class NativeTicket {
    private final long address;
    private int users = 1;
    private Receipt last;

    NativeTicket(long address) {
        this.address = address;
    }

    Receipt awaitAccepted(long timeoutMillis) {
        synchronized (this) {
            if (last != null) {
                return last;
            }
            users++;
        }
        try {
            return Native.ticketWaitAccepted(address, timeoutMillis);
        } finally {
            leave();
        }
    }

    /** Only its owner calls this and {@link #end}, and nothing after that. */
    void onDone(long tag) {
        Native.ticketOnDone(address, tag);
    }

    synchronized void end(Receipt receipt) {
        last = receipt;
        leave();
    }

    private synchronized void leave() {
        if (--users == 0) {
            Native.ticketFree(address);
        }
    }
}
