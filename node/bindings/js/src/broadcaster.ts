import { checkSignal } from "./abort.js";
import { Cache, type CacheOptions } from "./cache.js";
import { WipecastError } from "./errors.js";
import {
    actionNumber, checkOptions, checkText, checkTexts, checkTimeout, converters, keyText, withSettings,
} from "./input.js";
import { ListenerKind, native } from "./native.js";
import { closedTag, Queue } from "./queue.js";
import type { Reports } from "./reports.js";
import { currentCall, refuseInListener } from "./scope.js";
import { type Event, type Listener, type Reset, Subscription } from "./subscription.js";
import { Ticket } from "./ticket.js";
import type { Action, Key, WaitOptions } from "./types.js";

export interface Options extends Reports {
    /** The broker's address, by default "tcp://127.0.0.1:7570"; or several, among which the node finds the leader. */
    broker?: string | readonly string[] | undefined;
    /** A label for status, receipts and `origin`; it may repeat. By default the host name and process id. */
    name?: string | undefined;
    /** Where to get events, if the address that the broker gives cannot be reached from here. */
    events?: string | undefined;
    /** For a broker with keys: this node's secret key and the broker's public one, each as a file or as text. */
    secretKeyFile?: string | undefined;
    brokerKeyFile?: string | undefined;
    secretKey?: string | undefined;
    brokerKey?: string | undefined;
    /** Get events but hold no lease: the node is never fresh, and no receipt waits for it. */
    observer?: boolean | undefined;
    /**
     * For a cache that outlives the process. The broker remembers the node by its `name`, which one process holds at
     * a time. Its listeners resume after a restart, and until then receipts name it as absent.
     */
    durable?: boolean | undefined;
    /** Beyond this many events that wait for listeners, they become a reset. By default they never do. */
    collapseAfter?: number | undefined;
    /** Beyond either of these, unsent events become a reset of their entity. */
    outboxEvents?: number | undefined;
    outboxBytes?: number | undefined;
    /** Events received but not yet applied. Beyond this the node fetches them later. */
    inboxBytes?: number | undefined;
    /** How many milliseconds closing or exiting waits for the outbox; by default 3,000. */
    drainTimeout?: number | undefined;
}

const { boolean, callback, list, number, text } = converters;
const nodeOptions = {
    broker: list("broker"),
    name: text("name"),
    events: text("events"),
    secretKeyFile: text("secret_key_file"),
    brokerKeyFile: text("broker_key_file"),
    secretKey: text("secret_key"),
    brokerKey: text("broker_key"),
    observer: boolean("observer"),
    durable: boolean("durable"),
    collapseAfter: number("collapse_after"),
    outboxEvents: number("outbox_events"),
    outboxBytes: number("outbox_bytes"),
    inboxBytes: number("inbox_bytes"),
    drainTimeout: number("drain_timeout_ms"),
    onDiagnostic: callback,
    onFreshness: callback,
    onFailure: callback,
};

/** One node of the cluster. It connects and reconnects in the background, so it may start before the broker. */
export class Broadcaster {
    readonly name: string;
    readonly #queue: Queue;

    constructor(options: Options = {}) {
        this.#queue = withSettings(options, nodeOptions, (settings) => {
            const { onDiagnostic, onFreshness, onFailure } = options;
            return new Queue(settings, { onDiagnostic, onFreshness, onFailure });
        });
        this.name = native.nodeName(this.#queue.node);
    }

    /** A new cache, which keeps the node alive. Its reads go to their loaders until it is fresh. */
    cache<V = unknown>(entity: string, options: CacheOptions = {}): Cache<V> {
        return new Cache<V>(this.#queue, entity, options);
    }

    /** Queues an event for every subscribed node, this one included. Commit to your database first. */
    announce(entity: string, action: Action, key: Key): Ticket {
        const { node } = this.#queue;
        const handle = native.announce(node, checkText("an entity", entity), actionNumber(action), keyText(key));
        return new Ticket(this.#queue, handle);
    }

    /** Queues a reset of `entity` on every subscribed node. */
    announceReset(entity: string): Ticket {
        return new Ticket(this.#queue, native.announceReset(this.#queue.node, checkText("an entity", entity)));
    }

    /** Call it after a commit to guarded entities. Once the receipt has settled, no cache returns an older value. */
    sync(entities: string | readonly string[]): Ticket {
        return new Ticket(this.#queue, native.sync(this.#queue.node, checkTexts("an entity", entities)));
    }

    /**
     * Hears one entity; an event of a built-in one arrives as a reset.
     * Unless the node hears the entity already, it begins with a reset; but a durable node resumes if it can.
     */
    on(entity: string, onEvent: Listener<Event>, onReset: Listener<Reset>): Subscription {
        return new Subscription(this.#queue, ListenerKind.On, [checkText("an entity", entity)], onEvent, onReset);
    }

    /** Hears `entities`, or every entity if there are none, and the built-in ones as plain events. */
    watch(entities: string | readonly string[], onEvent: Listener<Event>, onReset: Listener<Reset>): Subscription {
        return new Subscription(this.#queue, ListenerKind.Watch, checkTexts("an entity", entities), onEvent, onReset);
    }

    /** Delivers an event to this node alone. It rejects with "listener_failed" if a listener does, with no retry. */
    async notify(entity: string, action: Action, key: Key): Promise<void> {
        const { node } = this.#queue;
        const call = currentCall();
        const inside = call?.node === node ? call.id : 0n;
        const tag = this.#queue.newTag();
        native.notify(node, checkText("an entity", entity), actionNumber(action), keyText(key), inside, tag);
        const done = await this.#queue.wait(tag);
        if (done !== undefined && done.code !== "none") throw new WipecastError(done.code, done.message);
    }

    /** True if the node subscribes to `entity` and is fresh for it. */
    fresh(entity: string): boolean {
        return native.nodeFresh(this.#queue.node, checkText("an entity", entity));
    }

    /** True once the node has a broker and is fresh for all that it subscribes to; false on a timeout or close. */
    async waitFresh(options: WaitOptions = {}): Promise<boolean> {
        checkOptions(options, ["timeout", "signal"]);
        checkSignal(options.signal);
        refuseInListener(this.#queue.node, "freshness");
        const tag = this.#queue.newTag();
        native.onFresh(this.#queue.node, checkTimeout(options.timeout), tag);
        return (await this.#queue.wait(tag, options.signal))?.code === "none";
    }

    /**
     * Sends what was announced, for `timeout` or else `drainTimeout` at most, and leaves the cluster.
     * It gives the number of announcements that the broker had not accepted.
     * Afterwards reads go to their loaders, and receipts say "closed".
     */
    async close(options: Pick<WaitOptions, "timeout"> = {}): Promise<number> {
        checkOptions(options, ["timeout"]);
        native.beginClose(this.#queue.node, checkTimeout(options.timeout));
        if (this.#queue.unsent === undefined) await this.#queue.wait(closedTag);
        return this.#queue.unsent ?? 0;
    }
}
