// Converts between a value's floats and whole numbers of steps.

import { badValue } from "../errors.js";
import { areEqual, pack, viewOf } from "./bytes.js";
import { floatsOf, headAt, valueEnd } from "./scan.js";

/** Returns the value that has this template, and whose floats are zero. */
export function fillTemplate(template: Uint8Array): Uint8Array {
  const pieces = [];
  let at = 0;
  while (at < template.length) {
    const { kind, start, end } = headAt(template, at);
    const next = kind === "float" ? start : end;
    pieces.push(template.subarray(at, next), new Uint8Array(end - next));
    at = next;
  }
  const value = pack(pieces);
  if (valueEnd(value, 0) !== value.length) throw badValue("a template is not a value");
  return value;
}

export function dequantize(value: Uint8Array, steps: readonly number[], precision: number): Uint8Array {
  const copy = value.slice();
  for (const [index, float] of floatsOf(copy).entries()) {
    const number = (steps[index] ?? 0) * precision;
    if (float.length === 4) viewOf(float).setFloat32(0, number);
    else viewOf(float).setFloat64(0, number);
  }
  return copy;
}

/** Returns whether `exact` arrives as `quantized` when it is sent with this precision. */
export function roundsTo(exact: Uint8Array, quantized: Uint8Array, precision: number): boolean {
  if (exact.length !== quantized.length) return false;
  const steps = floatsOf(exact).map((float) => {
    const number = (float.length === 4 ? viewOf(float).getFloat32(0) : viewOf(float).getFloat64(0)) / precision;
    // The server rounds a half away from zero, and has no negative zero.
    return Math.sign(number) * Math.round(Math.abs(number)) + 0;
  });
  return areEqual(dequantize(exact, steps, precision), quantized);
}
