// Checks the types of what callers give. The native library checks the values against its limits.
import { inspect } from "node:util";

import { WipecastError } from "./errors.js";
import type { Setting } from "./native.js";
import type { Key } from "./types.js";

export const actions = ["create", "update", "drop"] as const;

export function show(value: unknown): string {
    return inspect(value, { depth: 0, maxStringLength: 80, maxArrayLength: 4, breakLength: Infinity });
}

export function wrongType(what: string, expected: string, value: unknown): TypeError {
    const error = new TypeError(`${what} must be ${expected}, and is ${show(value)}`);
    return Object.assign(error, { code: "invalid_input" });
}

export function checkText(what: string, value: unknown): string {
    if (typeof value !== "string") throw wrongType(what, "a string", value);
    // In UTF-8 a lone surrogate would become U+FFFD, and so another text.
    if (!value.isWellFormed()) throw new WipecastError("invalid_input", `${what} has a lone surrogate: ${show(value)}`);
    return value;
}

/** One text, or an array of them. */
export function checkTexts(what: string, value: unknown): string[] {
    return Array.from(Array.isArray(value) ? value : [value], (text) => checkText(what, text));
}

export function checkNumber(what: string, value: unknown): number {
    if (typeof value !== "number") throw wrongType(what, "a number", value);
    return value;
}

export function checkFunction(what: string, value: unknown): void {
    if (typeof value !== "function") throw wrongType(what, "a function", value);
}

export function keyText(key: Key): string {
    if (typeof key === "string") return checkText("a key", key);
    if (Number.isSafeInteger(key) || typeof key === "bigint") return String(key);
    throw wrongType("a key", "a string, a safe integer or a BigInt", key);
}

export function actionNumber(action: unknown): number {
    const number = (actions as readonly unknown[]).indexOf(action);
    if (number < 0) throw wrongType("the action", '"create", "update" or "drop"', action);
    return number;
}

/** Whole milliseconds, or -1 if none is given. Infinity is as long as a timer can run. */
export function checkTimeout(timeout: unknown): number {
    if (timeout === undefined) return -1;
    if (typeof timeout !== "number" || !(timeout >= 0)) throw wrongType("timeout", "0 or more milliseconds", timeout);
    return Math.min(Math.ceil(timeout), 2 ** 31 - 1);
}

/** A misspelt option would otherwise leave a cache unbounded, or a wait endless. */
export function checkOptions(options: unknown, known: readonly string[]): void {
    if (typeof options !== "object" || options === null || options instanceof AbortSignal) {
        throw wrongType("the options", `an object with any of ${known.join(", ")}`, options);
    }
    for (const name of Object.keys(options)) {
        if (!known.includes(name)) throw wrongType("an option", `one of ${known.join(", ")}`, name);
    }
}

/** Turns one option into the native library's settings. */
export type Converter = (name: string, value: unknown) => Setting[];

export const converters = {
    text: (setting: string): Converter => (name, value) => [[setting, checkText(name, value)]],
    texts: (setting: string): Converter => (name, value) => checkTexts(name, value).map((text) => [setting, text]),
    list: (setting: string): Converter => (name, value) => [[setting, checkTexts(name, value).join(",")]],
    number: (setting: string): Converter => (name, value) => [[setting, checkNumber(name, value)]],
    boolean: (setting: string): Converter => (name, value) => {
        if (typeof value !== "boolean") throw wrongType(name, "true or false", value);
        return [[setting, Number(value)]];
    },
    callback: (name: string, value: unknown): Setting[] => {
        checkFunction(name, value);
        return [];
    },
};

function settingsOf<T extends object>(options: T, table: Record<keyof T, Converter>): Setting[] {
    checkOptions(options, Object.keys(table));
    return Object.entries<Converter>(table).flatMap(([name, convert]) => {
        const value = options[name as keyof T];
        return value === undefined ? [] : convert(name, value);
    });
}

/** Gives `make` the settings. Its error names an option as the caller does: `max_stale_ms` is `maxStale`. */
export function withSettings<T extends object, R>(
    options: T, table: Record<keyof T, Converter>, make: (settings: Setting[]) => R,
): R {
    const settings = settingsOf(options, table);
    try {
        return make(settings);
    } catch (error) {
        if (!(error instanceof WipecastError)) throw error;
        throw new WipecastError(error.code, error.message.replace(/^[a-z]+(_[a-z]+)+(?= )/, (name) =>
            name.replace(/_ms$/, "").replace(/_[a-z]/g, (word) => word.slice(1).toUpperCase())));
    }
}
