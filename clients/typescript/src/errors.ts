// Errors, and the words for each reason.

import type { LeaveReason, Reason } from "./types.js";

/** The error of a failed call. */
export class CallError extends Error {
  override readonly name = "CallError";
  /** The method's name, as `Type.method` if the type is known. */
  readonly method: string;
  readonly reason: Reason;
  /** If this is false, it is safe to call the method again. */
  readonly mayHaveRun: boolean;

  /** @internal */
  constructor(method: string, reason: Reason, wasSent = true) {
    super(`\`${method}\` failed: ${describe(reason)}`);
    this.method = method;
    this.reason = reason;
    this.mayHaveRun = wasSent && !precedesTheHandler(reason);
  }
}

/** Bytes that cannot be used, or a call that cannot be made. Whoever catches it decides what that ends. */
export class Violation extends Error {
  constructor(readonly reason: Reason & { text: string }) {
    super(describe(reason));
  }
}

export const badValue = (text: string) => new Violation({ kind: "bad_value", text });
export const overLimit = (limit: string) => new Violation({ kind: "over_limit", text: limit });

export function toReason(error: unknown): Reason & { text: string } {
  return error instanceof Violation ? error.reason : { kind: "bad_value", text: messageOf(error) };
}

export function toLeaveReason(error: unknown): LeaveReason {
  const { kind, text } = toReason(error);
  return { kind: kind === "over_limit" ? kind : "bad_message", text };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : "an unknown error";
}

export function precedesTheHandler(reason: Reason): boolean {
  // The value that was too large may have been the reply.
  if (reason.kind === "over_limit") return !["message_bytes", "nesting", "decoded_bytes"].includes(reason.text);
  return /^(no_(target|recipient|handler|server)|not_(owner|allowed|connected)|wrong_direction|mismatch)$/.test(
    reason.kind,
  );
}

/** `%` stands for the reason's text. */
const WORDS = new Map([
  ["no_target", "the object has gone, has no such part, or is out of sight"],
  ["no_recipient", "no client can run it"],
  ["wrong_direction", "the method may not be called from that side"],
  ["not_owner", "only the object's owner may call it"],
  ["not_allowed", "the method's `allow_if` said no"],
  ["no_handler", "the method has no body"],
  ["bad_value", "bad value: %"],
  ["over_limit", "over the limit `%`"],
  ["panicked", "the handler panicked: %"],
  ["unanswered", "the handler dropped its responder without answering"],
  ["timed_out", "no reply came in time"],
  ["cancelled", "the call was cancelled"],
  ["disconnected", "the connection ended (%)"],
  ["not_connected", "not connected (%)"],
  ["left", "the player left"],
  ["kicked", "kicked: %"],
  ["refused", "refused: %"],
  ["too_slow", "the client fell too far behind (limit `backlog_bytes`)"],
  ["server_closed", "the server closed"],
  ["replaced", "the same player connected again"],
  ["moved", "moved to %"],
  ["bad_message", "unreadable message: %"],
]);

function describe(reason: Reason | LeaveReason): string {
  const text = "cause" in reason ? describeLeave(reason.cause) : "text" in reason ? reason.text : reason.kind;
  return (WORDS.get(reason.kind) ?? "%").replace("%", () => text);
}

export function describeLeave(reason: LeaveReason): string {
  return reason.kind === "timed_out" ? "the connection was lost" : describe(reason);
}
