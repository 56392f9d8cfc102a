package org.wipecast;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * A {@code CompletableFuture} of one announcement's final receipt, which says settled, refused or closed. You need not
 * keep it, and cancelling it takes nothing back. Waiting for it inside one of the node's listeners is a usage error.
 */
public final class Ticket extends NodeFuture<Receipt> {
    private static final long INTERRUPT_CHECK_MILLIS = 20;

    private final NativeTicket ticket;

    Ticket(Broadcaster node, NativeTicket ticket) {
        super(node);
        this.ticket = ticket;
    }

    /** The receipt as it stands, whose reason says what it waits for. */
    public Receipt receipt() {
        return ticket.awaitAccepted(0);
    }

    /** Waits until the broker has accepted the event, or {@code timeout} has passed. Allowed inside a listener. */
    public Receipt awaitAccepted(Duration timeout) throws InterruptedException {
        long began = System.nanoTime();
        while (!Thread.interrupted()) {
            long left = Math.max(0, Threads.millis(timeout) - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began));
            Receipt receipt = ticket.awaitAccepted(Math.min(left, INTERRUPT_CHECK_MILLIS));
            if (left == 0 || receipt.state() != Receipt.State.QUEUED) {
                return receipt;
            }
        }
        throw new InterruptedException();
    }

    NativeTicket nativeTicket() {
        return ticket;
    }
}
