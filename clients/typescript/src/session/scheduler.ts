// Runs what has arrived at once and in order, but lets the page draw and take input between slices of heavy work.

import { MIB } from "../limits.js";
import { workDone } from "../work.js";

/** This takes some tens of milliseconds. */
const SLICE_WORK = 8 * MIB;

/** It returns true if it stopped because the slice was spent. It then runs first in the next slice. */
type Task = () => boolean;

export class Scheduler {
  readonly #tasks = new Set<Task>();
  #sliceEnd = workDone() + SLICE_WORK;
  #isPaused = false;

  get isSpent(): boolean {
    return workDone() >= this.#sliceEnd;
  }

  get waiting(): number {
    return this.#tasks.size;
  }

  /** A task that is waiting already keeps its place. */
  add(task: Task): void {
    this.#tasks.add(task);
    if (!this.#isPaused) this.#run();
  }

  #run(): void {
    for (const task of this.#tasks) {
      if (this.isSpent || task()) {
        this.#pause();
        return;
      }
      this.#tasks.delete(task);
    }
  }

  /** A hidden tab throttles timers, but not messages. */
  #pause(): void {
    this.#isPaused = true;
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      this.#isPaused = false;
      this.#sliceEnd = workDone() + SLICE_WORK;
      this.#run();
    };
    port2.postMessage(undefined);
  }
}
