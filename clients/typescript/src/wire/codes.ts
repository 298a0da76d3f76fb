// The numbers that begin frames.

export const Code = {
  Goodbye: 0,
  Answer: 1,
  Refusal: 2,
  Stamp: 3,
  Appear: 4,
  Part: 5,
  Change: 6,
  Effect: 7,
  Owner: 8,
  Despawn: 9,
  Hide: 10,
  Detach: 11,
  Notice: 12,
  Ping: 13,
  Pong: 14,
  Ack: 15,
  FirstCall: 16,
} as const;

/** The frames of version 2, which follow the code of a notice. */
export const Extended = {
  Repeat: 0,
  Motion: 1,
  MotionAck: 2,
  Ran: 5,
  Own: 6,
  Cancel: 7,
  Item: 8,
  Credit: 9,
  Parent: 10,
  Member: 11,
} as const;

export const CallKind = {
  Plain: 0,
  Ask: 1,
  Relayed: 2,
  Latest: 3,
} as const;

export const LANES = 16;
/** What an item of a stream costs, beyond its bytes. */
export const ITEM_COST = 32;
/** The cost of the items that a callee may send ahead of its credit. */
export const STREAM_WINDOW = 262_144;

export function callCode(method: number, kind: number): number {
  return Code.FirstCall + 4 * method + kind;
}
