// One of the game's calls, from when it is made until it ends.

import { CallError } from "../errors.js";
import type { Listeners } from "../listeners.js";
import { Timer } from "../timer.js";
import type { CallOptions, Reason } from "../types.js";
import { Reply } from "./reply.js";

export class Call {
  readonly reply: Reply;
  wasSent = false;
  hasEnded = false;
  /** Whoever holds the call sets this, to let go of it. `isEarly` means that the server may still be working on it. */
  onEnd: ((isEarly: boolean) => void) | undefined;
  readonly #timer = new Timer();
  readonly #abort = () => this.fail({ kind: "cancelled" }, true);

  constructor(
    /** An object's id, or a singleton's name. */
    readonly target: bigint | string,
    /** The method's name. It gets its type's name in front once that is known. */
    public name: string,
    public args: unknown[],
    readonly options: CallOptions & { type?: string },
    listeners: Listeners,
  ) {
    this.reply = new Reply((error) => listeners.fault(error));
    this.reply.onAbandoned = () => this.succeed(undefined, true);
    if (options.signal?.aborted) this.#abort();
    else options.signal?.addEventListener("abort", this.#abort);
  }

  /** Starts the deadline, unless it has been started. While `mayWait` holds, only the game's own deadline counts. */
  limitTime(timeout: number, mayWait?: () => boolean): void {
    if (this.#timer.isSet) return;
    this.#timer.set(this.options.timeout ?? timeout, () => {
      if (this.options.timeout === undefined && mayWait?.()) this.limitTime(timeout, mayWait);
      else this.fail({ kind: "timed_out" }, true);
    });
  }

  /** A stream has no deadline, unless the game gave it one. */
  startStream(): void {
    this.reply.becomeStream();
    if (this.options.timeout === undefined) this.#timer.clear();
    else this.limitTime(this.options.timeout);
  }

  succeed(value: unknown, isEarly = false): void {
    if (this.#end(isEarly)) this.reply.settle({ value });
  }

  fail(reason: Reason, isEarly = false): void {
    if (this.#end(isEarly)) this.reply.settle({ error: new CallError(this.name, reason, this.wasSent) });
  }

  #end(isEarly: boolean): boolean {
    if (this.hasEnded) return false;
    this.hasEnded = true;
    this.#timer.clear();
    this.options.signal?.removeEventListener("abort", this.#abort);
    this.onEnd?.(isEarly);
    return true;
  }
}
