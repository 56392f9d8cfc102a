// Tells which load a read is nested in, and whether it is inside a listener.
import { AsyncLocalStorage } from "node:async_hooks";

import { WipecastError } from "./errors.js";
import type { NodeHandle } from "./native.js";

/** A listener's call. It has no `node` once it has ended. */
export interface ListenerCall {
    node: NodeHandle | undefined;
    readonly id: bigint;
}

/** One run of a loader or a listener. Timers and sockets that it made keep it, so it lets go of all when it ends. */
export interface Scope {
    load: bigint;
    readonly call: ListenerCall | undefined;
}

const storage = new AsyncLocalStorage<Scope>();
let open = 0;

/** Calls `work` in the scope. `leave` must follow, also if this throws. */
export function enter<T>(scope: Scope, work: () => T): T {
    open++;
    return storage.run(scope, work);
}

export function leave(scope: Scope): void {
    scope.load = 0n;
    // Before Node.js 24 an enabled storage slows every promise of the process. With no scope open, nothing is nested.
    if (--open === 0) storage.disable();
}

/** The load that the running code belongs to, or 0. */
export function currentLoad(): bigint {
    return open === 0 ? 0n : (storage.getStore()?.load ?? 0n);
}

/** The same, for the path of a hit. */
export function inLoad(): boolean {
    return open !== 0 && currentLoad() !== 0n;
}

export function currentCall(): ListenerCall | undefined {
    const call = open === 0 ? undefined : storage.getStore()?.call;
    return call?.node === undefined ? undefined : call;
}

export function refuseInListener(node: NodeHandle, awaited: string): void {
    if (currentCall()?.node !== node) return;
    throw new WipecastError("usage", `a listener cannot wait for ${awaited}, which may be waiting for the listener`);
}
