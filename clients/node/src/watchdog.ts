import { once } from "node:events";
import { Worker } from "node:worker_threads";

// As text, so that a bundler needn't know of it. Its clock is that of clock.ts.
const SOURCE = `
const { uptime } = require("node:os");
const { workerData: shared, parentPort } = require("node:worker_threads");
parentPort.postMessage("watching");
for (;;) {
  const deadline = Atomics.load(shared, 0);
  const left = deadline ? Number(deadline) - uptime() * 1000 : Infinity;
  if (left <= 0) break;
  // A wait stands still while the machine is suspended, so it is kept short.
  Atomics.wait(shared, 0, deadline, deadline ? Math.min(left, 1000) : Infinity);
}
try {
  require("node:fs").writeSync(2, "leasehold: killing the process, because its event loop is " +
    "blocked and its term has ended\\n");
} catch {}
process.kill(process.pid, "SIGKILL");
// A container's first process is immune to that. A crash is the only other way out of a worker.
require("node:v8").setFlagsFromString("--allow-natives-syntax");
require("node:vm").runInThisContext('%AbortJS("leasehold")');
`;

/** A thread that ends the process at a deadline, even if the event loop is blocked. */
export class Watchdog {
  readonly #deadline = new BigInt64Array(new SharedArrayBuffer(8)); // 0 for none
  // Without the app's flags and variables, which could have it load the app's own modules.
  readonly #worker = new Worker(SOURCE, {
    eval: true,
    workerData: this.#deadline,
    execArgv: [],
    env: {},
  });
  readonly started = once(this.#worker, "message");

  set(deadline: number): void {
    const before = Atomics.exchange(this.#deadline, 0, BigInt(Math.floor(deadline)));
    // It finds a later deadline by itself, when it wakes for the earlier one.
    if (before === 0n || deadline < before) Atomics.notify(this.#deadline, 0);
  }

  clear(): void {
    Atomics.store(this.#deadline, 0, 0n);
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }
}
