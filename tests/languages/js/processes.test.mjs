import assert from "node:assert/strict";
import cluster from "node:cluster";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { startBroker } from "wipecast/testing";

import { eventually, here, join, newEntity } from "./support.mjs";

const lease = 1000;
const broker = await startBroker({ lease });

/** Starts the workers of shop.mjs, which share one port. Their database is a file. */
async function startShop(t, count) {
    const folder = mkdtempSync(`${tmpdir()}/wipecast-`);
    const [node, entity, database] = [join(t, broker), newEntity(), `${folder}/price`];
    writeFileSync(database, "0");
    cluster.setupPrimary({ exec: `${here}shop.mjs`, args: [broker.address, entity, database], execArgv: [] });
    const workers = Array.from({ length: count }, () => cluster.fork());
    t.after(() => {
        for (const worker of workers) worker.process.kill("SIGKILL");
        rmSync(folder, { recursive: true });
    });
    const [[{ port }]] = await Promise.all(workers.map((worker) => once(worker, "listening")));

    const read = async () => json((await once(get({ host: "127.0.0.1", port, agent: false }), "response"))[0]);
    return {
        workers,
        write(cents) {
            writeFileSync(database, String(cents));
            return node.announce(entity, "update", "tea");
        },
        async hitInEveryWorker(cents) {
            const hit = new Set();
            await eventually(async () => {
                const answer = await read();
                assert.equal(answer.cents, cents);
                if (answer.cached) hit.add(answer.pid);
                return hit.size === count;
            }, "a hit in every worker");
        },
    };
}

test("each of a cluster's four workers hits, and none is stale after a receipt", async (t) => {
    const shop = await startShop(t, 4);
    for (let cents = 1; cents <= 10; cents++) {
        assert((await shop.write(cents)).settled);
        await shop.hitInEveryWorker(cents);
    }
});

test("a loop that is blocked for three leases delays no receipt, and its next read is new", async (t) => {
    const shop = await startShop(t, 1);
    const [worker] = shop.workers;
    await shop.hitInEveryWorker(0);
    worker.send("block");
    await once(worker, "message");

    // The worker stays blocked until it reads this price, so every receipt before it settled without its loop.
    const release = -1;
    const times = [];
    for (const end = performance.now() + 3 * lease; performance.now() < end;) {
        const began = performance.now();
        const { applied, stragglers } = await shop.write(times.length + 1);
        times.push(performance.now() - began);
        assert.deepEqual([applied, stragglers], [1, []]);
    }
    const answer = once(worker, "message");
    await shop.write(release);
    assert.deepEqual((await answer)[0], { cents: release, cached: false, pid: worker.process.pid });

    times.sort((a, b) => a - b);
    const [median, worst] = [times[times.length >> 1], times.at(-1)].map((time) => time.toFixed(2));
    t.diagnostic(`${times.length} writes and receipts: the median took ${median} ms, and the slowest ${worst}`);
});

test("a worker that was stopped past its lease gives nothing old to the read that waited", async (t) => {
    const shop = await startShop(t, 1);
    const [worker] = shop.workers;
    await shop.hitInEveryWorker(0);
    worker.process.kill("SIGSTOP");
    const tasks = `/proc/${worker.process.pid}/task`;
    const isStopped = (id) => /^State:\s+T/m.test(readFileSync(`${tasks}/${id}/status`, "utf8"));
    await eventually(() => readdirSync(tasks).every(isStopped), "the worker to stop");
    assert.deepEqual((await shop.write(1)).stragglers.map(({ outcome }) => outcome), ["fenced"]);
    worker.send("read");
    worker.process.kill("SIGCONT");
    assert.equal((await once(worker, "message"))[0].cents, 1);
    await shop.hitInEveryWorker(1);
});
