// Pings, and the estimate of the server's clock that they give. Times are in milliseconds.

const SAMPLES = 8;
const FIRST_INTERVAL = 100;
const LATER_INTERVAL = 2000;

export class ServerClock {
  roundTrip = 0;
  nextPing = 0;
  #offset: number;
  #samples: { roundTrip: number; offset: number }[] = [];
  #pings = 0;

  constructor(serverTime: number) {
    this.#offset = serverTime - performance.now();
  }

  get now(): number {
    return Math.max(0, performance.now() + this.#offset);
  }

  /** Returns the `SENT` of a ping, if one is due. */
  takePing(): number | undefined {
    const now = performance.now();
    if (now < this.nextPing) return undefined;
    this.nextPing = now + (++this.#pings < SAMPLES ? FIRST_INTERVAL : LATER_INTERVAL);
    return Math.floor(now * 1000);
  }

  /** The arguments are in microseconds, as on the wire. */
  handlePong(sent: number, held: number, serverTime: number): void {
    const now = performance.now();
    const roundTrip = Math.max(0, now - (sent + held) / 1000);
    this.roundTrip += (roundTrip - this.roundTrip) / Math.min(this.#samples.length + 1, 4);
    this.#samples = [
      ...this.#samples.slice(1 - SAMPLES),
      { roundTrip, offset: serverTime / 1000 + roundTrip / 2 - now },
    ];
    // The quickest answer was delayed least, so it tells the time best.
    this.#offset = this.#samples.reduce((best, other) => (other.roundTrip < best.roundTrip ? other : best)).offset;
  }
}
