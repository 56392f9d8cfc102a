import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { Worker } from "node:worker_threads";

import { Broadcaster } from "wipecast";
import { startBroker } from "wipecast/testing";

import {
    eventually, freshCache, here, join, never, newEntity, noLoad, patience, runScript, silentAddress,
} from "./support.mjs";

const { gc } = globalThis;
const broker = await startBroker();
const nowhere = await silentAddress();

const begin = (address, options = "") => `
    import { Broadcaster } from "wipecast";
    const node = new Broadcaster({ broker: "${address}", ${options} });`;

function read(path) {
    try {
        return readFileSync(path, "utf8");
    } catch {
        return "";
    }
}
const ourThreads = () => readdirSync("/proc/self/task")
    .filter((id) => /^(wipecast|ZMQ)/.test(read(`/proc/self/task/${id}/comm`))).length;

async function collected(condition, what) {
    await eventually(() => gc() ?? condition(), what);
}

async function hear(t) {
    const node = join(t, broker);
    const [entity, keys] = [newEntity(), []];
    node.on(entity, ({ key }) => keys.push(key), () => {});
    assert(await node.waitFresh({ timeout: patience }));
    return { node, entity, keys };
}

function startWorker(code) {
    return new Worker(`
        const { parentPort } = require("node:worker_threads");
        const { Broadcaster } = require(${JSON.stringify(`${here}..`)});
        (async () => { ${code} })();`, { eval: true });
}

test("a cache keeps its node alive, and once nothing does, the node's threads end", async () => {
    let cache = await freshCache(new Broadcaster({ broker: broker.address }));
    for (let round = 0; round < 3; round++) {
        gc();
        assert.equal((await cache.invalidate("other")).applied, 1);
    }
    await cache.get("k", () => ({ cache }));
    assert.equal((await cache.get("k", noLoad)).cache.fresh(), true);
    assert(ourThreads() > 0);
    cache = undefined;
    await collected(() => ourThreads() === 0, "the threads to end");
});

test("a value that another node's event drops is let go, though nobody reads the cache", async (t) => {
    const cache = await freshCache(join(t, broker));
    let left = 20_000;
    const registry = new FinalizationRegistry(() => left--);
    await cache.getMany(Array(left).keys(), (keys) => keys.map((key) => {
        const value = {};
        registry.register(value);
        return [key, value];
    }));
    await join(t, broker).announceReset(cache.entity);
    await collected(() => left === 0 && registry, "the values to be collected");
});

test("a subscription goes on though it and its node are unreferenced", async () => {
    assert.deepEqual(await runScript(`${begin(broker.address)}
        await (() => {
            const lost = new Broadcaster({ broker: "${broker.address}" });
            lost.on("unreferenced", ({ key }) => console.log(key), () => {});
            return lost.waitFresh();
        })();
        for (const key of "abc") {
            gc();
            await node.announce("unreferenced", "update", key);
        }`, { flags: ["--expose-gc"] }), ["a", "b", "c"]);
});

test("a node, a cache, a listener and a receipt that nobody awaits keep no process alive", async () => {
    assert.deepEqual(await runScript(`${begin(nowhere, "drainTimeout: 50")}
        node.on("a", () => {}, () => {});
        node.cache("b").invalidate("k");
        await node.announce("a", "update", "k").wait({ timeout: 1 });
        await node.waitFresh({ signal: AbortSignal.timeout(1) }).catch(() => {});
        process.on("beforeExit", () => console.log("idle"));`), ["idle"]);
});

test("an awaited receipt, freshness, shared load and close each keep it alive", async () => {
    assert.deepEqual(await runScript(`${begin(broker.address)}
        const cache = node.cache("alive");
        console.log(await node.waitFresh());
        cache.get("shared", () => new Promise((resolve) => setTimeout(resolve, 50, "loaded").unref()));
        console.log(await cache.get("shared", () => "again"));
        console.log((await cache.invalidate("k")).state);
        console.log(await node.close());`), ["true", "loaded", "settled", "0"]);
});

for (const ending of ["", "process.exit()", "throw new Error()"]) {
    test(`what was announced is sent when the program ends with "${ending}"`, async (t) => {
        const { entity, keys } = await hear(t);
        const exit = runScript(`${begin(broker.address)}
            for (let key = 0; key < 100; key++) node.announce("${entity}", "update", key);
            ${ending}`);
        await (ending.startsWith("throw") ? assert.rejects(exit, { code: 1 }) : exit);
        await eventually(() => keys.length === 100, "every event");
    });
}

test("each worker has nodes of its own, which hear the main thread's", async (t) => {
    const node = join(t, broker);
    const entity = newEntity();
    const workers = [0, 1].map(() => startWorker(`
        const node = new Broadcaster({ broker: "${broker.address}" });
        const cache = node.cache("${entity}");
        await node.waitFresh();
        await cache.get("k", () => "old");
        parentPort.postMessage(cache.peek("k"));
        parentPort.once("message", async () => parentPort.postMessage(await cache.get("k", () => "new")));`));
    const answers = () => Promise.all(workers.map(async (worker) => (await once(worker, "message"))[0]));
    const exits = Promise.all(workers.map((worker) => once(worker, "exit")));
    assert.deepEqual(await answers(), ["old", "old"]);
    assert.equal((await node.announce(entity, "update", "k")).applied, 2);
    for (const worker of workers) worker.postMessage("read");
    assert.deepEqual(await answers(), ["new", "new"]);
    assert.deepEqual(await exits, [[0], [0]]);
});

test("a worker that is terminated in the midst of everything sends its events and leaves", async (t) => {
    const { node, entity, keys } = await hear(t);
    await node.announce(newEntity(), "update", "starts the thread that receipts come on");
    const threads = ourThreads();
    const busy = ["", "for (;;) cache.peek('k');", "for (let key = 0; ; key++) await cache.get(key, () => key);"];
    for (const [round, work] of busy.entries()) {
        const own = newEntity();
        const worker = startWorker(`
            const node = new Broadcaster({ broker: "${broker.address}", onDiagnostic() {} });
            const cache = node.cache("${own}", { maxEntries: 10 });
            const called = new Promise((resolve) => node.on("${own}", () => (resolve(), (${never})()), () => {}));
            await node.waitFresh();
            cache.get("stuck", ${never});
            cache.get("stuck", ${never});
            cache.invalidate("k").then(() => {});
            await called;
            node.announce("${entity}", "update", ${round});
            parentPort.postMessage("busy");
            ${work}`);
        await once(worker, "message");
        await worker.terminate();
        await eventually(() => keys.length === round + 1 && ourThreads() <= threads, "its node to close");
        assert.deepEqual((await node.announce(own, "update", "k")).stragglers, []);
    }
});

test("neither a worker's end nor a collection waits for a node's outbox", async () => {
    const stuck = `new Broadcaster({ broker: "${nowhere}", drainTimeout: 600_000 }).cache("a").invalidate("k");`;
    const script = runScript(`
        import { once } from "node:events";
        import { setImmediate as turn } from "node:timers/promises";
        import { Worker } from "node:worker_threads";
        import { Broadcaster } from "wipecast";
        const code = 'const { Broadcaster } = require("wipecast"); ${stuck}';
        await once(new Worker(code, { eval: true, execArgv: [] }), "exit");
        (() => { ${stuck} })();
        for (let round = 0; round < 5; round++) await turn(gc());
        process.kill(process.pid, "SIGUSR2");`, { flags: ["--expose-gc"] });
    await assert.rejects(script, { signal: "SIGUSR2" });
});

test("the process exits well while terminated workers' nodes are closing", async (t) => {
    const { entity, keys } = await hear(t);
    await runScript(`
        import { once } from "node:events";
        import { Worker } from "node:worker_threads";
        const code = \`const { Broadcaster } = require("wipecast");
            new Broadcaster({ broker: "${broker.address}" }).announce("${entity}", "update", "k").then(() => {});
            require("node:worker_threads").parentPort.postMessage("announced");
            for (;;);\`;
        const workers = [0, 1, 2].map(() => new Worker(code, { eval: true, execArgv: [] }));
        await Promise.all(workers.map((worker) => once(worker, "message")));
        await workers[0].terminate();
        process.exit();`);
    await eventually(() => keys.length === 3, "every worker's event");
});

test("the test broker does not outlive a killed process", async () => {
    const killed = await runScript(`
        import { readFileSync } from "node:fs";
        import { startBroker } from "wipecast/testing";
        await startBroker();
        console.log(readFileSync(\`/proc/self/task/\${process.pid}/children\`, "utf8").trim());
        process.kill(process.pid, "SIGKILL");`).catch((error) => error);
    assert.match(killed.stdout, /^\d+\n$/);
    await eventually(() => read(`/proc/${killed.stdout.trim()}/cmdline`) === "", "the broker to end");
});

test("a broker that cannot start says why", async () => {
    await assert.rejects(startBroker({ args: ["--nonsense"] }), { code: "unavailable", message: /--nonsense/ });
    const script = runScript('await (await import("wipecast/testing")).startBroker()', {
        env: { WIPECAST_BROKER_PROGRAM: `${here}absent` },
    });
    await assert.rejects(script, { stderr: /WIPECAST_BROKER_PROGRAM/ });
});

test("an addon that lacks its libzmq says what to install", async (t) => {
    const copy = mkdtempSync(`${tmpdir()}/wipecast-`);
    t.after(() => rmSync(copy, { recursive: true }));
    cpSync(`${here}../lib`, `${copy}/lib`, { recursive: true });
    copyFileSync(`${here}../package.json`, `${copy}/package.json`);
    const addon = readFileSync(`${here}../wipecast.node`);
    addon.write("libzmq.so.0", addon.indexOf("libzmq.so.5"));
    writeFileSync(`${copy}/wipecast.node`, addon);
    await assert.rejects(runScript('import "wipecast"', { cwd: copy }), { stderr: /apt-get install libzmq5/ });
});
