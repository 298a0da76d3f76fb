// The list of fields in a `Part`, `Change` or `Effect` frame.

import { badValue, overLimit } from "../errors.js";
import { pack, Reader, unzigzag } from "./bytes.js";
import { valueEnd } from "./scan.js";

export type FieldEntry =
  | { kind: "value" | "patch"; field: number; bytes: Uint8Array }
  | { kind: "argument"; field: number; position: number }
  | { kind: "teleports" | "age"; number: number };

const FIRST_PATCH = 130;
const AGE = 194;
/** A type has at most 64 fields, and each may have an age and a teleport count. */
const MAX_ENTRIES = 256;

export function* readFields(input: Reader): Generator<FieldEntry> {
  for (let code = input.number(), count = 1; code !== 0; code = input.number(), count++) {
    if (count > MAX_ENTRIES) throw badValue("a list of fields is too long");
    if (code === 1) yield { kind: "teleports", number: input.number() };
    else if (code === AGE) yield { kind: "age", number: unzigzag(input.number()) };
    else if (code > AGE) throw badValue("an entry names no field");
    else if (code >= FIRST_PATCH) yield { kind: "patch", field: code - FIRST_PATCH, bytes: patchBytes(input) };
    else if (code % 2 === 0) yield { kind: "value", field: code / 2 - 1, bytes: input.value() };
    else yield { kind: "argument", field: (code - 3) / 2, position: input.number() };
  }
}

function readStep(input: Reader) {
  const keep = input.number();
  const header = input.number();
  const length = Math.floor(header / 4);
  const skip = header & 2 ? unzigzag(input.number()) : length;
  return { keep, skip, insert: input.bytes(length), isLast: (header & 1) === 1 };
}

function patchBytes(input: Reader): Uint8Array {
  const start = input.position;
  while (!readStep(input).isLast);
  return input.source.subarray(start, input.position);
}

export function applyPatch(old: Uint8Array, patch: Uint8Array, maxBytes: number): Uint8Array {
  const input = new Reader(patch);
  const pieces: Uint8Array[] = [];
  let length = 0;
  let position = 0;
  const add = (piece: Uint8Array) => {
    if ((length += piece.length) > maxBytes) throw overLimit("field_bytes");
    if (piece.length > 0) pieces.push(piece);
  };
  while (!input.isDone) {
    const { keep, skip, insert } = readStep(input);
    const next = position + keep + skip;
    if (Math.max(position + keep, next) > old.length || next < 0) throw badValue("a patch does not fit its value");
    add(old.subarray(position, position + keep));
    add(insert);
    position = next;
  }
  add(old.subarray(position));
  const value = pack(pieces);
  if (valueEnd(value, 0) !== value.length) throw badValue("a patch does not give a value");
  return value;
}
