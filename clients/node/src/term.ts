import { now } from "./clock.js";

/** The term has ended. Work that throws this has stopped, and has not failed. */
export class NotLeaderError extends Error {
  override readonly name = "NotLeaderError";

  constructor(readonly reason: string) {
    super(`the term has ended: ${reason}`);
  }
}

/** One unbroken period in which this pod leads. */
export interface Term {
  /** Above the token of every earlier term, but always 0 with --ha-mode disabled. */
  readonly token: bigint;
  /** Aborts when the term ends, with a NotLeaderError as its reason. */
  readonly signal: AbortSignal;
  /** Whether the work may act now. It reads the clock, so it is right even in a blocked loop. */
  readonly isActive: () => boolean;
  /** Throws NotLeaderError unless the term is active. */
  readonly check: () => void;
  /**
   * Checks the term, and keeps the Lease until `change` has settled. It is for a callback or a
   * promise that the work doesn't await.
   */
  readonly guard: <T>(change: () => T | PromiseLike<T>) => Promise<T>;
}

/** A term, with what only its campaign may see. */
export class RunningTerm implements Term {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  guards = 0;

  constructor(
    readonly token: bigint,
    public until: number,
    private readonly onUnguarded: () => void,
  ) {}

  readonly isActive = (): boolean => {
    if (!this.signal.aborted && now() >= this.until) this.end("renew_failed");
    return !this.signal.aborted;
  };

  readonly check = (): void => {
    if (!this.isActive()) throw this.signal.reason as NotLeaderError;
  };

  readonly guard = async <T>(change: () => T | PromiseLike<T>): Promise<T> => {
    this.check();
    this.guards++;
    try {
      return await change();
    } finally {
      if (--this.guards === 0 && this.signal.aborted) this.onUnguarded();
    }
  };

  get reason(): string | undefined {
    return (this.signal.reason as NotLeaderError | undefined)?.reason;
  }

  extend(until: number): void {
    if (this.isActive()) this.until = Math.max(this.until, until);
  }

  end(reason: string): void {
    this.#controller.abort(new NotLeaderError(reason));
  }

  /** Whether this error only repeats that a term has ended, as Node's own AbortError does. */
  explains(error: unknown): boolean {
    if (error instanceof AggregateError) {
      return error.errors.length > 0 && error.errors.every((inner) => this.explains(inner));
    }
    if (!(error instanceof Error)) return false;
    if (error instanceof NotLeaderError || error.cause instanceof NotLeaderError) return true;
    return this.signal.aborted && error.name === "AbortError";
  }
}
