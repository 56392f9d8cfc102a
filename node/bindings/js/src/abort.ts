import { wrongType } from "./input.js";

// A signal gets one listener however many reads share it, since Node.js warns of a leak at the eleventh.
const rejecters = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

function rejectAll(this: AbortSignal): void {
    for (const reject of rejecters.get(this) ?? []) reject(this.reason);
}

export function checkSignal(signal: AbortSignal | undefined): void {
    if (signal === undefined) return;
    if (typeof (signal as Partial<AbortSignal> | null)?.throwIfAborted !== "function") {
        throw wrongType("signal", "an AbortSignal", signal);
    }
    signal.throwIfAborted();
}

/** Ends as `work` does, unless the signal comes first. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    if (signal === undefined) return work;
    const waiting = rejecters.get(signal) ?? new Set();
    rejecters.set(signal, waiting);
    const aborted = deferred<never>();
    if (waiting.size === 0) signal.addEventListener("abort", rejectAll);
    waiting.add(aborted.reject);
    if (signal.aborted) aborted.reject(signal.reason);
    return Promise.race([aborted.promise, work]).finally(() => {
        waiting.delete(aborted.reject);
        if (waiting.size === 0) signal.removeEventListener("abort", rejectAll);
    });
}

/** Promise.withResolvers, which Node.js 20 lacks. */
export function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void; reject: (reason: unknown) => void } {
    let resolve!: (value: T) => void;
    let reject!: (reason: unknown) => void;
    const promise = new Promise<T>((...settlers) => {
        [resolve, reject] = settlers;
    });
    return { promise, resolve, reject };
}
