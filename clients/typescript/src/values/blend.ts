// The default rule of interpolation.

import { isRecord } from "../wire/record.js";
import { ANY, type Shape } from "./shape.js";

const TAU = 2 * Math.PI;

/** Blends the floats of two values. Whatever else differs changes when `t` reaches 1. */
export function blend(from: unknown, to: unknown, t: number, shape: Shape, isAngle: boolean): unknown {
  if (shape.kind === "option") return blend(from, to, t, shape.item, isAngle);
  if (typeof from === "number" && typeof to === "number" && shape.kind !== "int") {
    const way = to - from;
    return from + (isAngle ? way - TAU * Math.round(way / TAU) : way) * t;
  }
  if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    const shapeAt = (index: number) =>
      shape.kind === "list" ? shape.item : shape.kind === "tuple" ? shape.items[index] : undefined;
    return from.map((item, index) => blend(item, to[index], t, shapeAt(index) ?? ANY, isAngle));
  }
  if (isRecord(from) && isRecord(to) && Object.keys(from).every((key) => Object.hasOwn(to, key))) {
    const shapeOf = (key: string) => ("members" in shape ? shape.members[shape.positions.get(key) ?? -1]?.shape : ANY);
    return Object.fromEntries(
      Object.entries(from).map(([key, item]) => [key, blend(item, to[key], t, shapeOf(key) ?? ANY, isAngle)]),
    );
  }
  return t < 1 ? from : to;
}
