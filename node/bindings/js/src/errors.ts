/** What an error, a receipt or a diagnostic is about. Branch on this, never on a message. */
export type Code =
    | "none" | "invalid_input" | "over_limit" | "usage" | "not_found" | "unsupported"
    | "key_required" | "rejected" | "forbidden" | "refused"
    | "no_answer" | "no_leader" | "store_failed" | "unavailable" | "timed_out" | "starting" | "closed"
    | "outbox_full" | "receipt_lost" | "not_fresh" | "reset" | "listener_failed" | "not_delivered" | "node_lost"
    | "events_unheard" | "malformed" | "source_lagging" | "unguarded" | "unannounced_write" | "internal";

/** Any error of Wipecast's, but an argument of the wrong type gets a TypeError whose `code` is "invalid_input". */
export class WipecastError extends Error {
    override readonly name = "WipecastError";
    readonly code: Code;

    constructor(code: Code, message: string, options?: { cause?: unknown }) {
        super(message, options);
        this.code = code;
    }
}
