import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Agent, type ClientRequest, type IncomingMessage, request } from "node:http";

const TIMEOUT_MS = 3000;
const LONGEST_ANSWER = 64 * 1024;
const URL_FORMS =
  /^(?:unix:(?<path>.+)|http:\/\/(?:(?<host>[\w.-]+)|\[(?<ipv6>[\dA-Fa-f:.]+)\]):(?<port>\d+)\/?)$/;

/** The sidecar refused a request. */
export class SidecarError extends Error {
  override readonly name = "SidecarError";

  constructor(
    readonly status: number,
    readonly detail: string,
  ) {
    super(`the sidecar answered ${status}: ${detail}`);
  }
}

export class Sidecar {
  readonly url: string;
  readonly #address: { socketPath: string } | { host: string | undefined; port: number };
  readonly #authFile: string | undefined;
  readonly #owner = `node-${randomBytes(8).toString("hex")}`;
  // It keeps a connection ready for a confirmation. Unlike the global agent, it knows no proxy.
  readonly #agent = new Agent({ keepAlive: true });

  constructor(url: string | undefined, authFile: string | undefined) {
    this.url = url || process.env.LEASEHOLD_URL || "http://127.0.0.1:4040";
    const { path, host, ipv6, port } = URL_FORMS.exec(this.url)?.groups ?? {};
    if (!path && !(Number(port) > 0 && Number(port) < 2 ** 16)) {
      throw new TypeError(
        `the sidecar's URL ${JSON.stringify(this.url)} must be http://HOST:PORT or unix:PATH`,
      );
    }
    this.#address = path ? { socketPath: path } : { host: host ?? ipv6, port: Number(port) };
    this.#authFile = authFile || process.env.LEASEHOLD_AUTH_FILE;
  }

  /** Prepares a request on a connection of its own, which has no timeout of any kind. */
  open(method: string, path: string, agent = new Agent()): ClientRequest {
    const headers: Record<string, string> = { "Leasehold-Owner": this.#owner };
    if (this.#authFile) {
      // Read each time, because the sidecar may not have made it yet. The work may have filled the
      // thread pool, so this doesn't use it.
      headers.Authorization = `Bearer ${readFileSync(this.#authFile, "utf8").trim()}`;
    }
    return request({ ...this.#address, method, path, headers, agent });
  }

  async call(method: string, path: string): Promise<void> {
    const call = this.open(method, path, this.#agent);
    const timer = setTimeout(() => call.destroy(), TIMEOUT_MS);
    try {
      await read(await send(call));
    } finally {
      clearTimeout(timer);
    }
  }

  closeConnections(): void {
    this.#agent.destroy();
  }
}

/** Resolves with an answer that is not a refusal, before its body has arrived. */
export async function send(call: ClientRequest): Promise<IncomingMessage> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    call.on("response", resolve).on("error", reject).end();
  });
  const status = response.statusCode ?? 0;
  if (status === 200 || status === 202) return response;
  throw new SidecarError(status, detailIn(await read(response)));
}

async function read(response: IncomingMessage): Promise<string> {
  let body = "";
  for await (const piece of response.setEncoding("utf8")) {
    body += piece as string;
    if (body.length > LONGEST_ANSWER) break;
  }
  return body;
}

function detailIn(problem: string): string {
  try {
    const { detail } = JSON.parse(problem) as { detail?: unknown };
    if (typeof detail === "string") return detail;
  } catch {
    // Some other server has answered.
  }
  return "is this the sidecar's address?";
}
