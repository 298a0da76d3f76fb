// Varints and runs of bytes.

import { badValue } from "../errors.js";
import { valueEnd } from "./scan.js";

export class Reader {
  position = 0;

  constructor(readonly source: Uint8Array) {}

  get isDone(): boolean {
    return this.position >= this.source.length;
  }

  byte(): number {
    const byte = this.source[this.position++];
    if (byte === undefined) throw badValue("a frame is cut short");
    return byte;
  }

  /** Reads a varint that a `number` holds exactly. */
  number(): number {
    let number = 0;
    for (let scale = 1; scale < 2 ** 64; scale *= 128) {
      const byte = this.byte();
      number += (byte & 127) * scale;
      if (byte < 128 && Number.isSafeInteger(number)) return number;
    }
    throw badValue("a number is too large");
  }

  u64(): bigint {
    let number = 0n;
    for (let shift = 0n; shift < 64n; shift += 7n) {
      const byte = this.byte();
      number |= BigInt(byte & 127) << shift;
      if (byte < 128) return BigInt.asUintN(64, number);
    }
    throw badValue("a number is too large");
  }

  bytes(length: number): Uint8Array {
    if (length > this.source.length - this.position) throw badValue("a frame is cut short");
    return this.source.subarray(this.position, (this.position += length));
  }

  /** Returns the bytes of one MessagePack value. */
  value(): Uint8Array {
    return this.bytes(valueEnd(this.source, this.position) - this.position);
  }
}

export function unzigzag(number: number): number {
  return number % 2 === 0 ? number / 2 : -(number + 1) / 2;
}

/** Joins the pieces. A number is written as a varint. */
export function pack(pieces: readonly (number | Uint8Array)[]): Uint8Array<ArrayBuffer> {
  const runs = pieces.map((piece) => (typeof piece === "number" ? varint(piece) : piece));
  const joined = new Uint8Array(runs.reduce((sum, run) => sum + run.length, 0));
  let position = 0;
  for (const run of runs) {
    joined.set(run, position);
    position += run.length;
  }
  return joined;
}

function varint(number: number): number[] {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

export function areEqual(one: Uint8Array, other: Uint8Array): boolean {
  return one.length === other.length && one.every((byte, index) => byte === other[index]);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function fromBigEndian(bytes: Uint8Array): bigint {
  return bytes.reduce((number, byte) => (number << 8n) | BigInt(byte), 0n);
}

/** Stamps wrap around. */
export function isNewer(stamp: bigint, than: bigint): boolean {
  return BigInt.asIntN(64, stamp - than) > 0n;
}
