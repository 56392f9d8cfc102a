import { abortable, deferred } from "./abort.js";
import { native, type NodeHandle, type Notice, NoticeKind, type Setting } from "./native.js";
import { report, type Reports } from "./reports.js";
import { Values } from "./values.js";

/** The tag under which to wait for the node to close. */
export const closedTag = 0;

/** How many notices, or batches of freed values, are taken before the loop gets a turn. */
const turn = 64;

/** The queues that have waits or listeners, which must outlive the last reference to their node. */
const needed = new Set<Queue>();

/** The addon holds this function strongly, so it is made where it can capture nothing else. */
function serverOf(queue: WeakRef<Queue>): () => void {
    return () => queue.deref()?.serve();
}

/** Owns a native node, and takes its notices to whoever waits for them. */
export class Queue {
    readonly node: NodeHandle;
    readonly values: Values;
    /** How many announcements were not sent, once the node has closed. */
    unsent: number | undefined;
    readonly #reports: Reports;
    readonly #waits = new Map<number, Set<(notice?: Notice) => void>>();
    readonly #listeners = new Map<number, (notice: Notice) => void>();
    #lastTag = closedTag;

    constructor(settings: Setting[], reports: Reports) {
        this.node = native.nodeNew(settings, serverOf(new WeakRef(this)));
        this.values = new Values(this.node);
        this.#reports = reports;
    }

    newTag(): number {
        return ++this.#lastTag;
    }

    /** The notice with this tag, or nothing after `timeout`. Until then the process stays alive. */
    async wait(tag: number, signal?: AbortSignal, timeout = -1): Promise<Notice | undefined> {
        const { promise, resolve } = deferred<Notice | undefined>();
        if (this.#waits.size === 0) native.keepLoopAlive(this.node, true);
        const waits = this.#waits.get(tag) ?? new Set();
        this.#waits.set(tag, waits.add(resolve));
        needed.add(this);
        const timer = timeout < 0 ? undefined : setTimeout(resolve, timeout, undefined);
        try {
            return await abortable(promise, signal);
        } finally {
            clearTimeout(timer);
            waits.delete(resolve);
            if (waits.size === 0) this.#waits.delete(tag);
            if (this.#waits.size === 0) native.keepLoopAlive(this.node, false);
            this.#releaseIfIdle();
        }
    }

    addListener(tag: number, onCall: (notice: Notice) => void): void {
        if (this.unsent !== undefined) return;
        this.#listeners.set(tag, onCall);
        needed.add(this);
    }

    removeListener(tag: number): void {
        this.#listeners.delete(tag);
        this.#releaseIfIdle();
    }

    /** It runs none of the user's code. If it leaves notices, the addon calls it again. */
    serve(): void {
        for (let taken = 0; taken < turn; taken++) {
            const notice = native.takeNotice(this.node);
            if (notice === undefined) return;
            this.#route(notice);
        }
    }

    /** A reset may free millions of values, so the loop gets its turns meanwhile. */
    dropFreed(): void {
        for (let taken = 0; taken < turn; taken++) {
            if (!this.values.dropFreed()) return;
        }
        // An immediate that keeps no process alive would not wake an idle loop, as a timer does.
        setTimeout(() => { this.dropFreed(); }).unref();
    }

    #route(notice: Notice): void {
        switch (notice.kind) {
            case NoticeKind.Ready:
            case NoticeKind.Receipt:
            case NoticeKind.Done:
                this.#endWaits(notice.tag, notice);
                break;
            case NoticeKind.Event:
            case NoticeKind.Reset:
                queueMicrotask(() => { this.#call(notice); });
                break;
            case NoticeKind.Freed:
                this.dropFreed();
                break;
            case NoticeKind.Closed:
                this.unsent = notice.number;
                this.#listeners.clear();
                this.#endWaits(closedTag, notice);
                this.#releaseIfIdle();
                break;
            default:
                report(this.#reports, notice);
        }
    }

    #endWaits(tag: number, notice: Notice): void {
        for (const resolve of this.#waits.get(tag) ?? []) resolve(notice);
    }

    #call(notice: Notice): void {
        const onCall = this.#listeners.get(notice.tag);
        if (onCall === undefined) native.endCall(this.node, notice.call, undefined);
        else onCall(notice);
    }

    #releaseIfIdle(): void {
        if (this.#waits.size === 0 && this.#listeners.size === 0) needed.delete(this);
    }
}
