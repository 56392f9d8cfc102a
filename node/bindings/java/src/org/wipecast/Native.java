package org.wipecast;

import java.util.List;

/** The functions of wipecast.h, which says what each does. A bare address has one owner, which frees it. */
final class Native {
    static final int LISTEN_ON = 0;
    static final int LISTEN_WATCH = 1;
    static final int LISTEN_NORMAL = 2;
    static final int LISTEN_STATIC = 3;

    static final int LOOKUP_ASYNC = 0;
    static final int LOOKUP_BLOCKING = 1;
    static final int LOOKUP_IMPATIENT = 2;

    static final int STEP_DONE = 0;
    static final int STEP_LOAD = 1;
    static final int STEP_WAIT = 2;

    private Native() { }

    static native long optionsNew();
    static native void optionsSetText(long options, byte[] name, byte[] value);
    static native void optionsSetNumber(long options, byte[] name, double value);
    static native void optionsFree(long options);

    static native long nodeNew(long options);
    static native void nodeFree(long node);
    static native byte[] nodeName(Handle node);
    static native void nodeBeginClose(Handle node, long timeoutMillis);
    static native boolean nodeFresh(Handle node, byte[] entity);
    static native void nodeOnFresh(Handle node, long timeoutMillis, long tag);
    static native long nodeAnnounce(Handle node, byte[] entity, int action, byte[] key);
    static native long nodeAnnounceReset(Handle node, byte[] entity);
    static native long nodeSync(Handle node, byte[][] entities);
    static native void nodeEndCall(Handle node, long call, byte[] failure);
    static native void nodeNotify(Handle node, byte[] entity, int action, byte[] key, boolean withStatic, long inside,
                                  long tag);
    static native Notice nodeTakeNotice(Handle node, long timeoutMillis);
    /** Null if there are none. */
    static native long[] nodeTakeFreed(Handle node);

    static native Receipt ticketWaitAccepted(long ticket, long timeoutMillis);
    static native void ticketOnDone(long ticket, long tag);
    static native void ticketFree(long ticket);

    static native long listenerNew(Handle node, long tag);
    static native boolean listenerRegister(Handle listener, int kind, byte[][] entities);
    static native boolean listenerUnregister(Handle listener);
    static native boolean listenerFresh(Handle listener);
    static native void listenerFree(long listener);

    static native long cacheNew(Handle node, byte[] entity, long options, boolean await);
    static native void cacheClose(Handle cache);
    static native void cacheFree(long cache);
    static native boolean cacheFresh(Handle cache);
    static native void cacheVerify(Handle cache, double share);
    static native long[] cacheStats(Handle cache);
    /** This and the next take an address, which is quicker. The caller must keep the Handle reachable. */
    static native boolean cacheHit(long cache, long slot, long generation);
    static native boolean cacheHolds(long cache, long slot, long generation);
    /** The number of the value, or 0. */
    static native long cachePeek(Handle cache, byte[] key, long parent);
    static native long cacheLookup(Handle cache, byte[] key, int manner, long parent);
    static native long cacheLookupMany(Handle cache, byte[][] keys, int manner, long parent);

    static native void loadDependsOn(long load, byte[] entity, byte[] key);
    static native void loadDontStore(long load);
    static native void loadBytes(long load, long count);

    static native int lookupStep(long lookup);
    static native void lookupOnReady(long lookup, long tag);
    /** The load of the whole, and then for each key its index, its own load and its cached value. */
    static native long[] lookupWanted(long lookup);
    static native void lookupPut(long lookup, int index, long value, boolean differs);
    static native void lookupComplete(long lookup);
    static native void lookupFail(long lookup, long error);
    /** The error, and then for each key its value, slot and generation. */
    static native long[] lookupResult(long lookup, int count);
    static native void lookupFree(long lookup);

    // The native library calls these to make its results, on the thread that called it.

    static Throwable error(int code, byte[] message) {
        return new WipecastException(Code.of(code), Utf8.decode(message));
    }

    static Receipt.Straggler straggler(byte[] node, long nodeId, int outcome, byte[] reason, boolean absent) {
        return new Receipt.Straggler(Utf8.decode(node), nodeId, Receipt.Outcome.values()[outcome], Utf8.decode(reason),
                absent);
    }

    static Receipt receipt(int state, boolean accepted, boolean detailed, long applied, Receipt.Straggler[] stragglers,
                           int code, byte[] reason) {
        return new Receipt(Receipt.State.values()[state], accepted, detailed, applied, List.of(stragglers),
                Code.of(code), Utf8.decode(reason));
    }

    static Notice notice(int kind, int code, long tag, long call, long number, int action, boolean own, int level,
                         byte[] entity, byte[] key, byte[] origin, byte[] message, Receipt receipt) {
        return new Notice(kind, Code.of(code), tag, call, number, Action.values()[action], own, level,
                Utf8.decode(entity), Utf8.decode(key), Utf8.decode(origin), Utf8.decode(message), receipt);
    }
}
