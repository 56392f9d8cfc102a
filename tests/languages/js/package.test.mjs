import assert from "node:assert/strict";
import { lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";

import { startBroker } from "wipecast/testing";

import { examplesOf, here, run, runScript } from "./support.mjs";

const cwd = mkdtempSync(`${tmpdir()}/wipecast-`);
after(() => rmSync(cwd, { recursive: true }));
writeFileSync(`${cwd}/package.json`, "{}");
await run("npm", ["install", "--offline", "--no-audit", "--cache", `${cwd}/cache`, process.env.TARBALL], { cwd });
const installed = `${cwd}/node_modules/wipecast`;

test("the tarball holds the built package, and has nothing to run or fetch", () => {
    assert(!lstatSync(installed).isSymbolicLink());
    assert.deepEqual(readdirSync(installed).sort(), ["LICENSE", "README.md", "lib", "package.json", "wipecast.node"]);
    const { scripts, dependencies } = JSON.parse(readFileSync(`${installed}/package.json`));
    assert.deepEqual([scripts, dependencies], [undefined, undefined]);
});

test("its README's example runs, as a module and as CommonJS", async () => {
    const env = { BROKER: (await startBroker()).address };
    const { code, printed } = examplesOf(readFileSync(`${installed}/README.md`, "utf8"));
    assert.deepEqual(await runScript(code, { cwd, env }), printed);
    const required = code.replace(/import (.*) from (.*);/, "const $1 = require($2);");
    writeFileSync(`${cwd}/main.cjs`, `(async () => { ${required} })()`);
    assert.deepEqual(await runScript('import "./main.cjs"', { cwd, env }), printed);
});

test("its types hold in both kinds of module", async () => {
    const code = `
        import { Broadcaster, type Cache, type Receipt } from "wipecast";
        import { startBroker } from "wipecast/testing";
        export async function main(): Promise<[number, number | undefined, (number | undefined)[], Receipt]> {
            const node = new Broadcaster({ broker: (await startBroker()).address });
            const prices: Cache<number> = node.cache<number>("product", { maxEntries: 100_000 });
            // @ts-expect-error The value is of another type.
            await prices.get("tea", () => "dear");
            // @ts-expect-error A loader that may find nothing gives undefined.
            const sure: number = await prices.get("tea", (): number | undefined => undefined);
            // @ts-expect-error One key is no list of keys.
            await prices.getMany("tea", () => []);
            const promised: Promise<Receipt> = prices.invalidate("tea");
            return [
                await prices.get(7, async (id) => id + sure),
                prices.peek(7n),
                await prices.getMany([1, 2], async (ids) => ids.map((id) => [id, id * 2])),
                await promised,
            ];
        }`;
    for (const name of ["typed.mts", "typed.cts"]) writeFileSync(`${cwd}/${name}`, code);
    const tsc = `${here}../node_modules/typescript/bin/tsc`;
    const flags = ["--strict", "--noEmit", "--module", "node16", "--target", "es2022"];
    await run(process.execPath, [tsc, ...flags, "typed.mts", "typed.cts"], { cwd })
        .catch(({ stdout }) => assert.fail(stdout));
});
