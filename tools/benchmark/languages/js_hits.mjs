// Prints the nanoseconds of an awaited hit, ours and lru-cache's, as medians of interleaved rounds.
import assert from "node:assert/strict";

import { LRUCache } from "lru-cache";
import { Broadcaster } from "wipecast";
import { startBroker } from "wipecast/testing";

const keyCount = 10_000;
const rounds = 15;
const keys = Array.from({ length: keyCount }, (_, number) => `product-${number}`);
const order = Array.from({ length: 500_000 }, () => keys[Math.floor(Math.random() * keyCount)]);
const load = async (key) => ({ key, cents: 1 });

const broker = await startBroker({ lease: 3000 });
const node = new Broadcaster({ broker: broker.address });
const ours = node.cache("product", { maxEntries: 2 * keyCount });
assert(await node.waitFresh({ timeout: 10_000 }));
const peer = new LRUCache({ max: 2 * keyCount, fetchMethod: load });
for (const key of keys) await ours.get(key, load);
for (const key of keys) await peer.fetch(key);

// Each has a loop of its own, so that each is compiled for its own cache.
const trials = {
    async wipecast() {
        let sum = 0;
        for (const key of order) sum += (await ours.get(key, load)).cents;
        return sum;
    },
    async "lru-cache fetch"() {
        let sum = 0;
        for (const key of order) sum += (await peer.fetch(key)).cents;
        return sum;
    },
};

const times = Object.fromEntries(Object.keys(trials).map((name) => [name, []]));
for (let round = 0; round < rounds; round++) {
    for (const [name, trial] of Object.entries(trials)) {
        const began = performance.now();
        assert.equal(await trial(), order.length);
        times[name].push(((performance.now() - began) * 1e6) / order.length);
    }
}
assert.equal(ours.stats().hits, rounds * order.length, "not every read was a hit");
await node.close();
await broker.stop();

const median = (samples) => Number(samples.toSorted((a, b) => a - b)[samples.length >> 1].toFixed(1));
console.log(JSON.stringify(Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)]))));
