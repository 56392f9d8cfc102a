// Any read but a plain hit. The native library decides each step.
import { types } from "node:util";

import { abortable } from "./abort.js";
import type { Entries } from "./entries.js";
import { wrongType } from "./input.js";
import { type CacheHandle, native, Step, type Wanted } from "./native.js";
import type { Queue } from "./queue.js";
import { currentCall, enter, leave, type ListenerCall } from "./scope.js";

/** What a lookup needs of its cache. */
export interface Table<V> {
    readonly queue: Queue;
    readonly handle: CacheHandle;
    readonly entries: Entries<V>;
    equal: (cached: V, loaded: V) => boolean;
}

export interface Read {
    /** One key, or those of a batch. */
    keys: string | string[];
    parent: bigint;
    signal: AbortSignal | undefined;
    /** Runs the user's loader. */
    load(id: bigint, wanted: Wanted[]): Promise<[Wanted, unknown][]>;
}

async function runLoad<V>(table: Table<V>, tag: number, read: Read, call: ListenerCall | undefined): Promise<void> {
    const { handle, queue: { values } } = table;
    const [id, ...wanted] = native.lookupWanted(handle, tag);
    const scope = { load: id, call };
    try {
        const found = await abortable(enter(scope, () => read.load(id, wanted)), read.signal);
        for (const [[index, , cached], value] of found) {
            if (value === undefined) continue;
            // The first caller would use it up, and leave nothing for the others.
            if (types.isGeneratorObject(value)) throw wrongType("a value", "readable twice, as an array is", value);
            const differs = cached !== 0 && !table.equal(values.get(cached) as V, value as V);
            values.add(value, (number) => { native.lookupPut(handle, tag, index, number, differs); });
        }
        native.lookupComplete(handle, tag);
    } catch (error) {
        // One caller's signal is no error of the others', also if the loader threw it. One of them loads instead.
        read.signal?.throwIfAborted();
        values.add(error, (number) => { native.lookupFail(handle, tag, number); });
    } finally {
        leave(scope);
    }
}

/** The value of each key. */
export async function lookUp<V>(table: Table<V>, read: Read): Promise<(V | undefined)[]> {
    const { queue, handle, entries } = table;
    const { keys } = read;
    const call = currentCall();
    const tag = queue.newTag();
    native.lookupNew(handle, tag, keys, call !== undefined, read.parent);
    try {
        for (let step; (step = native.lookupStep(handle, tag)) !== Step.Done;) {
            if (step === Step.Load) {
                await runLoad(table, tag, read, call);
            } else {
                native.onReady(handle, tag);
                await queue.wait(tag, read.signal);
            }
        }
        const result = native.lookupResult(handle, tag);
        if (typeof result === "number") throw queue.values.get(result);
        return result.map((entry, at) => queue.values.take(entry, entries, typeof keys === "string" ? keys : keys[at]));
    } finally {
        native.lookupFree(handle, tag);
        queue.dropFreed();
    }
}
