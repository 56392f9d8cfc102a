import type { Entries } from "./entries.js";
import { type Entry, native, type NodeHandle } from "./native.js";

/** A value, or a loader's error, of which the native library has the number. */
interface Held<V = unknown> {
    readonly value: V;
    key: string;
    /** Where it stands under `key`, once it is cached. */
    entries: Entries<V> | undefined;
}

/** The values of a node's caches and lookups, by number. */
export class Values {
    readonly #node: NodeHandle;
    readonly #held = new Map<number, Held>();
    #last = 0;

    constructor(node: NodeHandle) {
        this.#node = node;
    }

    /** `give` hands the number to the native library. If it throws, the value is not kept. */
    add(value: unknown, give: (number: number) => void): void {
        const number = ++this.#last;
        give(number);
        this.#held.set(number, { value, key: "", entries: undefined });
    }

    get(number: number): unknown {
        return this.#held.get(number)?.value;
    }

    /** The value of what a read found. Its place is noted, which makes the next read of the key a hit. */
    take<V>(entry: Entry, entries: Entries<V>, key: string): V | undefined {
        const [number, , generation] = entry;
        const held = this.#held.get(number) as Held<V> | undefined;
        if (held !== undefined && generation !== 0) {
            held.key = key;
            held.entries = entries;
            entries.set(key, held.value, entry);
        }
        return held?.value;
    }

    /** Drops some of what the native library has given back, and says whether there was any. */
    dropFreed(): boolean {
        const freed = native.takeFreed(this.#node);
        for (const number of freed ?? []) {
            const held = this.#held.get(number);
            this.#held.delete(number);
            held?.entries?.delete(held.key, number);
        }
        return freed !== undefined;
    }
}
