// The reasons in `Goodbye` and `Refusal` frames.

import { DEFAULT_LIMITS } from "../limits.js";
import type { LeaveReason, Reason, Refusal } from "../types.js";
import { decode } from "../values/decode.js";
import { encode } from "../values/encode.js";
import { ANY } from "../values/shape.js";
import { short, variant } from "./record.js";

const MAX_REASON_BYTES = 1024;

const REFUSALS = new Map([
  ["full", "the server is full"],
  ["wrong_password", "wrong password"],
  ["name_taken", "another player has that name"],
  ["banned", "banned: "],
  ["wrong_build", "the server takes only its own build of the game, which a TypeScript client is not"],
]);

/** Returns undefined for a value that is too long or cannot be read, because a later server may send anything here. */
export function decodeLeniently(bytes: Uint8Array, maxBytes = MAX_REASON_BYTES): unknown {
  try {
    return bytes.length <= maxBytes ? decode(bytes, ANY, DEFAULT_LIMITS).value : undefined;
  } catch {
    return undefined;
  }
}

export function readLeaveReason(value: unknown): LeaveReason {
  const [kind, content] = variant(value) ?? ["server_closed"];
  if (kind === "refused") {
    const [refusal, detail] = variant(content) ?? ["denied"];
    const text = (REFUSALS.get(refusal) ?? "") + short(detail);
    return { kind, refusal: short(refusal) as Refusal, text: text || short(refusal) };
  }
  return withText(kind, content) as LeaveReason;
}

export function readReason(value: unknown): Reason {
  const [kind, content] = variant(value) ?? ["bad_value", "the server gave a reason that this client does not know"];
  if (kind === "disconnected" || kind === "not_connected") return { kind, cause: readLeaveReason(content) };
  return withText(kind, content) as Reason;
}

function withText(kind: string, content: unknown): { kind: string; text?: string } {
  return content === undefined ? { kind: short(kind) } : { kind: short(kind), text: short(content) };
}

/** Encodes one of the reasons that this client gives itself. */
export function writeReason(reason: Reason | LeaveReason): Uint8Array {
  return encode("text" in reason ? { [reason.kind]: reason.text.slice(0, 200) } : reason.kind, ANY, DEFAULT_LIMITS);
}
