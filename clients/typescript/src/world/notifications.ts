// Holds back the game's callbacks until the frames that belong together have all been applied.

/** A batch can hold any number of frames, so a queue of this length is delivered early. */
const MAX_QUEUED = 65_536;

/** Frames of one group that follow each other are applied before any of their callbacks runs. */
type Group = "appear" | "gone";

export class Notifications {
  readonly #queue: (() => void)[] = [];
  #group: Group | undefined;

  add(notify: () => void): void {
    this.#queue.push(notify);
  }

  /** Call it before a frame is applied. An `Effect` joins whichever group is open. */
  enter(group: Group | "effect" | undefined): void {
    const isJoining = group === "effect" || (group !== undefined && group === this.#group);
    if (!isJoining || this.#queue.length >= MAX_QUEUED) this.deliver();
    if (group !== "effect") this.#group = group;
  }

  deliver(): void {
    this.#group = undefined;
    for (const notify of this.#queue.splice(0)) notify();
  }
}
