// What a node tells of itself.
import { debuglog } from "node:util";

import type { Code } from "./errors.js";
import { type Notice, NoticeKind } from "./native.js";

export interface Diagnostic {
    level: "info" | "warning" | "error";
    code: Code;
    message: string;
}

/** Whether the node is fresh for everything that it subscribes to. */
export interface Freshness {
    fresh: boolean;
    /** Why not. */
    reason: string;
}

/** One of this node's events was not delivered. */
export interface Failure {
    /** The node that used up its attempts; empty if the broker refused the event. */
    node: string;
    entity: string;
    key: string;
    attempts: number;
    reason: string;
}

/** What these throw, or reject with, becomes a process warning. */
export interface Reports {
    /** By default, warnings and errors go to `process.emitWarning`, and the rest is shown under NODE_DEBUG=wipecast. */
    onDiagnostic?: ((diagnostic: Diagnostic) => unknown) | undefined;
    /** A node begins unfresh, without a call. */
    onFreshness?: ((freshness: Freshness) => unknown) | undefined;
    onFailure?: ((failure: Failure) => unknown) | undefined;
}

const levels = ["info", "warning", "error"] as const;
const debug = debuglog("wipecast");

function log({ level, code, message }: Diagnostic): void {
    if (level === "info") debug("%s: %s", code, message);
    else process.emitWarning(message, { type: "WipecastWarning", code });
}

/** @internal */
export function describeThrown(thrown: unknown): string {
    try {
        return String(thrown);
    } catch {
        return "something that has no text";
    }
}

function tell<T>(name: string, callback: ((report: T) => unknown) | undefined, report: T): void {
    Promise.resolve(report).then(callback).catch((thrown: unknown) => {
        log({ level: "warning", code: "listener_failed", message: `${name} threw ${describeThrown(thrown)}` });
    });
}

/** @internal */
export function report(to: Reports, notice: Notice): void {
    const { kind, code, message, origin, entity, key, number } = notice;
    if (kind === NoticeKind.Diagnostic) {
        tell("onDiagnostic", to.onDiagnostic ?? log, { level: levels[notice.level], code, message });
    } else if (kind === NoticeKind.Freshness) {
        tell("onFreshness", to.onFreshness, { fresh: number !== 0, reason: message });
    } else if (kind === NoticeKind.Failure) {
        tell("onFailure", to.onFailure, { node: origin, entity, key, attempts: number, reason: message });
    }
}
