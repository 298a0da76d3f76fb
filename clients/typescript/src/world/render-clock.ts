// One clock for the whole world, far enough behind the server's that the next update has arrived. Times are in
// milliseconds.

import type { ServerClock } from "../session/clock.js";

/** How much faster or slower than real time the render time may run while its delay adapts. */
const MAX_DRIFT = 0.1;
const MAX_DELAY = 2000;
/** A render time that is this much too late jumps forward, because drifting would take too long. */
const MAX_LAG = 1000;
/** The delay includes a second update interval, up to this long, so that the next update can replace a lost one. */
const MAX_LOSS_RESERVE = 250;
const FIRST_INTERVAL = 100;
const PEAK_WINDOW = 2000;

/** The largest value of the last one or two windows. It forgets only when new values come. */
class RecentMax {
  #current = 0;
  #previous = 0;
  #windowEnds = 0;

  get value(): number {
    return Math.max(this.#current, this.#previous);
  }

  add(value: number, now: number): void {
    if (now >= this.#windowEnds)
      [this.#previous, this.#current, this.#windowEnds] = [this.#current, 0, now + PEAK_WINDOW];
    this.#current = Math.max(this.#current, value);
  }
}

export class RenderClock {
  /** Once the game has interpolated a field, only such fields decide the delay. */
  isAnyDrawn = false;
  newestSent = -Infinity;
  #now: number;
  #time: number;
  #isHeld = false;
  #latency = 0;
  #jitter = 0;
  readonly #peakLatency = new RecentMax();
  readonly #interval = new RecentMax();

  constructor(readonly server: ServerClock) {
    this.#now = server.now;
    this.#time = this.#wanted;
  }

  /** It stands still until the running code ends, so that one frame draws every object at the same moment. */
  get time(): number {
    if (!this.#isHeld) {
      this.#isHeld = true;
      queueMicrotask(() => (this.#isHeld = false));
      const step = Math.max(0, this.server.now - this.#now);
      this.#now = this.server.now;
      const [slowest, fastest] = [this.#time + step * (1 - MAX_DRIFT), this.#time + step * (1 + MAX_DRIFT)];
      const wanted = this.#wanted;
      this.#time = wanted - this.#time - step < MAX_LAG ? Math.max(slowest, Math.min(wanted, fastest)) : wanted;
    }
    return this.#time;
  }

  /** Whatever the server sent before this time should have arrived, unless it was lost. */
  get arrivedUntil(): number {
    return this.#now - Math.max(this.#peakLatency.value, this.#latency + 3 * this.#jitter);
  }

  /** The update interval of the slowest value that moves. */
  get interval(): number {
    return this.#interval.value || FIRST_INTERVAL;
  }

  noteInterval(interval: number): void {
    this.#interval.add(interval, this.#now);
  }

  /** Measures the latency of an update that has just arrived. Each of the server's flushes counts once. */
  noteUpdate(sent: number): void {
    if (sent <= this.newestSent) return;
    const now = this.server.now;
    // The age is capped, so that a stall of the page itself hardly affects the average.
    const age = Math.max(0, Math.min(now - sent, this.#latency + 250));
    if (this.newestSent === -Infinity) this.#latency = age;
    this.newestSent = Math.min(sent, now + 1000);
    this.#jitter += (Math.abs(age - this.#latency) - this.#jitter) / 10;
    this.#latency += (age - this.#latency) / 10;
    this.#peakLatency.add(age, now);
  }

  get #wanted(): number {
    const { interval } = this;
    return Math.max(this.arrivedUntil - interval - Math.min(interval, MAX_LOSS_RESERVE), this.#now - MAX_DELAY);
  }
}
