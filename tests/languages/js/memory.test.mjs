// It runs as a plain script, since the test runner's own hooks keep something of each promise until the loop turns.
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";

import { Broadcaster } from "wipecast";
import { startBroker } from "wipecast/testing";

const broker = await startBroker({ lease: 3000 });
const node = new Broadcaster({ broker: broker.address, outboxEvents: 1000, drainTimeout: 0, onDiagnostic() {} });
const cache = node.cache("product", { maxEntries: 1000 });
assert(await node.waitFresh({ timeout: 20_000 }));

async function assertFlat(what, step) {
    const samples = [];
    for (let count = 1; count <= 1_200_000; count++) {
        await step(count);
        if (count !== 200_000 && count !== 1_200_000) continue;
        globalThis.gc();
        samples.push(process.memoryUsage());
    }
    const [heap, resident] = ["heapUsed", "rss"].map((kind) => (samples[1][kind] - samples[0][kind]) / 1e6);
    console.log(`a million ${what}: the heap grew by ${heap.toFixed(1)} MB, and the process by ${resident.toFixed(1)}`);
    assert(heap < 2 && resident < 16);
}

// The loop never turns here, so the node's queue is not served.
await assertFlat("loads", (key) => cache.get(key, () => {
    if (key % 100 === 0) throw new Error("failed");
    return { key };
}).catch(() => {}));
assert(cache.stats().evictions > 1_000_000);

await broker.stop();
await assertFlat("receipts that nobody awaits, without a broker", (key) => {
    cache.invalidate(key);
    return key % 1000 === 0 && turn();
});
