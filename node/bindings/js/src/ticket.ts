import { checkSignal } from "./abort.js";
import type { Code } from "./errors.js";
import { checkOptions, checkTimeout } from "./input.js";
import { native, type TicketHandle } from "./native.js";
import type { Queue } from "./queue.js";
import { refuseInListener } from "./scope.js";
import type { WaitOptions } from "./types.js";

/** A subscribed node that did not apply the event itself. Unless it is absent, it cannot serve the old value. */
export interface Straggler {
    node: string;
    /** Tells apart nodes with one name. */
    nodeId: string;
    outcome: "reset" | "fenced";
    reason: string;
    /** It is durable and has not finished, so the cache behind it may still serve the old value. */
    absent: boolean;
}

/** What has become of one announcement. */
export interface Receipt {
    /** The last three are final. */
    state: "queued" | "accepted" | "settled" | "refused" | "closed";
    /** No read that begins now, on any node, returns an older value, except behind an absent straggler. */
    settled: boolean;
    /** The broker accepted the event, whatever happened afterwards. */
    accepted: boolean;
    /** `applied` and `stragglers` are known. */
    detailed: boolean;
    applied: number;
    stragglers: Straggler[];
    /** What `reason` is about. */
    code: Code;
    /** Why it waits, was refused, or lacks detail. */
    reason: string;
}

const states = ["queued", "accepted", "settled", "refused", "closed"] as const;
const outcomes = ["reset", "fenced"] as const;

/**
 * Follows one announcement. Await it for the final receipt, or discard it, which cancels nothing.
 * It acts as a Promise but is none, so that nothing waits for a receipt until somebody asks.
 */
export class Ticket implements Promise<Receipt> {
    readonly #queue: Queue;
    readonly #handle: TicketHandle;
    #tag: number | undefined;

    /** @internal */
    constructor(queue: Queue, handle: TicketHandle) {
        this.#queue = queue;
        this.#handle = handle;
    }

    get [Symbol.toStringTag](): string {
        return "Ticket";
    }

    /** The receipt as it stands. */
    receipt(): Receipt {
        const receipt = native.ticketReceipt(this.#handle);
        const state = states[receipt.state];
        const stragglers = receipt.stragglers.map((straggler) => ({
            ...straggler,
            nodeId: straggler.nodeId.toString(16).padStart(16, "0"),
            outcome: outcomes[straggler.outcome],
        }));
        return { ...receipt, state, settled: state === "settled", stragglers };
    }

    /** The final receipt or, after `timeout`, the receipt as it stands. In a listener it rejects with "usage". */
    async wait(options: WaitOptions = {}): Promise<Receipt> {
        checkOptions(options, ["timeout", "signal"]);
        const timeout = checkTimeout(options.timeout);
        checkSignal(options.signal);
        refuseInListener(this.#queue.node, "a receipt");
        if (this.#tag === undefined) {
            const tag = this.#queue.newTag();
            native.onDone(this.#handle, tag);
            this.#tag = tag;
        } else {
            // The one notice may have come and gone.
            const receipt = this.receipt();
            if (receipt.state !== "queued" && receipt.state !== "accepted") return receipt;
        }
        await this.#queue.wait(this.#tag, options.signal, timeout);
        return this.receipt();
    }

    then<A = Receipt, B = never>(
        onReceipt?: ((receipt: Receipt) => A | PromiseLike<A>) | null,
        onError?: ((error: unknown) => B | PromiseLike<B>) | null,
    ): Promise<A | B> {
        return this.wait().then(onReceipt, onError);
    }

    catch<B = never>(onError?: ((error: unknown) => B | PromiseLike<B>) | null): Promise<Receipt | B> {
        return this.wait().catch(onError);
    }

    finally(onEnd?: (() => void) | null): Promise<Receipt> {
        return this.wait().finally(onEnd);
    }
}
