// A worker of processes.test.mjs, which serves one price over HTTP. Arguments: BROKER ENTITY FILE
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { Broadcaster } from "wipecast";

const [broker, entity, database] = process.argv.slice(2);
const node = new Broadcaster({ broker, onDiagnostic() {} });
const prices = node.cache(entity);
await node.waitFresh();

const query = () => Number(readFileSync(database, "utf8"));

async function read() {
    let cached = true;
    const cents = await prices.get("tea", () => {
        cached = false;
        return query();
    });
    return { cents, cached, pid: process.pid };
}

function blockUntilPriceIsNegative() {
    process.send("blocking");
    const unchanging = new Int32Array(new SharedArrayBuffer(4));
    while (query() >= 0) Atomics.wait(unchanging, 0, 0, 10);
}

// After a block, the read begins before the loop has turned, so nothing in JavaScript has heard of the writes.
process.on("message", async (order) => {
    if (order === "block") blockUntilPriceIsNegative();
    process.send(await read());
});

createServer(async (_, response) => response.end(JSON.stringify(await read()))).listen(0, "127.0.0.1");
