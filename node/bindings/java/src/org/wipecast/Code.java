package org.wipecast;

/** What an exception, a receipt or a log record is about. Branch on this, and never on a message. */
public enum Code {
    /** There is nothing to say, or nothing to act on. */
    NONE,
    /** A value is malformed. */
    INVALID_INPUT,
    /** A value, or the number of entities or nodes, is beyond a stated limit. */
    OVER_LIMIT,
    /** The call cannot work from where it was made. */
    USAGE,
    /** There is no such route, file or table. */
    NOT_FOUND,
    /** The other side, or a stored format, is of a version that cannot do this. */
    UNSUPPORTED,
    /** The broker needs a key, and none was given. */
    KEY_REQUIRED,
    /** The broker will not have this node at all, as for a key that it does not know. */
    REJECTED,
    /** The key's role, or its list of entities, does not allow this. */
    FORBIDDEN,
    /** The broker will not take an announcement. */
    REFUSED,
    /** No broker answers. */
    NO_ANSWER,
    /** Only standbys answer. */
    NO_LEADER,
    /** The broker's store cannot be used. */
    STORE_FAILED,
    /** Something else cannot be had, such as an address, a descriptor or a database. */
    UNAVAILABLE,
    /** The broker answers, but the time given has passed. */
    TIMED_OUT,
    /** The broker has just started, and settles nothing until earlier leases have run out. */
    STARTING,
    /** The node has closed. */
    CLOSED,
    /** Unsent events became a reset. */
    OUTBOX_FULL,
    /** The ticket settled by time, so who applied it is not known. */
    RECEIPT_LOST,
    /** The node's caches are bypassed. */
    NOT_FRESH,
    /** Events were replaced by a reset. */
    RESET,
    /** A listener threw, or was dropped. */
    LISTENER_FAILED,
    /** A node used up its attempts at an event. */
    NOT_DELIVERED,
    /** A node went silent without a goodbye. */
    NODE_LOST,
    /** The events socket is out of reach, so events come over control. */
    EVENTS_UNHEARD,
    /** A frame could not be read, and was dropped. */
    MALFORMED,
    /** A source has not vouched for a guarded entity, so its caches are bypassed. */
    SOURCE_LAGGING,
    /** The broker has no guard for that entity or source. */
    UNGUARDED,
    /** A cached value was found to differ from the database, and no event came. */
    UNANNOUNCED_WRITE,
    /** Anything else. */
    INTERNAL;

    private static final Code[] BY_NUMBER = values();

    static Code of(int number) {
        return number < BY_NUMBER.length ? BY_NUMBER[number] : INTERNAL;
    }
}
