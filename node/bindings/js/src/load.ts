import { WipecastError } from "./errors.js";
import { checkText, keyText, show, wrongType } from "./input.js";
import { native, type Wanted } from "./native.js";
import type { Key } from "./types.js";

/** A loader's say in how its value is cached. Once the load has ended, what it is told is ignored. */
export class Load {
    readonly #id: bigint;

    /** @internal */
    constructor(id: bigint) {
        this.#id = id;
    }

    /** @internal */
    static idOf(load: Load): bigint {
        if (!(load instanceof Load)) throw wrongType("parent", "the Load that a loader was given", load);
        return load.#id;
    }

    /** Any event for this pair evicts the entry. `entity` is the cache's own, a built-in one, or in its `dependsOn`. */
    dependsOn(entity: string, key: Key): void {
        native.loadDependsOn(this.#id, checkText("an entity", entity), keyText(key));
    }

    /** The value goes to the callers and is not cached; nor is any value whose load this one is nested in. */
    dontStore(): void {
        native.loadDontStore(this.#id);
    }

    /** How much memory the value holds, for `maxBytes`. */
    bytes(count: number): void {
        if (!Number.isSafeInteger(count) || count < 0) throw wrongType("bytes", "a whole number, 0 or more", count);
        native.loadBytes(this.#id, count);
    }
}

/** What is said to it, or read inside its loader, counts for every key of the batch. */
export class BatchLoad extends Load {
    readonly #wanted: Map<string, Wanted>;

    /** @internal */
    constructor(id: bigint, wanted: Map<string, Wanted>) {
        super(id);
        this.#wanted = wanted;
    }

    /** The load of one of the keys. */
    of(key: Key): Load {
        return new Load(findWanted(this.#wanted, key)[1]);
    }
}

/** @internal */
export function findWanted(wanted: Map<string, Wanted>, key: Key): Wanted {
    const found = wanted.get(keyText(key));
    if (found !== undefined) return found;
    throw new WipecastError("usage", `${show(key)} is not among the keys that the loader was given; read each key as ` +
        "the text that the database prints for it");
}

/** `undefined` goes to the callers and is not cached. `null` is a value like any other. */
export type Loader<K, V> = (key: K, load: Load) => V | PromiseLike<V>;

/** Values by key: a Map, other pairs of key and value, or a plain object. A key that is left out is absent. */
export type Found<V> =
    | Iterable<readonly [Key, V | PromiseLike<V> | undefined]>
    | Readonly<Record<string, V | PromiseLike<V> | undefined>>;

/** It gets each key that is to be loaded once, as the caller gave it. */
export type BatchLoader<K, V> = (keys: K[], load: BatchLoad) => Found<V> | PromiseLike<Found<V>>;

function pairsOf(found: unknown): Iterable<unknown> {
    if (typeof found === "object" && found !== null) {
        if (Symbol.iterator in found) return found as Iterable<unknown>;
        const prototype: unknown = Object.getPrototypeOf(found);
        if (prototype === null || Object.getPrototypeOf(prototype) === null) return Object.entries(found);
    }
    throw wrongType("a batch loader's result", "a Map, pairs of key and value, or a plain object", found);
}

/** @internal A value for each key that the loader found. Promises are awaited, as their queries belong to the load. */
export async function matchFound(found: unknown, wanted: Map<string, Wanted>): Promise<[Wanted, unknown][]> {
    const values = new Map<Wanted, unknown>();
    for (const pair of pairsOf(found)) {
        if (!Array.isArray(pair) || pair.length !== 2) {
            throw wrongType("each item from a batch loader", "[key, value]", pair);
        }
        const key = findWanted(wanted, pair[0] as Key);
        if (values.has(key)) throw new WipecastError("usage", `the batch loader gave two values for ${show(pair[0])}`);
        values.set(key, pair[1]);
    }
    const settled = await Promise.all(values.values());
    return Array.from(values.keys(), (key, place) => [key, settled[place]]);
}
