// Splits the lanes into batches, and gives them out in the order in which they may run.

import { overLimit } from "../errors.js";
import { Reader } from "../wire/bytes.js";
import { LANES } from "../wire/codes.js";

export interface Batch {
  /** It is undefined for a datagram. */
  lane: number | undefined;
  sent: number;
  after: number;
  /** Only a datagram has one. */
  stamp: bigint | undefined;
  frames: Reader;
}

export function readBatch(bytes: Uint8Array, lane: number | undefined): Batch {
  const frames = new Reader(bytes);
  const sent = frames.number();
  const after = lane === 0 ? 0 : frames.number();
  return { lane, sent, after, stamp: lane === undefined ? frames.u64() : undefined, frames };
}

/** The unread bytes of one lane. They are never overwritten, so a message stays valid while it runs. */
class LaneBuffer {
  #bytes = new Uint8Array();
  #start = 0;
  #end = 0;

  get length(): number {
    return this.#end - this.#start;
  }

  push(chunk: Uint8Array): void {
    if (this.#end + chunk.length > this.#bytes.length) this.#move(Math.max(2 * this.length + chunk.length, 16_384));
    this.#bytes.set(chunk, this.#end);
    this.#end += chunk.length;
  }

  /** Returns the next message, if all of it is here. */
  peek(maxBytes: number): Uint8Array | undefined {
    const unread = this.#bytes.subarray(this.#start, this.#end);
    if (unread.length < 10 && unread.every((byte) => byte >= 128)) return undefined;
    const input = new Reader(unread);
    const length = input.number();
    if (length > maxBytes) throw overLimit("message_bytes");
    return input.position + length <= unread.length ? input.bytes(length) : undefined;
  }

  /** Removes the message that `peek` gave. */
  remove(message: Uint8Array): void {
    this.#start = message.byteOffset + message.length;
    if (this.#bytes.length > 4 * this.length + 262_144) this.#move(this.length);
  }

  #move(capacity: number): void {
    const bytes = new Uint8Array(capacity);
    bytes.set(this.#bytes.subarray(this.#start, this.#end));
    [this.#bytes, this.#start, this.#end] = [bytes, 0, this.length];
  }
}

/** The lanes of one connection. What has not run when the connection is lost is sent again after a resume. */
export class Inbound {
  readonly #lanes = Array.from({ length: LANES }, () => new LaneBuffer());

  constructor(readonly maxBytes: number) {}

  push(lane: number, chunk: Uint8Array): void {
    const buffered = this.#lanes.reduce((sum, buffer) => sum + buffer.length, 0);
    if (buffered + chunk.length > this.maxBytes) throw overLimit("backlog_bytes");
    this.#lanes[lane]?.push(chunk);
  }

  takeGreeting(maxBytes: number): Uint8Array | undefined {
    const message = this.#lanes[0]?.peek(maxBytes);
    if (message) this.#lanes[0]?.remove(message);
    return message;
  }

  /** A channel's batch runs before the main log's next one, which might despawn its target. */
  takeBatch(mainBatches: number): Batch | undefined {
    for (let lane = LANES - 1; lane >= 0; lane--) {
      const buffer = this.#lanes[lane];
      const message = buffer?.length ? buffer.peek(this.maxBytes) : undefined;
      const batch = message && readBatch(message, lane);
      if (batch && batch.after <= mainBatches) {
        buffer?.remove(message);
        return batch;
      }
    }
    return undefined;
  }
}
