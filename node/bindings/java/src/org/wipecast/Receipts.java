package org.wipecast;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Executor;

/**
 * Completes a node's tickets.
 *
 * <p>Nothing tells a CompletableFuture that {@code allOf} has come to depend on it, so each must be completed whether
 * or not anybody looks. To keep that cheap, only the oldest ticket of an entity asks for a notice. The others, which
 * settle in order, wait behind it in a line of bounded length.
 */
final class Receipts {
    static final int MAX_LINE = 262_144;

    private static final WipecastException GIVEN_UP = new WipecastException(Code.RECEIPT_LOST,
            "nothing waited for this receipt, and " + MAX_LINE + " later ones of its entity are open; the "
            + "announcement stands, so wait for the latest");

    private final NoticeQueue queue;
    private final Executor callbacks;
    /** An entity is here while one of its tickets is watched. */
    private final Map<String, Queue<Ticket>> lines = new HashMap<>();

    Receipts(NoticeQueue queue, Executor callbacks) {
        this.queue = queue;
        this.callbacks = callbacks;
    }

    void follow(String entity, Ticket ticket) {
        Ticket oldest;
        synchronized (this) {
            Queue<Ticket> line = lines.get(entity);
            if (line == null) {
                watchFirst(entity, ticket);
                lines.put(entity, new ArrayDeque<>());
                return;
            }
            line.add(ticket);
            oldest = line.size() > MAX_LINE ? line.poll() : null;
        }
        if (oldest != null) {
            leaveLine(oldest);
        }
    }

    void followAlone(Ticket ticket) {
        queue.ask(ticket.nativeTicket()::onDone, notice -> complete(ticket, notice.receipt()));
    }

    private void leaveLine(Ticket ticket) {
        Receipt receipt = ticket.receipt();
        if (receipt.isFinal()) {
            complete(ticket, receipt);
        } else if (ticket.getNumberOfDependents() > 0) {
            followAlone(ticket);
        } else {
            ticket.nativeTicket().end(receipt);
            ticket.completeExceptionally(GIVEN_UP);
        }
    }

    private void watchFirst(String entity, Ticket ticket) {
        queue.ask(ticket.nativeTicket()::onDone, notice -> {
            complete(ticket, notice.receipt());
            advance(entity);
        });
    }

    /** It takes only those that wait now, so that a busy writer cannot keep the queue's thread here. */
    private void advance(String entity) {
        int left = lengthOf(entity);
        for (Ticket next = takeNext(entity); next != null; next = takeNext(entity)) {
            Receipt receipt = next.receipt();
            if (!receipt.isFinal() || left-- == 0) {
                watchFirst(entity, next);
                return;
            }
            complete(next, receipt);
        }
    }

    private synchronized int lengthOf(String entity) {
        return lines.get(entity).size();
    }

    private synchronized Ticket takeNext(String entity) {
        Ticket next = lines.get(entity).poll();
        if (next == null) {
            lines.remove(entity);
        }
        return next;
    }

    private void complete(Ticket ticket, Receipt receipt) {
        ticket.nativeTicket().end(receipt);
        callbacks.execute(() -> ticket.complete(receipt));
    }
}
