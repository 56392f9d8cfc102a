import { spawn } from "node:child_process";
import { Socket } from "node:net";
import { createInterface } from "node:readline";

import { WipecastError } from "./errors.js";
import { checkNumber, checkOptions, checkTexts } from "./input.js";

export interface BrokerOptions {
    /** In milliseconds; by default 1,000. A new broker settles no receipt during its first lease. */
    lease?: number | undefined;
    /** More flags for wipecast-broker. */
    args?: readonly string[] | undefined;
}

export interface TestBroker {
    /** For the `broker` option of a node. */
    readonly address: string;
    stop(): Promise<void>;
}

// The shell becomes the broker. Its child kills their process group when our end of stdin closes, however we ended.
const launch = 'exec 3<&0; { read -r _ <&3; kill -KILL 0; } 2>/dev/null & exec "$@" 3<&-';
const anyPort = "tcp://127.0.0.1:0";

/**
 * Starts a throw-away broker on free ports, with its log in memory: $WIPECAST_BROKER_PROGRAM, or else wipecast-broker
 * on PATH. It does not keep this process alive, and ends with it at the latest.
 */
export async function startBroker(options: BrokerOptions = {}): Promise<TestBroker> {
    checkOptions(options, ["lease", "args"]);
    const program = process.env.WIPECAST_BROKER_PROGRAM ?? "wipecast-broker";
    const flags = [
        "--store", "memory", "--listen", anyPort, "--events", anyPort, "--http", "off",
        "--lease", `${String(checkNumber("lease", options.lease ?? 1000))}ms`,
        ...checkTexts("args", options.args ?? []),
    ];
    // Such variables are meant for a real broker.
    const variables = Object.entries(process.env).filter(([name]) => !name.startsWith("WIPECAST_BROKER_"));
    const child = spawn("/bin/sh", ["-c", launch, "sh", program, ...flags], {
        env: Object.fromEntries(variables), detached: true, stdio: ["pipe", "ignore", "pipe"],
    });
    const ended = new Promise((resolve) => child.on("close", resolve));

    const said: string[] = [];
    const lines = createInterface({ input: child.stderr });
    const address = await new Promise<string | undefined>((resolve) => {
        lines.on("line", (line) => {
            said.push(line);
            const listening = /listening on (\S+),/.exec(line);
            if (listening) resolve(listening[1]);
        });
        child.on("error", (error) => said.push(error.message));
        void ended.then(() => { resolve(undefined); });
    });
    if (address === undefined) {
        throw new WipecastError("unavailable", `${program} did not start; put wipecast-broker on PATH, or name it in ` +
            `WIPECAST_BROKER_PROGRAM. It said: ${said.join("\n")}`);
    }
    lines.close();
    const handles = [child, ...[child.stdin, child.stderr.resume()].filter((pipe) => pipe instanceof Socket)];
    for (const handle of handles) handle.unref();

    return {
        address,
        async stop() {
            for (const handle of handles) handle.ref();
            child.stdin.destroy();
            await ended;
        },
    };
}
