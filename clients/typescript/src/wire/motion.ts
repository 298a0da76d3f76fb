// Reads `Motion` frames, and keeps their values as baselines. It knows nothing about objects.

import { badValue } from "../errors.js";
import { BitReader } from "./bits.js";
import { pack, type Reader, unzigzag } from "./bytes.js";
import { Code, Extended } from "./codes.js";
import { fillTemplate } from "./quantized.js";
import { floatsOf } from "./scan.js";

const FIELDS = 64;
/** Baselines are kept a little longer than the server uses them, because a datagram may arrive late. */
const KEPT_AGE = 1250;
const KEPT_COUNT = 96;
const MAX_ACKS = 16;

interface Sample {
  tick: number;
  sent: number;
  teleports: number;
  /** An encoded value whose floats are zero. */
  template: Uint8Array;
  steps: number[];
}

export interface MotionEntry extends Sample {
  handle: number;
  field: number;
  age: number;
}

interface Baselines {
  age: number;
  gap: number;
  ahead: number;
  apart: number;
}

const sizeOf = (sample: Sample) => 384 + sample.template.length + 8 * sample.steps.length;

export class MotionReceiver {
  readonly #fields = new Map<number, Sample[]>();
  #acks: { first: number; frames: number }[] = [];
  #bytes = 0;
  #nextSweep = 0;

  constructor(readonly maxBytes: number) {}

  /** Returns the entries of a frame. A frame whose baselines are gone is cut short, and counts as lost. */
  read(frame: Reader, sent: number): MotionEntry[] {
    const [number, tick, count] = [frame.number(), frame.number(), frame.number()];
    const input = new BitReader(frame.bytes(frame.number()));
    this.#sweep(sent);
    const entries: MotionEntry[] = [];
    const strides = new Map<number, number>();
    let baselines: Baselines = { age: 0, gap: 0, ahead: 0, apart: 0 };
    let key = 0;
    let age = 0;
    let hasKeptAll = true;
    while (entries.length < count) {
      const flags = input.take(1) === 1 ? input.take(2) : undefined;
      if (flags === 0) {
        age = unzigzag(input.small());
        continue;
      }
      const next = (flags ?? 0) & 1 ? readKey(input, key) : key + (strides.get(key % FIELDS) ?? FIELDS);
      if (next < 0 || !Number.isSafeInteger(next)) throw badValue("an entry names no field");
      strides.set(key % FIELDS, next - key);
      key = next;
      if ((flags ?? 0) & 2) baselines = readBaselines(input);
      const body = baselines.age === 0 ? readAlone(input) : this.#readPredicted(input, key, tick, baselines);
      if (!body) return entries;
      const sample = { tick, sent, ...body };
      entries.push({ ...sample, handle: Math.floor(key / FIELDS), field: key % FIELDS, age });
      hasKeptAll = this.#keep(key, sample) && hasKeptAll;
    }
    if (hasKeptAll) this.#noteArrival(number);
    return entries;
  }

  takeAcks(): Uint8Array[] {
    return this.#acks.splice(0).map(({ first, frames }) => pack([Code.Notice, Extended.MotionAck, first, frames]));
  }

  #readPredicted(input: BitReader, key: number, tick: number, { age, gap, ahead, apart }: Baselines) {
    const at = (wanted: number) => this.#fields.get(key)?.findLast((sample) => sample.tick === wanted);
    const [newer, older] = [at(tick - age), at(tick - age - gap)];
    if (!newer || !older) return undefined;
    if (older.steps.length !== newer.steps.length) throw badValue("two baselines do not fit together");
    const divisor = Math.max(apart, 1);
    const steps = input.steps(newer.steps.length).map((difference, index) => {
      const [a, b] = [older.steps[index] ?? 0, newer.steps[index] ?? 0];
      return b + Math.floor(((b - a) * ahead + Math.floor(divisor / 2)) / divisor) + difference;
    });
    return { teleports: newer.teleports, template: newer.template, steps };
  }

  /** Returns false if there is no memory for the sample. The server then goes on without it as a baseline. */
  #keep(key: number, sample: Sample): boolean {
    if (this.#bytes + sizeOf(sample) > this.maxBytes) return false;
    const samples = this.#fields.get(key) ?? [];
    this.#fields.set(key, samples);
    const before = samples.findLastIndex((other) => other.tick <= sample.tick);
    if (samples[before]?.tick !== sample.tick) {
      samples.splice(before + 1, 0, sample);
      this.#bytes += sizeOf(sample);
    }
    this.#dropOld(samples, sample.sent);
    return true;
  }

  #dropOld(samples: Sample[], now: number): void {
    while (samples[0] && (samples.length > KEPT_COUNT || samples[0].sent + KEPT_AGE < now)) {
      this.#bytes -= sizeOf(samples[0]);
      samples.shift();
    }
  }

  /** Forgets the fields that no longer move, about once a second. */
  #sweep(now: number): void {
    if (now < this.#nextSweep) return;
    this.#nextSweep = now + 1000;
    for (const [key, samples] of this.#fields) {
      this.#dropOld(samples, now);
      if (samples.length === 0) this.#fields.delete(key);
    }
  }

  #noteArrival(number: number): void {
    const last = this.#acks.at(-1);
    if (last && number >= last.first && number < last.first + 31) last.frames |= 1 << (number - last.first);
    else this.#acks = [...this.#acks.slice(1 - MAX_ACKS), { first: number, frames: 1 }];
  }
}

function readKey(input: BitReader, last: number): number {
  const handle = Math.floor(last / FIELDS) + unzigzag(input.small());
  const field = input.small();
  return field < FIELDS ? handle * FIELDS + field : -1;
}

function readBaselines(input: BitReader): Baselines {
  const age = input.small();
  const gap = age && input.small();
  return { age, gap, ahead: gap && input.small(), apart: gap && input.small() };
}

function readAlone(input: BitReader) {
  const teleports = input.small();
  const length = input.small();
  if (length > input.source.length) throw badValue("a list of bits is cut short");
  const template = fillTemplate(Uint8Array.from({ length }, () => input.take(8)));
  return { teleports, template, steps: input.steps(floatsOf(template).length) };
}
