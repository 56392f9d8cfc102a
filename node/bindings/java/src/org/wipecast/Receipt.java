package org.wipecast;

import java.util.List;

/**
 * What has become of one announcement.
 *
 * @param accepted the broker accepted it, whatever happened afterwards
 * @param detailed {@code applied} and {@code stragglers} are known; false if the broker's own receipt was lost
 * @param applied once settled, how many nodes applied it
 * @param code what {@code reason} is about
 * @param reason why it waits, was refused or lacks detail; empty if there is nothing to say
 */
public record Receipt(State state, boolean accepted, boolean detailed, long applied, List<Straggler> stragglers,
                      Code code, String reason) {
    /** The last three are final. */
    public enum State { QUEUED, ACCEPTED, SETTLED, REFUSED, CLOSED }

    /** A straggler dropped everything of the entity, or lost its lease and is not fresh until it catches up. */
    public enum Outcome { RESET, FENCED }

    /**
     * A node that did not apply the event itself. Unless it is absent, it cannot serve what the event made stale.
     *
     * @param absent it is durable and has not finished, so the cache behind it may still serve the old value
     */
    public record Straggler(String node, long nodeId, Outcome outcome, String reason, boolean absent) { }

    /** Whether no fresh node can serve the old value any more. */
    public boolean settled() {
        return state == State.SETTLED;
    }

    boolean isFinal() {
        return state != State.QUEUED && state != State.ACCEPTED;
    }
}
