/** An integer stands for its decimal text, so 7, 7n and "7" are one key. */
export type Key = string | number | bigint;

export type Action = "create" | "update" | "drop";

export interface WaitOptions {
    /** In milliseconds. By default the wait has no limit. */
    timeout?: number | undefined;
    /** Ends the wait, which then rejects with the signal's reason. */
    signal?: AbortSignal | undefined;
}
