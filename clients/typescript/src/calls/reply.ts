// What a call returns. A call may be made before the table says what its method returns, so this is both a promise and
// an async iterator, and the generated types show only one of the two.

import type { CallError } from "../errors.js";

type Outcome = { value: unknown } | { error: CallError };

export class Reply implements Promise<unknown>, AsyncIterable<unknown> {
  readonly [Symbol.toStringTag] = "Reply";
  /** The caller sets it while it can stop the call. */
  onAbandoned: (() => void) | undefined;
  #outcome: Outcome | undefined;
  /** It is made only when the game asks, so a reply that nobody awaits is never an unhandled rejection. */
  #promise: Promise<unknown> | undefined;
  #isObserved = false;
  #isStream = false;
  /** Each function decodes one item, and gives the server credit for it. */
  #items: (() => unknown)[] = [];
  #waiters: (() => void)[] = [];

  constructor(readonly reportUnobserved: (error: CallError) => void) {}

  becomeStream(): void {
    this.#isStream = true;
    this.#wake();
  }

  push(item: () => unknown): void {
    this.#items.push(item);
    this.#wake();
  }

  settle(outcome: Outcome): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    this.onAbandoned = undefined;
    this.#wake();
    if (!("error" in outcome) || outcome.error.reason.kind === "cancelled") return;
    // An `await` calls `then` only in a microtask of its own, so this one waits for that.
    void Promise.resolve()
      .then()
      .then(() => {
        if (!this.#isObserved) this.reportUnobserved(outcome.error);
      });
  }

  then<A = unknown, B = never>(
    fulfilled?: ((value: unknown) => A | PromiseLike<A>) | null,
    rejected?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#isObserved = true;
    return (this.#promise ??= this.#resultOrStream()).then(fulfilled, rejected);
  }

  catch<B = never>(rejected?: ((error: unknown) => B | PromiseLike<B>) | null): Promise<unknown> {
    return this.then(undefined, rejected);
  }

  finally(done?: (() => void) | null): Promise<unknown> {
    return this.then().finally(done);
  }

  [Symbol.asyncIterator](): AsyncIterator<unknown> {
    this.#isObserved = true;
    return {
      next: async () => {
        while (this.#items.length === 0 && !this.#outcome) await this.#change();
        const item = this.#items.shift();
        if (item) return { done: false, value: item() };
        await this.#result();
        return { done: true, value: undefined };
      },
      return: () => {
        this.#items = [];
        this.onAbandoned?.();
        return Promise.resolve({ done: true, value: undefined });
      },
    };
  }

  /** An async function awaits what it returns, so awaiting a stream must give the stream, and not wait for its end. */
  async #resultOrStream(): Promise<unknown> {
    while (!this.#isStream && !this.#outcome) await this.#change();
    if (this.#isStream) return { [Symbol.asyncIterator]: () => this[Symbol.asyncIterator]() };
    return this.#result();
  }

  async #result(): Promise<unknown> {
    while (!this.#outcome) await this.#change();
    if ("error" in this.#outcome) throw this.#outcome.error;
    return this.#outcome.value;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  #wake(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }
}
