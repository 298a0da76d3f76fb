import type { Limits } from "./types.js";

export const MIB = 1 << 20;
/** The compact form of a value may be this much longer than the value. */
const MAX_GROWTH_BYTES = 6;

export type AllLimits = Record<keyof Limits, number>;

export const DEFAULT_LIMITS: AllLimits = {
  messageBytes: MIB,
  decodedBytes: 32 * MIB,
  nesting: 128,
  backlogBytes: 32 * MIB,
  worldBytes: 256 * MIB,
  pendingReplies: 4096,
  streams: 256,
  connectTimeout: 10_000,
  approvalTimeout: 60_000,
  rejoinTimeout: 120_000,
  replyTimeout: 30_000,
};

export function withDefaults(given: Limits = {}): AllLimits {
  const limits = { ...DEFAULT_LIMITS };
  for (const name of Object.keys(DEFAULT_LIMITS) as (keyof Limits)[]) {
    limits[name] = given[name] ?? DEFAULT_LIMITS[name];
    if (!(limits[name] > 0)) throw new RangeError(`the limit \`${name}\` must be above 0`);
  }
  return limits;
}

/** Returns whether a value that has arrived exceeds `messageBytes`. */
export function isTooLarge(encoded: Uint8Array, limits: AllLimits): boolean {
  return encoded.length > limits.messageBytes + MAX_GROWTH_BYTES;
}
