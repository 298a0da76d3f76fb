// One part of an object, and the values of its fields.

import type { Id, PeerId } from "../types.js";
import { isNewer } from "../wire/bytes.js";
import type { Field, PartType } from "../wire/table.js";
import type { Memory } from "./memory.js";
import type { Track } from "./track.js";

/** A part remembers the stamps of this many pairs of a `latest` method and its caller. */
const MAX_CALL_STAMPS = 4096;
const STAMP_BYTES = 160;

export interface WorldObject {
  id: Id;
  owner: PeerId;
  parent: Id | undefined;
  isMember: boolean;
  parts: Map<string, Part>;
}

export interface Slot {
  field: Field;
  /** It is undefined while the client does not hold the field. */
  value: unknown;
  valueSize: number;
  /** The value as it last travelled, which is what a patch applies to. */
  bytes: Uint8Array | undefined;
  /** The stamp and the history of a `latest` field. */
  track: Track | undefined;
}

export class Part {
  readonly slots: Slot[];
  #fields: object | undefined;
  #callStamps: Map<string, bigint> | undefined;

  constructor(
    readonly object: WorldObject,
    readonly type: PartType,
    readonly handle: number,
    readonly memory: Memory,
  ) {
    this.slots = type.fields.map((field) => ({
      field,
      value: undefined,
      valueSize: 0,
      bytes: undefined,
      track: undefined,
    }));
    memory.add(this.baseBytes);
  }

  /** What the game reads. It is built again after each change. */
  get fields(): object {
    return (this.#fields ??= Object.fromEntries(
      this.slots.filter(({ field }) => field.holders !== "server").map(({ field, value }) => [field.name, value]),
    ));
  }

  setBytes(slot: Slot, bytes: Uint8Array | undefined): void {
    this.memory.add((bytes?.length ?? 0) - (slot.bytes?.length ?? 0));
    slot.bytes = bytes;
  }

  setValue(slot: Slot, value: unknown, size: number): void {
    this.memory.add(size - slot.valueSize);
    slot.value = value;
    slot.valueSize = size;
    this.#fields = undefined;
  }

  forget(slot: Slot): void {
    this.setBytes(slot, undefined);
    this.setValue(slot, undefined, 0);
    slot.track?.release();
    slot.track = undefined;
  }

  /** Stops counting the part's memory. Its values stay for the listeners of its end. */
  release(): void {
    for (const slot of this.slots) {
      this.memory.add(-slot.valueSize);
      this.setBytes(slot, undefined);
      slot.track?.release();
    }
    this.memory.add(-this.baseBytes - STAMP_BYTES * (this.#callStamps?.size ?? 0));
  }

  /** Returns whether a `latest` call is newer than the last one with its key. */
  acceptCall(key: string, stamp: bigint): boolean {
    const stamps = (this.#callStamps ??= new Map<string, bigint>());
    const last = stamps.get(key);
    if (last !== undefined && !isNewer(stamp, last)) return false;
    const before = stamps.size;
    stamps.delete(key);
    stamps.set(key, stamp);
    const [oldest = key] = stamps.keys();
    if (stamps.size > MAX_CALL_STAMPS) stamps.delete(oldest);
    this.memory.add(STAMP_BYTES * (stamps.size - before));
    return true;
  }

  get baseBytes(): number {
    return 256 + 256 * this.slots.length;
  }
}
