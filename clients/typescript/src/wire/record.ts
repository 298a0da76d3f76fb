// Reads the maps of the handshake, which have been decoded without a shape.

import { badValue } from "../errors.js";

/** Returns a map's value for a key, and never something that the map inherits. */
export function member(map: unknown, key: string): unknown {
  return isRecord(map) && Object.hasOwn(map, key) ? map[key] : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Returns the name and the content of an enum's variant. */
export function variant(value: unknown): [string, unknown] | undefined {
  if (typeof value === "string") return [value, undefined];
  const entries = isRecord(value) ? Object.entries(value) : [];
  return entries.length === 1 ? entries[0] : undefined;
}

export function text(value: unknown): string {
  if (typeof value !== "string") throw badValue("a string is missing from the server's greeting");
  return value;
}

export function integer(value: unknown): bigint {
  if (typeof value !== "bigint" || value < 0n) throw badValue("a number is missing from the server's greeting");
  return value;
}

/** A list that is left out is empty. An empty list may also come as empty bytes. */
export function list(value: unknown): unknown[] {
  if (value === undefined || (value instanceof Uint8Array && value.length === 0)) return [];
  if (!Array.isArray(value)) throw badValue("a list is missing from the server's greeting");
  return value;
}

/** Shortens a server's text to what a message can hold. */
export function short(value: unknown): string {
  return typeof value === "string" ? value.slice(0, 600) : "";
}
