import { type Entry, native, type NodeHandle } from "./native.js";

/** A value, or a loader's error, of which the native library has the number. */
export interface Held<V = unknown> {
    readonly value: V;
    slot: number;
    generation: number;
    key: string;
    /** Where it stands under `key`, once it is cached. */
    index: Index<V> | undefined;
}

/** A cache's entries by key. Only the native library knows whether one may be served. */
export type Index<V> = Map<string, Held<V>>;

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
        this.#held.set(number, { value, slot: 0, generation: 0, key: "", index: undefined });
    }

    get(number: number): unknown {
        return this.#held.get(number)?.value;
    }

    /** The value of what a read found. Its place is noted, which makes the next read of the key a hit. */
    take<V>([number, slot, generation]: Entry, index: Index<V>, key: string): V | undefined {
        const held = this.#held.get(number) as Held<V> | undefined;
        if (held !== undefined && generation !== 0) {
            held.slot = slot;
            held.generation = generation;
            held.key = key;
            held.index = index;
            index.set(key, held);
        }
        return held?.value;
    }

    /** Drops some of what the native library has given back, and says whether there was any. */
    dropFreed(): boolean {
        const freed = native.takeFreed(this.#node);
        for (const number of freed ?? []) {
            const held = this.#held.get(number);
            this.#held.delete(number);
            if (held?.index?.get(held.key) === held) held?.index?.delete(held.key);
        }
        return freed !== undefined;
    }
}
