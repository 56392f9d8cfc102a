// The functions of the addon, which follow <wipecast/wipecast.h>. None of them waits.
import type { CacheStats } from "./cache.js";
import { type Code, WipecastError } from "./errors.js";

export interface NodeHandle { readonly handle: "node" }
export interface CacheHandle { readonly handle: "cache" }
export interface TicketHandle { readonly handle: "ticket" }

export type Setting = [name: string, value: string | number];
export type Entry = [value: number, slot: number, generation: number];
export type Wanted = [index: number, load: bigint, cached: number];
export type EntryTest = (slot: number, generation: number) => boolean;

export const enum Step { Done, Load, Wait }
export const enum ListenerKind { On, Watch }
export const enum NoticeKind { Ready = 1, Receipt, Done, Event, Reset, Freed, Diagnostic, Freshness, Failure, Closed }

/** Ready and Receipt have only `kind` and `tag`. */
export interface Notice {
    kind: NoticeKind;
    tag: number;
    code: Code;
    call: bigint;
    number: number;
    action: 0 | 1 | 2;
    own: boolean;
    level: 0 | 1 | 2;
    entity: string;
    key: string;
    origin: string;
    message: string;
}

interface NativeReceipt {
    state: 0 | 1 | 2 | 3 | 4;
    accepted: boolean;
    detailed: boolean;
    code: Code;
    reason: string;
    applied: number;
    stragglers: { node: string; nodeId: bigint; outcome: 0 | 1; reason: string; absent: boolean }[];
}

interface Addon {
    setErrorClass(errorClass: typeof WipecastError): void;

    nodeNew(settings: Setting[], onNotices: () => void): NodeHandle;
    nodeName(node: NodeHandle): string;
    keepLoopAlive(node: NodeHandle, keep: boolean): void;
    beginClose(node: NodeHandle, timeout: number): void;
    nodeFresh(node: NodeHandle, entity: string): boolean;
    onFresh(node: NodeHandle, timeout: number, tag: number): void;
    takeNotice(node: NodeHandle): Notice | undefined;
    takeFreed(node: NodeHandle): number[] | undefined;

    announce(node: NodeHandle, entity: string, action: number, key: string): TicketHandle;
    announceReset(node: NodeHandle, entity: string): TicketHandle;
    sync(node: NodeHandle, entities: string[]): TicketHandle;
    ticketReceipt(ticket: TicketHandle): NativeReceipt;
    onDone(ticket: TicketHandle, tag: number): void;

    listenerNew(node: NodeHandle, tag: number, kind: ListenerKind, entities: string[]): void;
    listenerFresh(node: NodeHandle, tag: number): boolean;
    listenerFree(node: NodeHandle, tag: number): void;
    endCall(node: NodeHandle, call: bigint, failure: string | undefined): void;
    notify(node: NodeHandle, entity: string, action: number, key: string, inside: bigint, tag: number): void;

    cacheNew(node: NodeHandle, entity: string, settings: Setting[]): CacheHandle;
    bindHit(cache: CacheHandle): EntryTest;
    bindHolds(cache: CacheHandle): EntryTest;
    cacheClose(cache: CacheHandle): void;
    cacheFresh(cache: CacheHandle): boolean;
    cacheVerify(cache: CacheHandle, share: number): void;
    cacheStats(cache: CacheHandle): CacheStats;
    cachePeek(cache: CacheHandle, key: string, parent: bigint): Entry | undefined;

    lookupNew(cache: CacheHandle, tag: number, keys: string | string[], impatient: boolean, parent: bigint): void;
    lookupFree(cache: CacheHandle, tag: number): void;
    lookupStep(cache: CacheHandle, tag: number): Step;
    onReady(cache: CacheHandle, tag: number): void;
    lookupWanted(cache: CacheHandle, tag: number): [load: bigint, ...keys: Wanted[]];
    lookupPut(cache: CacheHandle, tag: number, index: number, value: number, differs: boolean): void;
    lookupComplete(cache: CacheHandle, tag: number): void;
    lookupFail(cache: CacheHandle, tag: number, error: number): void;
    /** The number of an error, or an entry for each key. */
    lookupResult(cache: CacheHandle, tag: number): number | Entry[];

    loadDependsOn(load: bigint, entity: string, key: string): void;
    loadDontStore(load: bigint): void;
    loadBytes(load: bigint, count: number): void;
}

function loadAddon(): Addon {
    try {
        // eslint-disable-next-line @typescript-eslint/no-require-imports -- An addon cannot be imported.
        return require("../wipecast.node") as Addon;
    } catch (cause) {
        throw new WipecastError(
            "unavailable",
            "cannot load Wipecast's addon, which needs Linux with glibc and libzmq " +
                `(on Debian or Ubuntu: apt-get install libzmq5): ${String(cause)}`,
            { cause },
        );
    }
}

export const native = loadAddon();
native.setErrorClass(WipecastError);
