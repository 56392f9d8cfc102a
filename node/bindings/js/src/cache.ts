import { isDeepStrictEqual, types } from "node:util";

import { checkSignal } from "./abort.js";
import { Entries } from "./entries.js";
import {
    actionNumber, checkFunction, checkNumber, checkOptions, checkText, converters, keyText, withSettings, wrongType,
} from "./input.js";
import { BatchLoad, type BatchLoader, Load, type Loader, matchFound } from "./load.js";
import { lookUp, type Table } from "./lookup.js";
import { type EntryTest, native } from "./native.js";
import type { Queue } from "./queue.js";
import { currentLoad, inLoad } from "./scope.js";
import { Ticket } from "./ticket.js";
import type { Key } from "./types.js";

/** Times are in milliseconds, and 0 turns an option off. */
export interface CacheOptions {
    /** Other entities that its loaders name in `load.dependsOn`, or read through other caches. */
    dependsOn?: string | readonly string[] | undefined;
    maxEntries?: number | undefined;
    /** For the sum of what loaders say in `load.bytes`, the keys and the cache's native records. */
    maxBytes?: number | undefined;
    /** How many loaders may run at once. */
    maxLoads?: number | undefined;
    /** The longest that an entry is served: a backstop for a writer that never announced. */
    ttl?: number | undefined;
    /** Each entry's `ttl` is cut at random by up to this share; by default 0.1. */
    ttlJitter?: number | undefined;
    /** How far the loader's database may trail the writers'. */
    replicaLag?: number | undefined;
    /** Entries are still served for this long after freshness lapses. This gives up the promise of no staleness. */
    maxStale?: number | undefined;
}

export interface ReadOptions {
    /** Gives up the read, which rejects with the signal's reason. A caller that shared its load then loads instead. */
    signal?: AbortSignal | undefined;
    /** The load that the read is nested in, where a callback or a queue of jobs has lost the async context. */
    parent?: Load | undefined;
}

/** Each key that is read is one hit, miss or bypass. A `peek` is not counted. */
export interface CacheStats {
    hits: number;
    misses: number;
    /** Not fresh, so loaded and not stored. */
    bypasses: number;
    evictions: number;
    entries: number;
    bytes: number;
    verified: number;
    unannounced: number;
}

const { number, texts } = converters;
const cacheOptions = {
    dependsOn: texts("depends_on"),
    maxEntries: number("max_entries"),
    maxBytes: number("max_bytes"),
    maxLoads: number("max_loads"),
    ttl: number("ttl_ms"),
    ttlJitter: number("ttl_jitter"),
    replicaLag: number("replica_lag_ms"),
    maxStale: number("max_stale_ms"),
};
const readOptions = ["signal", "parent"];

/** Checks a read's options, and gives the load that it is nested in, or 0. */
function parentOf(options: ReadOptions | undefined): bigint {
    if (options === undefined) return currentLoad();
    checkOptions(options, readOptions);
    checkSignal(options.signal);
    return options.parent === undefined ? currentLoad() : Load.idOf(options.parent);
}

/**
 * Values of one entity, by key: no read that begins after a write's receipt has settled returns an older one.
 * All callers get the same object, so do not change it. While the node is not fresh, every read goes to its loader.
 */
export class Cache<V = unknown> {
    readonly entity: string;
    readonly #table: Table<V>;
    readonly #entries = new Entries<V>();
    readonly #hit: EntryTest;
    readonly #holds: EntryTest;

    /** @internal */
    constructor(queue: Queue, entity: string, options: CacheOptions) {
        this.entity = checkText("an entity", entity);
        const handle = withSettings(options, cacheOptions, (settings) => native.cacheNew(queue.node, entity, settings));
        this.#table = { queue, handle, entries: this.#entries, equal: isDeepStrictEqual };
        this.#hit = native.bindHit(handle);
        this.#holds = native.bindHolds(handle);
    }

    /**
     * The cached value, or else the loader's. Callers of one key share a load, and its error, unless it may have read
     * something that was invalidated before they came.
     */
    get<K extends Key>(key: K, loader: Loader<K, V>, options?: ReadOptions): Promise<V>;
    get<K extends Key>(key: K, loader: Loader<K, V | undefined>, options?: ReadOptions): Promise<V | undefined>;
    get<K extends Key>(key: K, loader: Loader<K, V | undefined>, options?: ReadOptions): Promise<V | undefined> {
        // This is no async function, since one would allocate its frame on every hit.
        try {
            checkFunction("the loader", loader);
            if (options === undefined ? !inLoad() : parentOf(options) === 0n) {
                // Only keys that were checked have entries.
                const value = this.#entries.find(typeof key === "string" ? key : keyText(key), this.#hit);
                if (value !== undefined) return Promise.resolve(value);
            }
        } catch (error) {
            // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- It may be any reason.
            return Promise.reject(error);
        }
        return this.#lookUp(key, loader, options);
    }

    /** The values in the order of `keys`, which may repeat. One loader's call gets all that nobody else is loading. */
    async getMany<K extends Key>(
        keys: Iterable<K> & object, loader: BatchLoader<K, V>, options?: ReadOptions,
    ): Promise<(V | undefined)[]> {
        if (typeof keys !== "object" || !(Symbol.iterator in Object(keys))) throw wrongType("keys", "an array", keys);
        checkFunction("the loader", loader);
        const given = [...keys];
        const texts = given.map(keyText);
        const parent = parentOf(options);

        const values: (V | undefined)[] = [];
        const missing: number[] = [];
        for (const [at, text] of texts.entries()) {
            const value = parent === 0n ? this.#entries.find(text, this.#hit) : undefined;
            values.push(value);
            if (value === undefined) missing.push(at);
        }
        if (missing.length === 0) return values;

        const loaded = await lookUp(this.#table, {
            keys: missing.map((at) => texts[at]),
            parent,
            signal: options?.signal,
            load: async (id, wanted) => {
                const byText = new Map(wanted.map((key) => [texts[missing[key[0]]], key]));
                const found = await loader(wanted.map(([index]) => given[missing[index]]), new BatchLoad(id, byText));
                return matchFound(found, byText);
            },
        });
        for (const [index, at] of missing.entries()) values[at] = loaded[index];
        return values;
    }

    /** The cached value, if `get` would serve it. Never follow it with a query and a `get`: use `getMany` for that. */
    peek(key: Key, options?: Pick<ReadOptions, "parent">): V | undefined {
        const text = keyText(key);
        const parent = parentOf(options);
        const value = parent === 0n ? this.#entries.find(text, this.#holds) : undefined;
        if (value !== undefined) return value;
        const entry = native.cachePeek(this.#table.handle, text, parent);
        return entry && this.#table.queue.values.take(entry, this.#entries, text);
    }

    /** Announces an update of `key`. Commit first. This node's caches have dropped the key on return. */
    invalidate(key: Key): Ticket {
        const { queue } = this.#table;
        return new Ticket(queue, native.announce(queue.node, this.entity, actionNumber("update"), keyText(key)));
    }

    /** From now on this share of the hits, from 0 to 1, is loaded and compared, by default with `isDeepStrictEqual`. */
    verify(share: number, equal: (cached: V, loaded: V) => boolean = isDeepStrictEqual): void {
        checkFunction("equal", equal);
        // Its promise would count as true, so no difference would ever be found.
        if (types.isAsyncFunction(equal)) throw wrongType("equal", "a function that is not async", equal);
        native.cacheVerify(this.#table.handle, checkNumber("the share", share));
        this.#table.equal = equal;
    }

    /** Whether the node is fresh for the cache's entity and for those that it depends on. */
    fresh(): boolean {
        return native.cacheFresh(this.#table.handle);
    }

    stats(): CacheStats {
        return native.cacheStats(this.#table.handle);
    }

    /** Unsubscribes and drops the values, as garbage collection would. Later reads go to their loaders. */
    close(): void {
        native.cacheClose(this.#table.handle);
    }

    async #lookUp<K extends Key>(
        key: K, loader: Loader<K, V | undefined>, options?: ReadOptions,
    ): Promise<V | undefined> {
        const [value] = await lookUp(this.#table, {
            keys: keyText(key),
            parent: parentOf(options),
            signal: options?.signal,
            load: async (_, [wanted]) => [[wanted, await loader(key, new Load(wanted[1]))]],
        });
        return value;
    }
}
