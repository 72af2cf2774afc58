import { now } from "./clock.js";
import { type Event, Lifeline } from "./lifeline.js";
import { type Sidecar, SidecarError } from "./sidecar.js";
import { RunningTerm, type Term } from "./term.js";
import type { Watchdog } from "./watchdog.js";

const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 500;
const PATIENCE_MS = 1000; // for the stream to show that a grant has run out
const LONGEST_SLEEP_MS = 1000; // in a term, because timers stand still in a suspended machine
// How much of a grant's length is left when the work is told to stop, when the process exits
// because it hasn't, and when the watchdog steps in because not even that has happened.
const NOTICE = 1 / 8;
const EXIT = 1 / 64;
const WATCHDOG = 1 / 128;

export interface Settings {
  heartbeatMs: number;
  stopTimeoutMs: number;
  /** Without one, overdue work is waited for. */
  watchdog: Watchdog | undefined;
  warn: (message: string) => void;
}

/** A term, from its start until nothing of it runs. */
interface Lead {
  term: RunningTerm;
  lifeline: Lifeline | undefined;
  /** Of its longest grant. */
  length: number;
  /** No other pod can lead before this. */
  safeUntil: number;
  stopBy?: number;
  hasReturned: boolean;
}

/** The stop timeout is given in full, and the margins come after it. */
function deadline({ safeUntil, stopBy = Infinity, length }: Lead, share: number): number {
  return Math.min(safeUntil, stopBy + length * EXIT) - length * share;
}

/** The client protocol. Its one rule: confirm a stop, or close a lifeline, only while no term runs. */
export class Campaign {
  #isStopping = false;
  #failure: { error: unknown } | undefined;
  #lead: Lead | undefined;
  #hasChanged = false;
  #endSleep: (() => void) | undefined;

  #lifeline: Lifeline | undefined;
  #broken: Lifeline[] = []; // kept open for the term that they covered
  #event: Event | undefined; // the latest, until we have acted on it
  #told = 0n; // the last token on the stream
  #spent = 0n; // the last token that was run or confirmed
  #lapsedUntil: number | undefined; // how long to wait after our timer ended a term
  #retryDelayMs = 0;
  #complaint = "";

  constructor(
    private readonly sidecar: Sidecar,
    private readonly work: (term: Term) => PromiseLike<unknown>,
    private readonly settings: Settings,
  ) {}

  stop(): void {
    this.#isStopping = true;
    this.#endTerm("withdrawn");
    this.#wake();
  }

  async run(): Promise<void> {
    this.#attach();
    while (this.#lead || !this.#isStopping) await this.#step();
    await this.#withdraw();
    if (this.#failure) throw this.#failure.error;
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.stop();
  }

  readonly #wake = (): void => {
    this.#hasChanged = true;
    this.#endSleep?.();
  };

  async #step(): Promise<void> {
    this.#hasChanged = false;
    if (this.#lead) this.#supervise(this.#lead);
    if (!this.#lead) {
      if (this.#isStopping) return;
      for (const lifeline of this.#broken.splice(0)) lifeline.close();
      await this.#act();
    }
    await this.#sleepUntil(this.#nextDeadline());
  }

  #nextDeadline(): number {
    const lead = this.#lead;
    if (!lead) return (this.#event && this.#lapsedUntil) ?? Infinity;
    const exitAt = this.settings.watchdog ? deadline(lead, EXIT) : Infinity;
    return Math.min(lead.term.signal.aborted ? exitAt : lead.term.until, now() + LONGEST_SLEEP_MS);
  }

  async #sleepUntil(time: number): Promise<void> {
    if (this.#hasChanged) return;
    const timer = time < Infinity ? setTimeout(this.#wake, Math.max(time - now(), 1)) : undefined;
    await new Promise<void>((resolve) => (this.#endSleep = resolve));
    clearTimeout(timer);
  }

  #warn(message: string): void {
    try {
      this.settings.warn(`leasehold: ${message}`);
    } catch (error) {
      this.#fail(error);
    }
  }

  // While no term runs.

  async #act(): Promise<void> {
    const event = this.#event;
    this.#event = undefined;
    if (!event) return;
    // With --ha-mode disabled, every term has token 0.
    const isNew = event.leader && (event.token !== this.#spent || event.token === 0n);
    const isUsable = now() < event.end - event.length * NOTICE;
    if (isNew && isUsable) {
      this.#begin(event);
    } else if (isNew) {
      // Each grant on a stream is short by the time that its request took to be read.
      this.#attachAnew();
    } else if (event.leader && this.#lapsedUntil) {
      // Our timer runs ahead of the sidecar's. Let that record the true reason, if it will.
      if (isUsable || now() >= this.#lapsedUntil) this.#attachAnew();
      else this.#event = event;
    } else if (event.leader || event.draining) {
      await this.#confirm();
    }
  }

  #begin(event: Event): void {
    const { token, end, length } = event;
    const term = new RunningTerm(token, end - length * NOTICE, this.#wake);
    const lead = { term, lifeline: this.#lifeline, length, safeUntil: end, hasReturned: false };
    term.signal.addEventListener("abort", () => {
      this.#startStopTimeout(lead);
    });
    this.#lead = lead;
    this.#spent = token;
    this.#lapsedUntil = undefined;
    this.#event = token ? event : undefined;
    this.settings.watchdog?.set(deadline(lead, WATCHDOG)); // first: the work may never yield
    void this.#runWork(lead);
  }

  async #runWork(lead: Lead): Promise<void> {
    const { work } = this;
    try {
      await work(lead.term);
    } catch (error) {
      if (!lead.term.explains(error)) this.#fail(error);
    }
    lead.hasReturned = true;
    this.#endTerm("returned");
    this.#wake();
  }

  async #confirm(): Promise<void> {
    const lifeline = this.#lifeline;
    this.#spent = this.#told;
    try {
      await this.sidecar.call("POST", `/stop?token=${this.#told}&rejoin=true`);
    } catch (error) {
      const isStale = error instanceof SidecarError && error.status === 409;
      if (!isStale && lifeline === this.#lifeline) this.#attachAnew();
    }
  }

  async #withdraw(): Promise<void> {
    try {
      if (this.#lifeline?.attached) {
        await this.sidecar.call("POST", `/stop?token=${this.#told}&rejoin=false`);
      }
    } catch {
      // Closing the lifeline confirms too.
    }
    for (const lifeline of [...this.#broken, this.#lifeline]) lifeline?.close();
    this.sidecar.closeConnections();
  }

  #attachAnew(): void {
    this.#lifeline?.close();
    this.#attach();
  }

  // While a term runs.

  #endTerm(reason: string): void {
    if (this.#lead?.term.isActive()) this.#lead.term.end(reason);
  }

  /** Runs before the work's own listeners, which may never return. */
  #startStopTimeout(lead: Lead): void {
    lead.stopBy = now() + this.settings.stopTimeoutMs;
    this.settings.watchdog?.set(deadline(lead, WATCHDOG));
    this.#wake();
  }

  #supervise(lead: Lead): void {
    const { term } = lead;
    const { watchdog } = this.settings;
    term.isActive(); // which ends it if its time is up
    if (lead.hasReturned && term.guards === 0) {
      this.#lead = undefined;
      watchdog?.clear();
      if (term.reason === "renew_failed") {
        this.#lapsedUntil = now() + lead.length * NOTICE + PATIENCE_MS;
      }
    } else if (watchdog) {
      watchdog.set(deadline(lead, WATCHDOG));
      if (now() >= deadline(lead, EXIT)) {
        this.#warn(`exiting, because the term has ended (${term.reason}) and its work has not`);
        process.exit(1);
      }
    }
  }

  // What the lifeline reports.

  #attach(): void {
    const delayMs = this.#retryDelayMs;
    this.#lifeline = new Lifeline(this.sidecar, this.settings.heartbeatMs, delayMs, (news) => {
      if ("token" in news) this.#observe(news);
      else this.#loseLifeline(news);
      this.#wake();
    });
    this.#retryDelayMs = Math.min(Math.max(2 * delayMs, FIRST_RETRY_MS), LAST_RETRY_MS);
    this.#event = this.#lapsedUntil = undefined;
  }

  #observe(event: Event): void {
    this.#event = event;
    this.#retryDelayMs = FIRST_RETRY_MS;
    this.#complaint = "";
    if (event.leader) this.#told = event.token;
    const lead = this.#lead;
    if (!lead || lead.lifeline !== this.#lifeline) return;
    if (this.#told === lead.term.token) {
      lead.length = event.length;
      lead.safeUntil = Math.max(lead.safeUntil, event.end);
    }
    if (event.leader && event.token === lead.term.token) {
      lead.term.extend(lead.safeUntil - lead.length * NOTICE);
    } else {
      this.#endTerm(event.reason || "lease_lost");
    }
  }

  /** Attaches again without waiting for the work, so that a new sidecar waits for it too. */
  #loseLifeline(error: Error): void {
    this.#endTerm("sidecar_lost");
    if (error instanceof SidecarError && error.status < 500 && ![408, 409].includes(error.status)) {
      this.#fail(error);
    } else if (this.#lead || !this.#isStopping) {
      // An error for a name with several addresses has only a code.
      const complaint = error.message || String((error as NodeJS.ErrnoException).code);
      if (complaint !== this.#complaint) {
        this.#complaint = complaint;
        this.#warn(`not attached to ${this.sidecar.url}; trying again: ${complaint}`);
      }
      if (this.#lifeline) this.#broken.push(this.#lifeline);
      this.#attach();
    }
  }
}
