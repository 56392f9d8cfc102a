import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Broadcaster } from "wipecast";

export const patience = 20_000;
export const here = fileURLToPath(new URL(".", import.meta.url));
export const run = promisify(execFile);
export const never = () => new Promise(() => {});
export const noLoad = () => assert.fail("the loader was called");

/** A promise that `open` resolves. Until then it keeps the process alive, as a node does not. */
export function gate() {
    const timer = setTimeout(() => assert.fail("a gate was never opened"), patience);
    let open;
    return Object.assign(new Promise((resolve) => (open = resolve)).finally(() => clearTimeout(timer)), { open });
}

export async function eventually(condition, what) {
    const deadline = Date.now() + patience;
    while (!(await condition())) {
        assert(Date.now() < deadline, `waited in vain for ${what}`);
        await sleep(5);
    }
}

/** An address that is ours, and at which no broker answers. */
export async function silentAddress() {
    const server = createServer((socket) => socket.on("error", () => {}).unref()).listen(0, "127.0.0.1").unref();
    await once(server, "listening");
    after(() => server.close());
    return `tcp://127.0.0.1:${server.address().port}`;
}

let entities = 0;
export const newEntity = () => `entity-${++entities}`;

export function join(test, broker, options) {
    const node = new Broadcaster({ broker: broker.address, ...options });
    test.after(() => node.close());
    return node;
}

export async function freshCache(node, options, entity = newEntity()) {
    const cache = node.cache(entity, options);
    assert(await node.waitFresh({ timeout: patience }));
    return cache;
}

/** Runs a module in a process of its own, which must end well by itself. It gives the lines that were printed. */
export async function runScript(source, { flags = [], cwd = here, env } = {}) {
    const { stdout } = await run(process.execPath, [...flags, "--input-type=module", "--eval", source], {
        cwd, env: { ...process.env, NODE_TEST_CONTEXT: undefined, ...env }, timeout: patience, killSignal: "SIGKILL",
    });
    return stdout.split("\n").slice(0, -1);
}

/** The code of a page, and what the comments after its `console.log` calls say that it prints. */
export function examplesOf(page) {
    const code = Array.from(page.matchAll(/^```js\n(.*?)^```/gms), ([, block]) => block).join("\n");
    const printed = Array.from(code.matchAll(/console\.log\(.*\); +\/\/ (.*)/g), ([, line]) => line);
    assert(printed.length > 0);
    return { code, printed };
}
