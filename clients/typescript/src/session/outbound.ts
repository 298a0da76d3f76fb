// Packs frames into batches and datagrams, and keeps the batches until the server has acknowledged them.

import { badValue } from "../errors.js";
import { Timer } from "../timer.js";
import type { Link } from "../transport/link.js";
import { pack } from "../wire/bytes.js";
import { LANES } from "../wire/codes.js";

/** The receiver can run a batch only when all of it has arrived, so batches are kept small. */
const BATCH_BYTES = 4096;
/** The most that a header adds to a batch or a datagram. */
const HEADER_BYTES = 24;
/** What a kept batch takes beyond its bytes. */
const KEPT_BYTES = 128;
/** A `latest` call that has not been replaced for this long is sent once more, reliably. */
const RESEND_DELAY = 125;

interface Lane {
  /** How many batches have been closed. */
  count: number;
  /** The newest batches, which are not acknowledged yet. */
  kept: Uint8Array[];
  unsent: Uint8Array[];
}

export class Outbound {
  #link: Link | undefined;
  readonly #lanes = Array.from({ length: LANES }, (): Lane => ({ count: 0, kept: [], unsent: [] }));
  readonly #channels = new Map<string, number>();
  #open = { lane: 0, frames: [] as Uint8Array[], bytes: 0 };
  #keptBytes = 0;
  #datagramFrames: Uint8Array[] = [];
  /** The `latest` calls that have not been sent reliably, oldest first. */
  readonly #latest = new Map<string, { frame: Uint8Array; due: number; isSent: boolean }>();
  #latestBytes = 0;
  readonly #resendTimer = new Timer();
  #isFlushDue = false;

  constructor(
    readonly maxBatchBytes: number,
    readonly isResumable: boolean,
  ) {}

  get backlogBytes(): number {
    return Math.max(this.#keptBytes, this.#link?.queuedBytes ?? 0) + this.#open.bytes + this.#latestBytes;
  }

  /** Any call may travel on lane 0, so that takes the channels for which no lane is left. */
  laneOf(channel: string | undefined): number {
    if (channel === undefined) return 0;
    if (!this.#channels.has(channel) && this.#channels.size < LANES - 1) {
      this.#channels.set(channel, this.#channels.size + 1);
    }
    return this.#channels.get(channel) ?? 0;
  }

  write(lane: number, pieces: readonly (number | Uint8Array)[]): void {
    const frame = pack(pieces);
    const room = Math.min(BATCH_BYTES, this.maxBatchBytes - HEADER_BYTES) - this.#open.bytes;
    if (lane !== this.#open.lane || frame.length > room) this.#closeBatch();
    this.#open.lane = lane;
    this.#open.frames.push(frame);
    this.#open.bytes += frame.length;
    this.#flushSoon();
  }

  /** The frame is dropped while the connection is lost. */
  writeUnreliable(frame: Uint8Array): void {
    if (!this.#link) return;
    if (this.#fitsDatagram(frame)) this.#datagramFrames.push(frame);
    else this.write(0, [frame]);
    this.#flushSoon();
  }

  /** Replaces any waiting call with the same key. */
  writeLatest(key: string, frame: Uint8Array): void {
    this.#latestBytes += frame.length - (this.#latest.get(key)?.frame.length ?? 0);
    this.#latest.delete(key);
    this.#latest.set(key, { frame, due: performance.now() + RESEND_DELAY, isSent: false });
    this.#flushSoon();
  }

  acknowledge(number: number, batches: number): void {
    const lane = this.#lanes[number];
    if (!lane || batches > lane.count) throw badValue("an acknowledgement of batches that were not sent");
    for (const batch of lane.kept.splice(0, lane.kept.length - (lane.count - batches))) {
      this.#keptBytes -= batch.length + KEPT_BYTES;
    }
  }

  /** Goes on over this link. `taken` says how many batches of each lane the server has already. */
  attach(link: Link, taken: readonly number[]): void {
    for (const [number, lane] of this.#lanes.entries()) {
      const batches = taken[number] ?? 0;
      if (batches < lane.count - lane.kept.length) throw badValue("the server asks for batches that it acknowledged");
      this.acknowledge(number, batches);
      lane.unsent = [...lane.kept];
    }
    this.#link = link;
    this.#flushSoon();
  }

  detach(): void {
    this.#link = undefined;
    this.#resendTimer.clear();
  }

  /** Puts everything that waits on the main log, followed by a last frame. */
  finish(last: readonly (number | Uint8Array)[]): void {
    for (const frame of this.#datagramFrames.splice(0)) this.write(0, [frame]);
    this.#resendLatest(Infinity);
    this.write(0, last);
    this.#flush();
  }

  #fitsDatagram(frame: Uint8Array): boolean {
    return frame.length + HEADER_BYTES <= (this.#link?.datagramBytes ?? 0);
  }

  /** A microtask runs on time even in a hidden tab, where timers do not. */
  #flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    queueMicrotask(() => {
      this.#flush();
      this.#isFlushDue = false;
    });
  }

  #flush(): void {
    const link = this.#link;
    if (!link) return;
    this.#resendLatest(performance.now());
    for (const call of this.#latest.values()) {
      if (!call.isSent && this.#fitsDatagram(call.frame)) this.#datagramFrames.push(call.frame);
      else if (!call.isSent) call.due = 0;
      call.isSent = true;
    }
    this.#resendLatest(0);
    this.#closeBatch();
    for (const [number, lane] of this.#lanes.entries()) {
      if (lane.unsent.length > 0) link.send(number, pack(lane.unsent.splice(0)));
    }
    this.#sendDatagrams(link);
    const [oldest] = this.#latest.values();
    if (oldest && !this.#resendTimer.isSet)
      this.#resendTimer.set(oldest.due - performance.now(), () => this.#flushSoon());
  }

  #resendLatest(now: number): void {
    for (const [key, { frame, due }] of this.#latest) {
      if (due > now) continue;
      this.#latest.delete(key);
      this.#latestBytes -= frame.length;
      this.write(0, [frame]);
    }
  }

  #sendDatagrams(link: Link): void {
    let frames: Uint8Array[] = [];
    let bytes = HEADER_BYTES;
    const send = () => {
      if (frames.length > 0) link.sendDatagram(pack([0, this.#mainBatches, 0, ...frames]));
      [frames, bytes] = [[], HEADER_BYTES];
    };
    for (const frame of this.#datagramFrames.splice(0)) {
      if (bytes + frame.length > link.datagramBytes) send();
      frames.push(frame);
      bytes += frame.length;
    }
    send();
  }

  get #mainBatches(): number {
    return this.#lanes[0]?.count ?? 0;
  }

  #closeBatch(): void {
    const { lane: number, frames } = this.#open;
    const lane = this.#lanes[number];
    if (!lane || frames.length === 0) return;
    this.#open = { lane: number, frames: [], bytes: 0 };
    const body = pack(number === 0 ? [0, ...frames] : [0, this.#mainBatches, ...frames]);
    const batch = pack([body.length, body]);
    lane.count++;
    if (this.#link) lane.unsent.push(batch);
    if (this.isResumable) {
      lane.kept.push(batch);
      this.#keptBytes += batch.length + KEPT_BYTES;
    }
  }
}
