/** A longer delay would make `setTimeout` fire at once. */
const MAX_DELAY = 2 ** 31 - 1;

/** A time-out that can be set again. */
export class Timer {
  #id: ReturnType<typeof setTimeout> | undefined;

  get isSet(): boolean {
    return this.#id !== undefined;
  }

  set(delay: number, run: () => void): void {
    this.clear();
    const fire = () => {
      this.#id = undefined;
      run();
    };
    this.#id = setTimeout(fire, Math.max(0, Math.min(delay, MAX_DELAY)));
  }

  clear(): void {
    clearTimeout(this.#id);
    this.#id = undefined;
  }
}
