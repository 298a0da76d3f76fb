// The game's callbacks. No exception in one of them gets past this file.

import { noteWork } from "./work.js";

type Callback = (...args: never[]) => unknown;

/** A server can cause any number of faults, and the console keeps what it is given. */
const MAX_LOGGED_FAULTS = 100;
/** An error records its stack. */
const FAULT_WORK = 4096;

export class Listeners {
  readonly #byTopic = new Map<string, readonly Callback[]>();
  #loggedFaults = 0;

  add(topic: string, listener: Callback): () => void {
    // The wrapper tells two subscriptions of one function apart.
    const entry: Callback = (...args) => listener(...args);
    this.#byTopic.set(topic, [...this.#of(topic), entry]);
    return () => {
      const others = this.#of(topic).filter((other) => other !== entry);
      this.#byTopic.set(topic, others);
    };
  }

  has(topic: string): boolean {
    return this.#of(topic).length > 0;
  }

  emit(topic: string, ...args: unknown[]): void {
    const fail = (error: unknown) => {
      if (topic === "fault") this.#log(error);
      else this.fault(error);
    };
    for (const listener of this.#of(topic)) {
      // An earlier listener may have removed this one.
      if (!this.#of(topic).includes(listener)) continue;
      try {
        const result = listener(...(args as never[]));
        if (result instanceof Promise) result.catch(fail);
      } catch (error) {
        fail(error);
      }
    }
  }

  fault(error: unknown): void {
    noteWork(FAULT_WORK);
    if (!this.has("fault")) this.#log(error);
    else this.emit("fault", error instanceof Error ? error : new Error("a callback threw", { cause: error }));
  }

  #log(error: unknown): void {
    if (this.#loggedFaults++ < MAX_LOGGED_FAULTS) console.error("farcall:", error);
  }

  #of(topic: string): readonly Callback[] {
    return this.#byTopic.get(topic) ?? [];
  }
}

/** Names a topic. The length keeps two pairs of names from making the same text. */
export function topic(kind: string, type: string, member = ""): string {
  return `${kind} ${type.length} ${type}${member}`;
}
