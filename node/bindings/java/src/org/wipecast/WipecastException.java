package org.wipecast;

/** A failure of Wipecast's own. What a loader throws is never wrapped in one. */
public final class WipecastException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Code code;

    WipecastException(Code code, String message) {
        this(code, message, null);
    }

    WipecastException(Code code, String message, Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /** What it is about. */
    public Code code() {
        return code;
    }
}
