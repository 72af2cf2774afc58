// The driver of the Node client. docs/client-protocol.md says what a driver does.

import assert from "node:assert";
import { once } from "node:events";
import { connect } from "node:net";

import { type NotLeaderError, run, type Term } from "../../../../clients/node/src/index.js";

async function work(term: Term): Promise<void> {
  const port = Number(process.env.DRIVER_PORT);
  const runner = connect({ host: "127.0.0.1", port, noDelay: true });
  const reportEnd = () => {
    assert(!term.isActive());
    const { reason } = term.signal.reason as NotLeaderError;
    runner.write(`stopping ${reason === "withdrawn" ? "" : reason}\n`);
  };
  runner.write(`start ${term.token.toString()}\n`);
  term.signal.addEventListener("abort", reportEnd);
  try {
    const [order] = (await once(runner.setEncoding("utf8"), "data")) as [string];
    if (order !== "finish\n") throw new Error("the work failed");
  } finally {
    term.signal.removeEventListener("abort", reportEnd);
    runner.destroy();
  }
  term.check(); // which run must not take for a failure
}

await run(work, {
  heartbeatMs: parseFloat(process.env.DRIVER_HEARTBEAT ?? "") * 1000,
  exitIfOverdue: !process.env.DRIVER_PATIENT,
});
