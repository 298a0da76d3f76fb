// Walks over MessagePack without decoding it. Frames, patches and quantized fields all work on a value's bytes.

import { badValue } from "../errors.js";

export const NIL = 0xc0;
export const EXT_SOME = 1;
export const EXT_I128 = 2;
export const EXT_U128 = 3;
export const EXT_NAMED = 4;

type Kind = "nil" | "bool" | "int" | "float" | "string" | "bin" | "ext" | "array" | "map";

/** What begins a value. `start` and `end` enclose its data. The `children` of a container follow `end`. */
export interface Head {
  kind: Kind;
  start: number;
  end: number;
  children: number;
}

/** Reads the header at `at`. It does not check that the data is there. */
export function headAt(bytes: Uint8Array, at: number): Head {
  const marker = bytes[at];
  if (marker === undefined) throw badValue("a value is cut short");
  const fixed = (kind: Kind, length: number, header = 1): Head => {
    const start = at + header;
    if (kind === "array" || kind === "map") {
      return { kind, start, end: start, children: kind === "map" ? 2 * length : length };
    }
    return { kind, start, end: start + length, children: 0 };
  };
  const sized = (kind: Kind, width: number): Head => {
    const length = bytes.subarray(at + 1, at + 1 + width).reduce((sum, byte) => sum * 256 + byte, 0);
    return fixed(kind, length, 1 + width + (kind === "ext" ? 1 : 0));
  };
  if (marker < 0x80 || marker >= 0xe0) return fixed("int", 0);
  if (marker < 0x90) return fixed("map", marker - 0x80);
  if (marker < 0xa0) return fixed("array", marker - 0x90);
  if (marker < 0xc0) return fixed("string", marker - 0xa0);
  if (marker === NIL) return fixed("nil", 0);
  if (marker === 0xc1) throw badValue("a value is not MessagePack");
  if (marker < 0xc4) return fixed("bool", 0);
  if (marker < 0xc7) return sized("bin", 1 << (marker - 0xc4));
  if (marker < 0xca) return sized("ext", 1 << (marker - 0xc7));
  if (marker < 0xcc) return fixed("float", 4 << (marker - 0xca));
  if (marker < 0xd4) return fixed("int", 1 << (marker & 3));
  if (marker < 0xd9) return fixed("ext", 1 << (marker - 0xd4), 2);
  if (marker < 0xdc) return sized("string", 1 << (marker - 0xd9));
  return sized(marker < 0xde ? "array" : "map", 2 << (marker & 1));
}

/** Returns where the value at `at` ends. It does not recurse, and allocates nothing for a claimed length. */
export function valueEnd(bytes: Uint8Array, at: number): number {
  for (let missing = 1; missing > 0; missing--) {
    const { end, children } = headAt(bytes, at);
    at = end;
    missing += children;
  }
  if (at > bytes.length) throw badValue("a value is cut short");
  return at;
}

/** Returns a view of the 4 or 8 bytes of each float in a valid value. */
export function floatsOf(value: Uint8Array): Uint8Array[] {
  const floats = [];
  for (let at = 0; at < value.length;) {
    const { kind, start, end } = headAt(value, at);
    if (kind === "float") floats.push(value.subarray(start, end));
    at = end;
  }
  return floats;
}
