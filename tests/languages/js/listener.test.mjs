import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";

import { startBroker } from "wipecast/testing";

import { eventually, freshCache, gate, join, never, newEntity, patience, silentAddress } from "./support.mjs";

const broker = await startBroker({ lease: 2000 });
const nowhere = { address: await silentAddress() };

async function listen(node, onEvent) {
    const entity = newEntity();
    const subscription = node.on(entity, onEvent, () => {});
    assert(await node.waitFresh({ timeout: patience }));
    return { entity, subscription };
}

test("an async listener holds up its own receipt, and no other receipt or shared load", async (t) => {
    const node = join(t, broker, { name: "ours" });
    const cache = await freshCache(node);
    await cache.invalidate("past the broker's first lease");
    const [heard, applied] = [gate(), gate()];
    const { entity } = await listen(node, (event) => {
        heard.open(event);
        return applied;
    });
    const ticket = node.announce(entity, "drop", 7);
    assert.deepEqual(await heard, { entity, action: "drop", key: "7", sequence: 1, origin: "ours", own: true });

    assert.equal((await cache.invalidate("k")).applied, 1);
    const reads = [cache.get("a", () => turn("one")), cache.get("a", () => "two")];
    assert.deepEqual(await Promise.all(reads), ["one", "one"]);
    assert.equal(ticket.receipt().state, "accepted");
    applied.open();
    assert.deepEqual(await ticket, {
        state: "settled", settled: true, accepted: true, detailed: true, applied: 1, stragglers: [], code: "none",
        reason: "",
    });
    assert.equal((await ticket).settled, true);
});

test("a listener may announce and read, but not wait for a receipt or for freshness", async (t) => {
    const node = join(t, broker);
    const cache = await freshCache(node);
    const stuck = new AbortController();
    const others = cache.get("k", never, { signal: stuck.signal });
    let outcomes;
    const { entity } = await listen(node, async () => {
        await turn();
        outcomes = await Promise.allSettled([cache.invalidate("x"), node.waitFresh(), cache.get("k", () => "its own")]);
    });
    await node.announce(entity, "update", "k");
    assert.deepEqual(outcomes.map(({ value, reason }) => value ?? reason.code), ["usage", "usage", "its own"]);
    stuck.abort();
    await assert.rejects(others, { name: "AbortError" });

    const arrow = await listen(node, ({ key }) => cache.invalidate(key));
    assert.equal((await node.announce(arrow.entity, "update", "k")).applied, 1);
});

test("a listener that always rejects is named in the receipt and to onFailure", async (t) => {
    const failed = gate();
    const node = join(t, broker, { name: "failing", onFailure: failed.open, onDiagnostic() {} });
    const { entity } = await listen(node, () => Promise.reject(new Error("no room")));
    const { stragglers } = JSON.parse(JSON.stringify(await node.announce(entity, "update", "k")));
    assert.equal(stragglers[0].node, "failing");
    assert.match(stragglers[0].nodeId, /^[0-9a-f]{16}$/);
    const failure = await failed;
    assert.deepEqual([failure.node, failure.entity, failure.key], ["failing", entity, "k"]);
    assert.match(failure.reason, /no room/);
});

test("notify reaches this node's listeners, also from inside one, and reports a failure", async (t) => {
    const node = join(t, broker);
    const heard = [];
    const { entity } = await listen(node, async ({ key }) => {
        if (key === "outer") await node.notify(entity, "update", "inner");
        if (key === "bad") throw new Error("no room");
        heard.push(key);
    });
    await node.notify(entity, "update", "outer");
    assert.deepEqual(heard, ["inner", "outer"]);
    await assert.rejects(node.notify(entity, "update", "bad"), { code: "listener_failed", message: /no room/ });
});

test("watch hears several entities and their resets, until it is cancelled", async (t) => {
    const node = join(t, broker);
    const [first, second] = [newEntity(), newEntity()];
    const heard = [];
    const subscription = node.watch([first, second], ({ entity }) => heard.push(entity), () => heard.push("reset"));
    await eventually(() => subscription.fresh(), "the subscription");
    heard.length = 0;
    await node.announce(first, "create", "k");
    await node.announceReset(second);
    subscription.cancel();
    await node.announce(first, "create", "k");
    assert.deepEqual([heard, subscription.fresh()], [[first, "reset"], false]);
});

test("a node closes while a listener is stuck, and from inside one", async (t) => {
    for (const stuck of [true, false]) {
        const node = join(t, broker, { onDiagnostic() {} });
        const closed = gate();
        const { entity } = await listen(node, () => {
            if (!stuck) return node.close().then(closed.open);
            closed.open(node.close());
            return never();
        });
        node.announce(entity, "update", "k");
        assert.equal(await closed, 0);
        assert.equal((await node.announce(entity, "update", "k")).state, "closed");
    }
});

test("onFreshness tells of each change", async (t) => {
    const own = await startBroker({ lease: 300 });
    const changes = [];
    const node = join(t, own, { onFreshness: ({ fresh }) => changes.push(fresh), onDiagnostic() {} });
    const cache = await freshCache(node);
    await eventually(() => changes.at(-1) === true, "freshness");
    await own.stop();
    await eventually(() => changes.at(-1) === false && !node.fresh(cache.entity), "its end");
});

test("without a broker, waits end by their timeout, their signal or the node's closing", async (t) => {
    const node = join(t, nowhere);
    const ticket = node.announce("entity", "update", "k");
    assert.equal((await ticket.wait({ timeout: 1 })).state, "queued");
    assert.equal(await node.waitFresh({ timeout: 1 }), false);
    await assert.rejects(ticket.wait({ signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
    await assert.rejects(node.waitFresh({ signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });

    const waits = Promise.all([ticket.then(({ state }) => state), node.waitFresh()]);
    const closing = node.close({ timeout: 500 });
    assert.equal(await Promise.race([closing, turn("the loop runs")]), "the loop runs");
    assert.deepEqual([await closing, await node.close(), await waits], [1, 1, ["closed", false]]);
});

test("a durable listener begins with a reset, is absent once closed, and resumes", async (t) => {
    // A durable node stays in the receipts of the built-in entities, so it gets a broker of its own.
    const own = await startBroker();
    t.after(() => own.stop());
    const [entity, heard] = [newEntity(), []];
    async function start() {
        const node = join(t, own, { name: "edge", durable: true, collapseAfter: 100 });
        node.on(entity, (event) => heard.push(event.key), () => heard.push("reset"));
        assert(await node.waitFresh({ timeout: patience }));
        return node;
    }
    await (await start()).close();
    const { stragglers } = await join(t, own).announce(entity, "update", "missed");
    assert.deepEqual(stragglers.map(({ node, absent }) => [node, absent]), [["edge", true]]);
    await start();
    await eventually(() => heard.length > 1, "the missed event");
    assert.deepEqual(heard, ["reset", "missed"]);
});

test("an error names an option as the caller does", (t) => {
    const negative = (name) => ({ code: "invalid_input", message: `${name} cannot be negative` });
    assert.throws(() => join(t, nowhere, { collapseAfter: -1 }), negative("collapseAfter"));
    assert.throws(() => join(t, nowhere).cache("product", { ttl: -1 }), negative("ttl"));
});
