export type { Client } from "./api.js";
export { connect } from "./client.js";
export { CallError } from "./errors.js";
export type {
  CallInfo,
  CallOptions,
  ConnectionState,
  ConnectOptions,
  Id,
  LeaveReason,
  Limits,
  PeerId,
  Reason,
} from "./types.js";
