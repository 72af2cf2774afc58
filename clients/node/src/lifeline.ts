import type { ClientRequest, IncomingMessage } from "node:http";

import { now } from "./clock.js";
import { send, type Sidecar } from "./sidecar.js";

export interface Event {
  leader: boolean;
  draining: boolean;
  reason: string;
  token: bigint;
  /** Of the grant or, in a drain, of the time for which the Lease is held. Otherwise 0. */
  end: number;
  /** Of the longest grant so far on this stream. */
  length: number;
}

interface Status {
  leader: boolean;
  state: string;
  reason: string;
  tokenText: string;
  validForMs: number;
  heldForMs: number;
  waitedMs: number;
}

function parse(data: string, sent: number, longest: number): Event {
  const status = JSON.parse(data) as Status;
  const left = Math.max(status.validForMs, status.heldForMs);
  return {
    leader: status.leader,
    draining: status.state === "draining",
    reason: status.reason,
    token: BigInt(status.tokenText),
    end: left ? sent + status.waitedMs + left : 0,
    length: Math.max(longest, left),
  };
}

/**
 * One attachment to the sidecar, which takes its close as proof that the work has ended. So nothing
 * but `close` and the death of the process closes it: no error, and no timeout.
 */
export class Lifeline {
  attached = false;
  #isOver = false;
  #request: ClientRequest | undefined;
  #timer: NodeJS.Timeout; // until it attaches, and then for the heartbeats

  constructor(
    private readonly sidecar: Sidecar,
    private readonly heartbeatMs: number,
    delayMs: number,
    private readonly report: (news: Event | Error) => void,
  ) {
    this.#timer = setTimeout(() => {
      this.#attach().catch(this.#fail);
    }, delayMs);
  }

  close(): void {
    this.#fallSilent();
    this.#request?.destroy();
  }

  #fallSilent(): void {
    this.#isOver = true;
    this.attached = false;
    clearTimeout(this.#timer);
  }

  readonly #fail = (error: unknown): void => {
    if (this.#isOver) return;
    this.#fallSilent();
    this.report(error as Error);
  };

  async #attach(): Promise<void> {
    const query = `attach=true&lifeline=true&heartbeat=${this.heartbeatMs}ms`;
    const sent = now();
    this.#request = this.sidecar.open("POST", `/start?${query}`);
    const stream = await send(this.#request);
    this.#listen(stream, sent);
    if (this.#isOver) return;
    this.attached = true;
    // The stream shows what comes of a failure.
    const beat = () => void this.sidecar.call("GET", "/leader").catch(() => undefined);
    this.#timer = setInterval(beat, this.heartbeatMs / 2);
    beat();
  }

  // Not with `for await`, which closes the connection when its body throws.
  #listen(stream: IncomingMessage, sent: number): void {
    let unfinished = "";
    let longest = 0;
    stream.setEncoding("utf8").on("data", (piece: string) => {
      const lines = (unfinished + piece).split("\n");
      unfinished = lines.pop() ?? "";
      try {
        for (const line of lines) {
          if (this.#isOver || !line.startsWith("data:")) continue;
          const event = parse(line.slice("data:".length), sent, longest);
          longest = event.length;
          this.report(event);
        }
      } catch (error) {
        this.#fail(error);
      }
    });
    stream.on("error", this.#fail).on("end", () => {
      this.#fail(new Error("the sidecar ended the stream"));
    });
  }
}
