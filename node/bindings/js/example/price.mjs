// Prints the price of each product whose id it reads from stdin. Arguments: BROKER DATABASE_URL
import { createInterface } from "node:readline";

import pg from "pg";
import { Broadcaster } from "wipecast";

const [broker, connectionString] = process.argv.slice(2);
if (!connectionString) {
    console.error("usage: price_js BROKER DATABASE_URL");
    process.exit(2);
}

const database = new pg.Pool({ connectionString });
const node = new Broadcaster({ broker, name: "shop-js" });
const prices = node.cache("product", { maxEntries: 100_000 });
await node.waitFresh({ timeout: 5000 });

for await (const id of createInterface({ input: process.stdin })) {
    let source = "cached";
    const cents = await prices.get(id, async () => {
        source = "loaded";
        const { rows } = await database.query("SELECT cents FROM products WHERE id = $1", [id]);
        return rows[0]?.cents ?? null;
    });
    console.log(cents === null ? `${id} is not sold (${source})` : `${id} costs ${cents} (${source})`);
}

await node.close();
await database.end();
