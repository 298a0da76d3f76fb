// Stores a value that has arrived in its field.

import { messageOf, overLimit } from "../errors.js";
import { isTooLarge } from "../limits.js";
import { decode, type Decoded, emptyValue } from "../values/decode.js";
import { areEqual } from "../wire/bytes.js";
import { roundsTo } from "../wire/quantized.js";
import type { Part, Slot } from "./part.js";
import { Track, type Update } from "./track.js";
import type { World } from "./world.js";

/** Returns whether the field has changed. After a value that cannot be used, it keeps the value before. */
export function setField(world: World, part: Part, slot: Slot, received: Uint8Array, update: Update): boolean {
  const { field, bytes: before } = slot;
  // An exact value is better than the rounded one that stands for it.
  const isSame =
    before !== undefined &&
    (areEqual(before, received) || (update.isQuantized === true && roundsTo(before, received, field.precision ?? 1)));
  const bytes = isSame ? before : received.slice();
  const decoded = isSame ? { value: slot.value, size: slot.valueSize } : tryDecode(world, part, slot, bytes);
  if (field.isLatest) {
    if (!decoded) return false;
    slot.track ??= new Track(world.renderClock, world.memory, field.precision);
    if (!slot.track.record(update, bytes, decoded)) return false;
  }
  if (isSame) return false;
  // The next patch applies to these bytes even if they could not be used.
  part.setBytes(slot, isTooLarge(bytes, world.context.limits) ? undefined : bytes);
  if (decoded) part.setValue(slot, decoded.value, decoded.size);
  return decoded !== undefined;
}

/** Gives the fields that a snapshot has left without a value one of their type. */
export function fillEmptyFields(world: World, part: Part): void {
  for (const slot of part.slots) {
    if (slot.value !== undefined || !world.holds(part.object, slot.field)) continue;
    const empty = orFault(world, part, slot, () => emptyValue(slot.field.shape, world.context.limits));
    if (empty) part.setValue(slot, empty.value, empty.size);
  }
}

function tryDecode(world: World, part: Part, slot: Slot, bytes: Uint8Array): Decoded | undefined {
  const { limits } = world.context;
  return orFault(world, part, slot, () => {
    if (isTooLarge(bytes, limits)) throw overLimit("field_bytes");
    return decode(bytes, slot.field.shape, limits);
  });
}

function orFault(world: World, part: Part, { field }: Slot, read: () => Decoded): Decoded | undefined {
  try {
    return read();
  } catch (error) {
    world.context.listeners.fault(new Error(`cannot read \`${part.type.name}.${field.name}\`: ${messageOf(error)}`));
    return undefined;
  }
}
