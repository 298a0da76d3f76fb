// The recent values of one `latest` field, and how the field moved between them. Times are in milliseconds.

import type { Decoded } from "../values/decode.js";
import { areEqual, isNewer } from "../wire/bytes.js";
import { roundsTo } from "../wire/quantized.js";
import type { Memory } from "./memory.js";
import type { RenderClock } from "./render-clock.js";

const MAX_SAMPLE_BYTES = 512;
const MIN_SAMPLES = 8;
const MAX_SAMPLES = 512;
const SAMPLE_BYTES = 256;
/** The server repeats a value on the main log when it has not changed for this long. */
const RESEND_DELAY = 125;
/** A resend waits for the server's next flush, which may take this long. */
const MIN_FLUSH_WAIT = 75;
/** A value that changes less often than this makes single steps. */
const MAX_INTERVAL = 650;
/** A gap of more than this many update intervals means that the value rested, or that an update was lost. */
const LONG_GAP = 1.75;
const MAX_EXTRAPOLATION = 250;
const MAX_SILENCE = 5000;

/**
 * How a value came. With `datagram` and `reliable`, the field has just changed, and only a datagram promises another
 * update. With `resend` and `snapshot`, the field has had the value for a while.
 */
export type Arrival = "datagram" | "reliable" | "resend" | "snapshot";

export interface Update {
  arrival: Arrival;
  stamp: bigint;
  time: number;
  teleports: number;
  isQuantized?: boolean;
}

interface Sample extends Decoded {
  bytes: Uint8Array;
  time: number;
  /** When the field began to move from the sample before towards this one. */
  start: number;
  teleports: number;
  isTimed: boolean;
  /** Whether the field is known to have kept this value until its next sample. */
  isSettled: boolean;
}

const sizeOf = (sample: Sample) => SAMPLE_BYTES + sample.bytes.length + sample.size;

export class Track {
  #stamp: bigint | undefined;
  /** Oldest first. */
  readonly #samples: Sample[] = [];
  /** The last few times between two changes, since the field last stood still. */
  #gaps: number[] = [];
  #steps = 0;
  #isDrawn = false;

  constructor(
    readonly clock: RenderClock,
    readonly memory: Memory,
    readonly precision: number | undefined,
  ) {}

  /** Stores an update. Returns whether it is the field's newest. */
  record(update: Update, bytes: Uint8Array, decoded: Decoded): boolean {
    const isNewest = this.#stamp === undefined || !isNewer(this.#stamp, update.stamp);
    if (isNewest) this.#stamp = update.stamp;
    if (bytes.length <= MAX_SAMPLE_BYTES) {
      const { arrival, time, teleports } = update;
      const isTimed = arrival === "datagram" || arrival === "reliable";
      const sample = { ...decoded, bytes, time, start: time, teleports, isTimed, isSettled: arrival !== "datagram" };
      this.#insert(sample, arrival, isNewest);
      this.#trim();
    } else if (isNewest) {
      this.release();
    }
    return isNewest;
  }

  release(): void {
    this.#remove(0, this.#samples.length);
  }

  /** Returns the two values around the render time, and the factor between them. */
  draw(): { from: unknown; to: unknown; t: number } | undefined {
    this.#isDrawn = this.clock.isAnyDrawn = true;
    const { time } = this.clock;
    const next = Math.min(this.#firstAfter(time), this.#samples.length - 1);
    const [from, to] = [this.#samples[Math.max(next - 1, 0)], this.#samples[next]];
    if (!from || !to) return undefined;
    const start = Math.max(to.start, from.time);
    const isJump = start >= to.time || from.teleports !== to.teleports;
    const drawn = Math.min(time, to.time + (time > to.time ? this.#maxExtrapolation(to) : 0));
    const t = isJump ? Number(time >= to.time) : Math.max(0, (drawn - start) / (to.time - start));
    return { from: from.value, to: to.value, t };
  }

  #insert(sample: Sample, arrival: Arrival, isNewest: boolean): void {
    let index = isNewest ? this.#samples.length : this.#firstAfter(sample.time);
    const before = this.#samples[index - 1];
    if (before && this.#absorb(before, sample, arrival)) return;
    if (sample.isTimed) this.clock.noteUpdate(sample.time);
    if (!isNewest && (!before || index === this.#samples.length || sample.time <= before.time)) return;
    if (before && arrival === "resend" && sample.time - RESEND_DELAY > before.time) {
      // The datagram with this value was lost, and it was sent this much earlier.
      sample.start = sample.time -= RESEND_DELAY;
    } else if (before && sample.time <= before.time) {
      sample.start = sample.time = before.time;
      this.#remove(--index, 1);
    }
    const isStep = isNewest && this.#measureGap(sample);
    this.#samples.splice(index, 0, sample);
    this.memory.add(sizeOf(sample));
    this.#planStart(index);
    // The first step after a rest was planned before this update told how fast the steps come.
    if (isStep && (this.#samples[index - 1]?.start ?? 0) > this.clock.time) this.#planStart(index - 1);
    const interval = this.#steadyInterval;
    if (isStep && interval && (this.#isDrawn || !this.clock.isAnyDrawn)) this.clock.noteInterval(interval);
  }

  /** Returns true if the sample only repeats the one before it, which then takes the exact value. */
  #absorb(before: Sample, sample: Sample, arrival: Arrival): boolean {
    if (before.teleports !== sample.teleports) return false;
    const isOnLog = arrival === "resend" || arrival === "reliable";
    if (isOnLog && this.precision !== undefined && roundsTo(sample.bytes, before.bytes, this.precision)) {
      [before.bytes, before.value] = [sample.bytes, sample.value];
    }
    if (!areEqual(before.bytes, sample.bytes) || (!isOnLog && sample.time > before.time)) return false;
    before.isSettled ||= arrival === "resend";
    return true;
  }

  /** Returns whether the time since the last sample is short enough to be part of a motion. */
  #measureGap(next: Sample): boolean {
    const last = this.#samples.at(-1);
    if (!last) return false;
    const gap = next.time - last.time;
    if (gap > MAX_INTERVAL) {
      if (last.isSettled) this.#steps = 0;
      return false;
    }
    if (last.isTimed && next.isTimed) {
      this.#gaps = [...this.#gaps.slice(-3), gap];
      this.#steps++;
    }
    return true;
  }

  /** The time between two updates while the field moves. Gaps that hold a lost update or a rest are left out. */
  get #interval(): number | undefined {
    const shortest = Math.min(...this.#gaps);
    return Math.max(0, ...this.#gaps.filter((gap) => gap < shortest * LONG_GAP)) || undefined;
  }

  /** A value that has made one or two steps may make no more. */
  get #steadyInterval(): number | undefined {
    return this.#steps >= 2 ? this.#interval : undefined;
  }

  #planStart(index: number): void {
    const [from, to] = [this.#samples[index - 1], this.#samples[index]];
    if (!from || !to) return;
    to.start = from.time;
    if (!from.isSettled) return;
    const interval = this.#interval ?? this.clock.interval;
    if (to.time - from.time > interval * LONG_GAP) to.start = to.time - interval;
    // The value has been drawn standing still so far, and must not jump.
    to.start = Math.min(Math.max(to.start, this.clock.time), to.time);
  }

  /** After a datagram comes another, or a resend. Until that is overdue, the value may have stopped. */
  #maxExtrapolation(last: Sample): number {
    const interval = this.#steadyInterval;
    if (!interval || last.isSettled) return 0;
    const overdue = this.clock.arrivedUntil - (last.time + RESEND_DELAY + Math.max(interval, MIN_FLUSH_WAIT));
    // While other updates arrive, this one may only be waiting for bandwidth.
    if (overdue > MAX_SILENCE || this.clock.newestSent >= last.time + RESEND_DELAY) return 0;
    return Math.max(0, Math.min(2 * overdue, MAX_EXTRAPOLATION, 2.5 * interval));
  }

  /** Drops the samples that the render time has passed. A track that is still too long loses its newest but one. */
  #trim(): void {
    const samples = this.#samples;
    this.#remove(0, this.#firstAfter(this.clock.time) - 2);
    const [dropped, last] = samples.slice(-2);
    if (dropped && last && samples.length > (this.memory.isPlentiful ? MAX_SAMPLES : MIN_SAMPLES)) {
      last.start = dropped.start;
      this.#remove(samples.length - 2, 1);
    }
  }

  #firstAfter(time: number): number {
    const index = this.#samples.findIndex((sample) => sample.time > time);
    return index < 0 ? this.#samples.length : index;
  }

  #remove(index: number, count: number): void {
    for (const sample of this.#samples.splice(index, count)) this.memory.add(-sizeOf(sample));
  }
}
