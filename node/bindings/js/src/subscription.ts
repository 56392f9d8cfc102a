import { actions, checkFunction } from "./input.js";
import { type ListenerKind, native, type Notice, NoticeKind } from "./native.js";
import type { Queue } from "./queue.js";
import { describeThrown } from "./reports.js";
import { enter, leave, type ListenerCall } from "./scope.js";
import { Ticket } from "./ticket.js";
import type { Action } from "./types.js";

/** "Drop your copy of this key." */
export interface Event {
    entity: string;
    action: Action;
    key: string;
    /** Its place among the entity's events; 0 from `notify`. */
    sequence: number;
    /** The name of the node that announced it. */
    origin: string;
    /** This node announced it. */
    own: boolean;
}

/** "Drop everything of this entity." A reset of "all" means every entity. */
export interface Reset {
    entity: string;
    reason: string;
}

/** It has applied what it heard when it returns, or when its promise resolves. If it fails, it is called again. */
export type Listener<T> = (heard: T) => unknown;

/** Delivery goes on until `cancel`, or until the node closes, whether or not this is kept. */
export class Subscription {
    readonly #queue: Queue;
    readonly #tag: number;
    readonly #onEvent: Listener<Event>;
    readonly #onReset: Listener<Reset>;

    /** @internal */
    constructor(
        queue: Queue, kind: ListenerKind, entities: string[], onEvent: Listener<Event>, onReset: Listener<Reset>,
    ) {
        checkFunction("onEvent", onEvent);
        checkFunction("onReset, which is called when events were missed,", onReset);
        this.#queue = queue;
        this.#tag = queue.newTag();
        this.#onEvent = onEvent;
        this.#onReset = onReset;
        native.listenerNew(queue.node, this.#tag, kind, entities);
        queue.addListener(this.#tag, (notice) => void this.#call(notice));
    }

    /** True if it is in force, and the node is fresh for each of its entities. */
    fresh(): boolean {
        return native.listenerFresh(this.#queue.node, this.#tag);
    }

    /** No call begins after this. One that is under way is no longer waited for. */
    cancel(): void {
        this.#queue.removeListener(this.#tag);
        native.listenerFree(this.#queue.node, this.#tag);
    }

    async #call(notice: Notice): Promise<void> {
        const call: ListenerCall = { node: this.#queue.node, id: notice.call };
        const scope = { load: 0n, call };
        let failure: string | undefined;
        try {
            await enter(scope, async () => {
                const result = this.#deliver(notice);
                // An arrow function that announces returns the ticket without meaning to wait for it.
                if (!(result instanceof Ticket)) await result;
            });
        } catch (thrown) {
            failure = describeThrown(thrown);
        }
        call.node = undefined;
        leave(scope);
        native.endCall(this.#queue.node, notice.call, failure);
    }

    #deliver({ kind, entity, action, key, number, origin, own, message }: Notice): unknown {
        if (kind === NoticeKind.Reset) return this.#onReset.call(undefined, { entity, reason: message });
        return this.#onEvent.call(undefined, { entity, action: actions[action], key, sequence: number, origin, own });
    }
}
