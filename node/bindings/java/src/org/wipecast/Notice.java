package org.wipecast;

/** A wipecast_notice. */
record Notice(int kind, Code code, long tag, long call, long number, Action action, boolean own, int level,
              String entity, String key, String origin, String message, Receipt receipt) {
    static final int READY = 1;
    static final int RECEIPT = 2;
    static final int DONE = 3;
    static final int EVENT = 4;
    static final int RESET = 5;
    static final int FREED = 6;
    static final int DIAGNOSTIC = 7;
    static final int FRESHNESS = 8;
    static final int FAILURE = 9;
    static final int CLOSED = 10;

    Event event() {
        return new Event(entity, action, key, number, origin, own);
    }

    Reset reset() {
        return new Reset(entity, message);
    }
}
