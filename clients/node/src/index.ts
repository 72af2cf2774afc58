/** Runs a function only while its pod holds a Kubernetes Lease, through the leasehold sidecar. */

import { Campaign } from "./campaign.js";
import { Sidecar } from "./sidecar.js";
import type { Term } from "./term.js";
import { Watchdog } from "./watchdog.js";

export { SidecarError } from "./sidecar.js";
export { NotLeaderError, type Term } from "./term.js";

export interface Options {
  /** Ends the term, and has `run` resolve once the work has. By default SIGTERM and SIGINT do. */
  signal?: AbortSignal | undefined;
  /** http://HOST:PORT or unix:PATH. The default is $LEASEHOLD_URL, else http://127.0.0.1:4040. */
  url?: string | undefined;
  /** The file with the sidecar's secret. The default is $LEASEHOLD_AUTH_FILE. */
  authFile?: string | undefined;
  /** How long the process may be frozen before the sidecar ends the term. The default is 15 s. */
  heartbeatMs?: number | undefined;
  /** How long the work may take to stop. The default is 30 s, and Infinity means no limit. */
  stopTimeoutMs?: number | undefined;
  /**
   * Whether the process exits if the work still runs at the stop timeout, or when another pod could
   * soon lead. The default is true.
   */
  exitIfOverdue?: boolean | undefined;
  /** Is told when the sidecar can't be reached, and before an exit. The default is console.warn. */
  warn?: ((message: string) => void) | undefined;
}

const DAY_MS = 86_400_000;

/**
 * Calls `work` once for each term, one call at a time, until the app shuts down.
 *
 * Its promise must settle soon after `term.signal` aborts, and only when all that it started has
 * stopped. If it rejects for any other cause than that abort, the pod withdraws and `run` rejects.
 */
export async function run(
  work: (term: Term) => PromiseLike<unknown>,
  options: Options = {},
): Promise<void> {
  const { heartbeatMs = 15_000, stopTimeoutMs = 30_000, exitIfOverdue = true } = options;
  if (typeof work !== "function") throw new TypeError("run needs a function");
  if (!(Number.isInteger(heartbeatMs) && heartbeatMs >= 100 && heartbeatMs <= DAY_MS)) {
    throw new RangeError(
      `heartbeatMs is ${heartbeatMs}, and must be an integer from 100 to ${DAY_MS}`,
    );
  }
  if (!(typeof stopTimeoutMs === "number" && stopTimeoutMs > 0)) {
    throw new RangeError(`stopTimeoutMs is ${stopTimeoutMs}, and must be a number above 0`);
  }
  const sidecar = new Sidecar(options.url, options.authFile);
  if (options.signal?.aborted) return;

  const watchdog = exitIfOverdue ? new Watchdog() : undefined;
  const warn = options.warn ?? console.warn;
  const campaign = new Campaign(sidecar, work, { heartbeatMs, stopTimeoutMs, watchdog, warn });
  const stopListening = onShutdown(options.signal, () => {
    campaign.stop();
  });
  try {
    await watchdog?.started;
    await campaign.run();
  } finally {
    stopListening();
    await watchdog?.close();
  }
}

function onShutdown(signal: AbortSignal | undefined, stop: () => void): () => void {
  if (signal) {
    signal.addEventListener("abort", stop);
    return () => {
      signal.removeEventListener("abort", stop);
    };
  }
  // A second Ctrl-C ends the process as usual.
  process.on("SIGTERM", stop).once("SIGINT", stop);
  return () => process.off("SIGTERM", stop).off("SIGINT", stop);
}
