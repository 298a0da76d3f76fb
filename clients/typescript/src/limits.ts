import type { Limits } from "./types.js";

export const MIB = 1 << 20;

export const DEFAULT_LIMITS: Limits = {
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
