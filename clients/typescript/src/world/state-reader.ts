// Reads the frames that change objects.

import { badValue } from "../errors.js";
import { type AllLimits, MIB } from "../limits.js";
import type { Batch } from "../session/inbound.js";
import { Reader } from "../wire/bytes.js";
import { Code, Extended } from "../wire/codes.js";
import { applyPatch, readFields } from "../wire/fields.js";
import { MotionReceiver } from "../wire/motion.js";
import { dequantize } from "../wire/quantized.js";
import { floatsOf, headAt } from "../wire/scan.js";
import { noteWork, workDone } from "../work.js";
import { fillEmptyFields, setField } from "./field-values.js";
import type { Part, WorldObject } from "./part.js";
import type { Arrival } from "./track.js";
import type { World } from "./world.js";

/** A longer list of fields does not fit a datagram, so the server sends that change on the main log. */
const LARGE_CHANGE_BYTES = 1104;
/** A field can equal one of this many arguments. */
const MAX_ARGUMENTS = 256;
/** An entry of one byte can stand for a whole change. */
const MAX_REPEAT_WORK = 64 * MIB;

export class StateReader {
  readonly motion: MotionReceiver;
  #batch: Batch = { lane: 0, sent: 0, after: 0, stamp: undefined, frames: new Reader(new Uint8Array()) };
  #logStamp = 0n;
  /** The arguments of the batch's last call. They are split when a field first refers to them. */
  #arguments: Uint8Array | Uint8Array[] = [];
  #lastChange: Uint8Array | undefined;
  /** A few bytes can stand for a large value, so each batch may build only so much. */
  #allowance = { patched: 0, copied: 0 };

  constructor(
    readonly world: World,
    readonly limits: AllLimits,
  ) {
    this.motion = new MotionReceiver(limits.worldBytes / 4);
  }

  begin(batch: Batch): void {
    this.#batch = batch;
    this.#arguments = [];
    this.#lastChange = undefined;
    this.#allowance = {
      patched: 4 * Math.max(this.limits.messageBytes, MIB),
      copied: MIB + 64 * batch.frames.source.length,
    };
  }

  noteArguments(args: Uint8Array): void {
    this.#arguments = args;
  }

  read(code: number): void {
    const { world } = this;
    const { frames: input, lane } = this.#batch;
    this.#expect(lane === 0 || (lane === undefined && code === Code.Change));
    switch (code) {
      case Code.Stamp:
        this.#logStamp = input.u64();
        break;
      case Code.Appear:
        world.notifications.enter("appear");
        world.addObject(world.objectId(input.u64()), world.peerId(input.u64()));
        break;
      case Code.Part: {
        world.notifications.enter("appear");
        const part = world.addPart(this.#object(), input.number(), input.number());
        this.#applyFields(part, this.#fieldList(), "snapshot");
        fillEmptyFields(world, part);
        break;
      }
      case Code.Change:
      case Code.Effect: {
        world.notifications.enter(code === Code.Effect ? "effect" : undefined);
        const handle = input.number();
        const fields = (this.#lastChange = this.#fieldList());
        const isNew = code === Code.Effect || fields.length > LARGE_CHANGE_BYTES;
        this.#change(handle, fields, lane === undefined ? "datagram" : isNew ? "reliable" : "resend");
        break;
      }
      case Code.Owner:
        world.notifications.enter(undefined);
        world.setOwner(this.#object(), world.peerId(input.u64()));
        break;
      case Code.Detach: {
        world.notifications.enter("gone");
        const part = world.part(input.number());
        if (part) world.removePart(part, "detached");
        break;
      }
      default:
        world.notifications.enter("gone");
        world.removeObject(this.#object(), code === Code.Despawn ? "despawned" : "out_of_sight");
    }
  }

  readExtended(code: number): void {
    const { world } = this;
    const { frames: input, lane } = this.#batch;
    if (code === Extended.Repeat || code === Extended.Motion) {
      this.#expect(lane === undefined);
      if (code === Extended.Repeat) this.#readRepeat(new Reader(input.bytes(input.number())));
      else this.#readMotion();
      return;
    }
    this.#expect(lane === 0 && (code === Extended.Parent || code === Extended.Member));
    const object = this.#object();
    // An object that has no part yet is in the middle of its snapshot.
    world.notifications.enter(object.parts.size === 0 ? "appear" : undefined);
    if (code === Extended.Member) {
      world.setMember(object, input.number() === 1);
    } else {
      const parent = world.objectId(input.u64());
      world.setParent(object, parent === object.id ? undefined : parent);
    }
  }

  #expect(isInPlace: boolean): void {
    if (!isInPlace) throw badValue("a frame that a server may not send there");
  }

  #object(): WorldObject {
    const object = this.world.object(this.world.objectId(this.#batch.frames.u64()));
    if (!object) throw badValue("a frame about an object that is not here");
    return object;
  }

  #fieldList(): Uint8Array {
    const input = this.#batch.frames;
    const start = input.position;
    for (const entries = readFields(input); !entries.next().done;);
    return input.source.subarray(start, input.position);
  }

  /** The part is missing if a datagram has overtaken its spawn, or has crossed its despawn. */
  #change(handle: number, fields: Uint8Array, arrival: Arrival): void {
    const part = this.world.part(handle);
    if (part) this.world.noteChanged(part, this.#applyFields(part, fields, arrival));
  }

  /** Returns the names of the fields that changed. */
  #applyFields(part: Part, fields: Uint8Array, arrival: Arrival): string[] {
    const changed = new Set<string>();
    const update = { arrival, stamp: this.#batch.stamp ?? this.#logStamp, time: this.#batch.sent, teleports: 0 };
    for (const entry of readFields(new Reader(fields))) {
      if ("number" in entry) {
        if (entry.kind === "age") update.time = this.#batch.sent - entry.number;
        else update.teleports = entry.number;
        continue;
      }
      const slot = part.slots[entry.field];
      if (!slot || !this.world.holds(part.object, slot.field) || (arrival === "datagram" && !slot.field.isLatest))
        continue;
      let bytes;
      if (entry.kind === "argument") {
        bytes = this.#charge("copied", this.#argument(entry.position));
      } else if (entry.kind === "patch") {
        if (slot.field.isLatest || !slot.bytes) throw badValue("a patch for a field that cannot have one");
        bytes = this.#charge("patched", applyPatch(slot.bytes, entry.bytes, this.limits.messageBytes));
      } else {
        bytes = entry.bytes;
      }
      if (setField(this.world, part, slot, bytes, update)) changed.add(slot.field.name);
    }
    return [...changed];
  }

  #charge(kind: "patched" | "copied", bytes: Uint8Array): Uint8Array {
    noteWork(bytes.length);
    if ((this.#allowance[kind] -= bytes.length) < 0) throw badValue("a batch copies too much");
    return bytes;
  }

  #argument(position: number): Uint8Array {
    if (this.#arguments instanceof Uint8Array) {
      const { kind, end, children } = headAt(this.#arguments, 0);
      const input = new Reader(this.#arguments.subarray(end));
      const length = kind === "array" ? Math.min(children, MAX_ARGUMENTS) : 0;
      this.#arguments = Array.from({ length }, () => input.value());
    }
    const argument = this.#arguments[position];
    if (!argument) throw badValue("a field refers to an argument that is not there");
    return argument;
  }

  #readRepeat(entries: Reader): void {
    const fields = this.#lastChange?.slice();
    this.#lastChange = undefined;
    if (!fields) throw badValue("a repeat of no change");
    const floats = [...readFields(new Reader(fields))].flatMap((entry) =>
      entry.kind === "value" ? floatsOf(entry.bytes) : [],
    );
    const maxWork = workDone() + MAX_REPEAT_WORK;
    while (!entries.isDone) {
      this.world.notifications.enter(undefined);
      noteWork(fields.length);
      if (workDone() > maxWork) throw badValue("a batch takes too much work");
      const handle = entries.number();
      for (const float of floats) float.set(entries.bytes(float.length));
      this.#change(handle, fields, "datagram");
    }
  }

  /** The entries of one frame for one part count as one change. */
  #readMotion(): void {
    const { world } = this;
    const { frames, sent, stamp = 0n } = this.#batch;
    const changes = new Map<Part, Set<string>>();
    world.notifications.enter(undefined);
    for (const { handle, field, template, steps, teleports, age } of this.motion.read(frames, sent)) {
      const part = world.part(handle);
      const slot = part?.slots[field];
      if (!part || !slot?.field.isLatest || !world.holds(part.object, slot.field)) continue;
      if (slot.field.precision === undefined) throw badValue("a quantized value of a field without `precision`");
      const update = { arrival: "datagram" as const, stamp, time: sent - age, teleports, isQuantized: true };
      if (setField(world, part, slot, dequantize(template, steps, slot.field.precision), update)) {
        changes.set(part, (changes.get(part) ?? new Set<string>()).add(slot.field.name));
      }
    }
    for (const [part, names] of changes) world.noteChanged(part, [...names]);
  }
}
