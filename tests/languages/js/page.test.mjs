import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { startBroker } from "wipecast/testing";

import { examplesOf, runScript } from "./support.mjs";

// What the page takes for granted.
const application = `
    const rows = new Map([[1, { id: 1, name: "tea", cents: 350 }], [2, { id: 2, name: "milk", cents: 120 }]]);
    const db = {
        product: async (id) => rows.get(id),
        products: async (ids) => ids.flatMap((id) => rows.get(id) ?? []),
        setPrice: async (id, cents) => rows.set(id, { ...rows.get(id), cents }),
    };
    const router = { reload: async () => {}, reloadAll: async () => {} };`;

test("the code of docs/nodejs.md prints what the page says", async () => {
    const broker = await startBroker();
    const { code, printed } = examplesOf(readFileSync(`${process.env.SOURCE}/docs/nodejs.md`, "utf8"));
    assert.deepEqual(await runScript(application + code, { env: { BROKER: broker.address } }), printed);
});
