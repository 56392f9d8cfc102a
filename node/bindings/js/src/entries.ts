import type { Entry, EntryTest } from "./native.js";

/** How many numbers an Entry has. */
const width = 3;

/**
 * A cache's entries by key. Only the native library knows whether one may be served.
 * They lie in dense arrays, since an object for each, with its numbers boxed, costs a hit three more reads from memory.
 */
export class Entries<V> {
    readonly #places = new Map<string, number>();
    readonly #keys: string[] = [];
    readonly #values: V[] = [];
    /** The value's number, the slot and the generation of each place. */
    readonly #numbers: number[] = [];

    /** The key's value, if `test` allows it. A cached value is never `undefined`. */
    find(key: string, test: EntryTest): V | undefined {
        const place = this.#places.get(key);
        if (place === undefined) return undefined;
        const value = this.#values[place];
        return test(this.#numbers[place * width + 1], this.#numbers[place * width + 2]) ? value : undefined;
    }

    set(key: string, value: V, entry: Entry): void {
        this.#put(this.#places.get(key) ?? this.#keys.length, key, value, entry);
    }

    /** Removes the key, unless it has another value than this number's by now. The last entry fills the gap. */
    delete(key: string, number: number): void {
        const place = this.#places.get(key);
        if (place === undefined || this.#numbers[place * width] !== number) return;
        const last = this.#keys.length - 1;
        this.#put(place, this.#keys[last], this.#values[last], this.#numbers.slice(last * width));
        this.#places.delete(key);
        this.#keys.length = last;
        this.#values.length = last;
        this.#numbers.length = last * width;
    }

    #put(place: number, key: string, value: V, numbers: readonly number[]): void {
        this.#places.set(key, place);
        this.#keys[place] = key;
        this.#values[place] = value;
        for (let at = 0; at < width; at++) this.#numbers[place * width + at] = numbers[at];
    }
}
