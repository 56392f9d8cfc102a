import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setImmediate as turn, setTimeout as sleep } from "node:timers/promises";

import { Broadcaster, WipecastError } from "wipecast";
import { startBroker } from "wipecast/testing";

import { freshCache, gate, join, never, noLoad, runScript } from "./support.mjs";

const broker = await startBroker();
const wrongType = { name: "TypeError", code: "invalid_input" };

test("import and require give the same classes", () => {
    assert.equal(createRequire(import.meta.url)("wipecast").Broadcaster, Broadcaster);
});

test("an integer, a BigInt and their text are one key, which the loader gets as it was given", async (t) => {
    const cache = await freshCache(join(t, broker));
    const value = await cache.get(7, (key) => ({ key }));
    assert.deepEqual(value, { key: 7 });
    for (const key of [7, 7n, "7"]) assert.equal(await cache.get(key, noLoad), value);
    await cache.get(2n ** 64n, () => "large");
    await cache.get(-0, () => "zero");
    assert.deepEqual(["18446744073709551616", "0", "07"].map((key) => cache.peek(key)), ["large", "zero", undefined]);
    cache.invalidate(7n);
    assert.equal(cache.peek("7"), undefined);
});

test("any other key is refused, also when its text is cached", async (t) => {
    const cache = await freshCache(join(t, broker));
    for (const key of [1.5, 2 ** 53, NaN, true, null, undefined, ["a"], {}, Symbol("a")]) {
        await cache.get(String(key), () => "cached");
        await assert.rejects(cache.get(key, noLoad), wrongType);
        await assert.rejects(cache.getMany([key], noLoad), wrongType);
        assert.throws(() => cache.peek(key), wrongType);
        assert.throws(() => cache.invalidate(key), wrongType);
    }
    await cache.get("\uFFFD", () => "cached");
    await assert.rejects(cache.get("\uD83C", noLoad), { code: "invalid_input", message: /lone surrogate/ });
    await assert.rejects(cache.getMany("tea", noLoad), wrongType);
    await assert.rejects(cache.get("NaN"), wrongType);
});

test("a bad option is refused by name, and an undefined one is left out", async (t) => {
    const node = join(t, broker, { name: undefined });
    assert.throws(() => new Broadcaster({ brokr: "x" }), { ...wrongType, message: /brokr/ });
    assert.throws(() => new Broadcaster(broker.address), wrongType);
    assert.throws(() => new Broadcaster({ broker: "nonsense://" }), WipecastError);
    assert.throws(() => node.cache("a", { max: 5 }), { ...wrongType, message: /maxEntries/ });
    assert.throws(() => node.cache("a", { ttl: "5" }), { ...wrongType, message: /ttl/ });
    assert.throws(() => node.cache("a", { maxEntries: -1 }), { name: "WipecastError", code: "invalid_input" });
    assert.throws(() => node.announce("a", "upsert", "k"), wrongType);
    await assert.rejects(node.waitFresh(5000), wrongType);
    await assert.rejects(node.waitFresh({ timeout: NaN }), wrongType);
    await assert.rejects(node.cache("a").get("k", noLoad, AbortSignal.abort()), wrongType);
});

test("undefined is returned and not cached, while null and other falsy values are cached", async (t) => {
    const cache = await freshCache(join(t, broker));
    assert.equal(await cache.get("absent", () => undefined), undefined);
    assert.equal(await cache.get("absent", () => "there"), "there");
    for (const value of [null, 0, "", false]) {
        await cache.get(`${value}`, () => value);
        assert.equal(await cache.get(`${value}`, noLoad), value);
    }
});

test("whatever a loader throws reaches each caller unchanged", async (t) => {
    const cache = await freshCache(join(t, broker));
    for (const reason of [new RangeError("ours"), "a string", undefined]) {
        const reads = [cache.get("k", () => { throw reason; }), cache.get("k", noLoad), cache.getMany(["k"], noLoad)];
        for (const outcome of await Promise.allSettled(reads)) {
            assert.equal(outcome.status, "rejected");
            assert.equal(outcome.reason, reason);
        }
    }
});

test("a batch loader's result is matched by the text of its keys", async (t) => {
    const node = join(t, broker);
    const results = [new Map([["7", "a"], [8, "b"]]), [[7n, "a"], ["8", Promise.resolve("b")]], { 7: "a", 8: "b" }];
    for (const result of results) {
        const cache = await freshCache(node);
        const values = await cache.getMany(new Set([7, "8", "7", "toString"]), (keys) => {
            assert.deepEqual(keys, [7, "8", "toString"]);
            return result;
        });
        assert.deepEqual(values, ["a", "b", "a", undefined]);
        assert.deepEqual(await cache.getMany([8, 7], noLoad), ["b", "a"]);
        assert.deepEqual(await cache.getMany([], noLoad), []);
    }
});

test("a batch loader's mistakes are errors, and nothing of that batch is cached", async (t) => {
    const cache = await freshCache(join(t, broker));
    for (const result of [undefined, ["ab"], [{ id: "a" }], new Date()]) {
        await assert.rejects(cache.getMany(["a"], () => result), wrongType);
    }
    await assert.rejects(cache.getMany(["a", "007"], () => [["a", 1], [7, 2]]), { code: "usage" });
    await assert.rejects(cache.getMany(["a"], () => [["a", 1], ["a", 2]]), { code: "usage" });
    assert.equal(cache.stats().entries, 0);
});

test("each key of a batch has a load of its own", async (t) => {
    const cache = await freshCache(join(t, broker));
    await cache.getMany([1, 2], (keys, load) => {
        load.of("1").dontStore();
        return keys.map((key) => [key, "value"]);
    });
    assert.deepEqual([cache.peek(1), cache.peek(2)], [undefined, "value"]);
});

test("an aborted read rejects with the reason, and its sharer loads even if the loader threw that", async (t) => {
    const cache = await freshCache(join(t, broker));
    const canceller = new AbortController();
    const { signal } = canceller;
    const first = cache.get("k", () => sleep(60_000, "first", { signal }), { signal });
    const second = cache.get("k", () => "second");
    canceller.abort("enough");
    await assert.rejects(first, (reason) => reason === "enough");
    assert.equal(await second, "second");
    await assert.rejects(cache.get("k", noLoad, { signal }), (reason) => reason === "enough");
});

test("many reads share one listener on their signal, and leave none", async (t) => {
    const cache = await freshCache(join(t, broker));
    const { signal } = new AbortController();
    const loaded = gate();
    const reads = Array.from({ length: 50 }, (_, key) => cache.get(key % 25, () => loaded, { signal }));
    assert.equal(getEventListeners(signal, "abort").length, 1);
    loaded.open("value");
    await Promise.all(reads);
    assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("a nested read is followed however the loader reaches it, while other loads come and go", async (t) => {
    const node = join(t, broker);
    const users = await freshCache(node);
    const pages = await freshCache(node, { dependsOn: users.entity });
    const read = () => users.get("ann", noLoad);
    const ways = {
        direct: read,
        peek: () => users.peek("ann"),
        batch: () => users.getMany(["ann"], noLoad),
        timer: () => new Promise((resolve) => setTimeout(() => resolve(read()))),
        lazyQuery: () => ({ then: (resolve) => resolve(read()) }),
        afterAnotherLoad: () => pages.get("other", () => undefined).then(() => turn()).then(read),
        promiseFromBefore: () => older.then(read),
    };
    let older;
    for (const [name, loader] of Object.entries(ways)) {
        await users.get("ann", () => "Ann");
        older = turn();
        await pages.get(name, loader);
        assert.notEqual(pages.peek(name), undefined, name);
        users.invalidate("ann");
        assert.equal(pages.peek(name), undefined, name);
        await users.invalidate("ann");
    }
});

test("a read that has lost its context can name its parent", async (t) => {
    const node = join(t, broker);
    const users = await freshCache(node);
    const pages = await freshCache(node, { dependsOn: [users.entity] });
    const job = gate();
    const done = job.then((parent) => users.get("ann", () => "Ann", { parent }));
    await pages.get("home", (_, load) => {
        job.open(load);
        return done;
    });
    assert.equal(pages.peek("home"), "Ann");
    users.invalidate("ann");
    assert.equal(pages.peek("home"), undefined);
});

// A promise has an async id only while some hook tracks promises, which is what costs time.
const tracksByHooks = parseInt(process.versions.node) < 24;
test("promises are tracked only while a load is under way", { skip: !tracksByHooks }, async () => {
    const printed = await runScript(`
        import { executionAsyncId } from "node:async_hooks";
        import { setImmediate as turn } from "node:timers/promises";
        import { Broadcaster } from "wipecast";
        const tracked = async () => { await turn(); await null; return executionAsyncId() !== 0; };
        const cache = new Broadcaster({ broker: "${broker.address}" }).cache("tracked");
        console.log(await tracked(), await cache.get("a", tracked), await tracked());
        await cache.get("b", () => { throw 1; }).catch(() => {});
        const canceller = new AbortController();
        const stuck = cache.get("c", ${never}, { signal: canceller.signal }).catch(() => {});
        canceller.abort();
        await stuck;
        console.log(await tracked());`);
    assert.deepEqual(printed, ["false true false", "false"]);
});

test("verifying compares as it is told, and returns what was loaded", async (t) => {
    const cache = await freshCache(join(t, broker));
    await cache.get("k", () => ({ cents: 1 }));
    const compared = [];
    cache.verify(1, (cached, loaded) => compared.push([cached, loaded]) > 0);
    assert.deepEqual(await cache.get("k", () => ({ cents: 2 })), { cents: 2 });
    assert.deepEqual(compared, [[{ cents: 1 }, { cents: 2 }]]);
    assert.deepEqual([cache.stats().verified, cache.peek("k")], [1, { cents: 1 }]);
});

test("an async comparison, which would always pass, is refused", async (t) => {
    const cache = await freshCache(join(t, broker));
    assert.throws(() => cache.verify(1, async () => false), { code: "invalid_input", message: /not async/ });
});

test("a generator, which only one caller could read, is refused as a value", async (t) => {
    const cache = await freshCache(join(t, broker));
    const refusal = { code: "invalid_input", message: /Generator/ };
    for (const rows of [function* () { yield 1; }, async function* () { yield 1; }]) {
        await assert.rejects(cache.get("k", rows), refusal);
        await assert.rejects(cache.getMany(["a", "k"], () => ({ a: 1, k: rows() })), refusal);
    }
    assert.equal(cache.stats().entries, 0);
});

test("a diagnostic becomes a process warning with its code, unless onDiagnostic takes it", async (t) => {
    const misuse = async (node) => (await freshCache(node, { maxBytes: 2000 })).get("k", () => "of no size");
    const taken = gate();
    await misuse(join(t, broker, { onDiagnostic: (said) => said.level === "info" || taken.open(said) }));
    const { code, message } = await taken;
    const warned = gate();
    process.once("warning", warned.open);
    await misuse(join(t, broker));
    const warning = await warned;
    assert.deepEqual([warning.name, warning.code], ["WipecastWarning", code]);
    assert.match(message, /bytes/);
});

test("a closed cache loads, and stores nothing", async (t) => {
    const cache = await freshCache(join(t, broker));
    await cache.get("k", () => "old");
    cache.close();
    assert.deepEqual([await cache.get("k", () => "new"), cache.peek("k"), cache.fresh()], ["new", undefined, false]);
});

test("each key keeps its own newest value while entries come, go and move", async (t) => {
    const cache = await freshCache(join(t, broker), { maxEntries: 40 });
    const versions = Array(64).fill(0);
    const load = (key) => `${key} at ${versions[key]}`;
    let seed = 1;
    const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
    for (let step = 0; step < 5000; step++) {
        const key = below(versions.length);
        if (below(10) === 0) {
            versions[key]++;
            cache.invalidate(key);
        }
        assert.equal(await cache.get(key, load), load(key));
    }
    const { hits, evictions } = cache.stats();
    assert(hits > 100 && evictions > 100, `${hits} hits and ${evictions} evictions`);
});
