// The Node.js agent of the shared scenarios. ../agent.py has the protocol.
import { EventEmitter, on } from "node:events";
import { createInterface } from "node:readline";

import { Broadcaster } from "wipecast";

class LoaderError extends Error {}

// A write to a pipe is done at once, so `blocking` is heard before the loop stops.
const say = (...words) => process.stdout.write(`${words.join("\t")}\n`);
const sayError = (id, error) => say("error", id, error instanceof LoaderError ? error.message : `code:${error.code}`);
process.on("warning", (warning) => say("diagnostic", "-", warning.code));

const [broker, name] = process.argv.slice(2);
const [secretKeyFile, brokerKeyFile] = process.env.WIPECAST_AGENT_KEYS?.split(":") ?? [];
const node = new Broadcaster({ broker, name, secretKeyFile, brokerKeyFile });
const caches = new Map();
const tasks = new Map();
const inputEnded = new AbortController();

async function untilFresh(subscriber) {
    const deadline = Date.now() + 5000;
    while (!subscriber.fresh() && Date.now() < deadline) {
        await node.waitFresh({ timeout: 20, signal: inputEnded.signal });
    }
}

async function obey(id, orders, keys, load) {
    say("loading", id, ...keys);
    for (;;) {
        const [order, ...words] = (await orders.next()).value;
        if (order === "return") return words;
        if (order === "throw") throw new LoaderError(words[0]);
        if (order === "depend") load.dependsOn(...words);
        if (order === "dont_store") load.dontStore();
        if (order === "bytes") load.bytes(Number(words[0]));
        if (order === "nest") await commands.aget(...words);
    }
}

async function read(id, begin) {
    const task = { inbox: new EventEmitter(), canceller: new AbortController() };
    const orders = on(task.inbox, "order");
    const { signal } = task.canceller;
    tasks.set(id, task);
    try {
        const values = await begin((keys, load) => obey(id, orders, keys, load), { signal });
        say("value", id, ...values.map((value) => value ?? ""));
    } catch (error) {
        if (signal.aborted && error === signal.reason) say("cancelled", id);
        else sayError(id, error);
    } finally {
        tasks.delete(id);
    }
}

async function sayReceipt(id, ticket) {
    const { state, applied, stragglers, code } = await ticket.wait({ signal: inputEnded.signal });
    say("receipt", id, state, applied, stragglers.length, code);
}

const optionNames = { max_entries: "maxEntries", max_bytes: "maxBytes", max_loads: "maxLoads", ttl_ms: "ttl" };

const commands = {
    async cache(id, entity, ...settings) {
        const { depends_on: dependsOn, verify, ...numbers } = Object.fromEntries(settings.map((it) => it.split("=")));
        const options = Object.entries(numbers).map(([option, value]) => [optionNames[option], Number(value)]);
        const cache = node.cache(entity, { dependsOn: dependsOn?.split(","), ...Object.fromEntries(options) });
        if (verify) cache.verify(Number(verify));
        caches.set(id, cache);
        await untilFresh(cache);
        say("ready", id);
    },
    aget: (id, cache, key) => read(id, async (loader, options) => [
        await caches.get(cache).get(key, async (wanted, load) => (await loader([wanted], load))[0], options),
    ]),
    aget_many: (id, cache, ...keys) => read(id, (loader, options) =>
        caches.get(cache).getMany(keys, async (wanted, load) => {
            const values = await loader(wanted, load);
            return wanted.map((key, at) => [key, values[at]]).filter(([, value]) => value);
        }, options)),
    get: (...words) => commands.aget(...words),
    get_many: (...words) => commands.aget_many(...words),
    peek: (id, cache, key) => say("value", id, caches.get(cache).peek(key) ?? ""),
    cancel: (id) => tasks.get(id)?.canceller.abort(),
    stats(id, cache) {
        const { hits, misses, bypasses, evictions, entries, bytes, verified, unannounced } = caches.get(cache).stats();
        say("stats", id, hits, misses, bypasses, evictions, entries, bytes, verified, unannounced);
    },
    invalidate: (id, cache, key) => sayReceipt(id, caches.get(cache).invalidate(key)),
    sync: (id, entity) => sayReceipt(id, node.sync(entity)),
    async listen(id, entity, failures) {
        let toFail = Number(failures);
        await untilFresh(node.on(entity, async ({ action, key }) => {
            say("event", id, action, key);
            if (toFail-- > 0) throw new Error("told to fail");
        }, () => say("reset", id)));
        say("ready", id);
    },
    block(id, milliseconds) {
        say("blocking", id);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(milliseconds));
        say("unblocked", id);
    },
    async close(id) {
        await node.close();
        say("closed", id);
    },
};

async function run([command, id, ...words]) {
    try {
        if (command in commands) await commands[command](id, ...words);
        else tasks.get(id)?.inbox.emit("order", command, ...words);
    } catch (error) {
        sayError(id, error);
    }
}

createInterface({ input: process.stdin }).on("line", (line) => run(line.split("\t"))).on("close", () => {
    // What is awaited would keep the process alive.
    inputEnded.abort();
    for (const task of tasks.values()) task.canceller.abort();
});
say("ready", "-");
