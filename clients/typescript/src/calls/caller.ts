// Sends the game's calls, and matches the server's answers and stream items with them.

import { badValue, CallError, overLimit, toReason, Violation } from "../errors.js";
import { isTooLarge } from "../limits.js";
import type { Outbound } from "../session/outbound.js";
import type { SessionContext } from "../session/session.js";
import type { LeaveReason, Reason } from "../types.js";
import { decode } from "../values/decode.js";
import { encode } from "../values/encode.js";
import { pack } from "../wire/bytes.js";
import { callCode, CallKind, Code, Extended, ITEM_COST, STREAM_WINDOW } from "../wire/codes.js";
import type { Welcome } from "../wire/greeting.js";
import type { Method } from "../wire/table.js";
import type { Call } from "./call.js";

const CREDIT_STEP = 32_768;
const UNRELIABLE_BYTES = 1024;

interface Pending {
  call: Call;
  method: Method;
  lane: number;
  /** The cost of the items that have arrived, less the credit given. */
  outstanding: number;
  /** The cost of the items that the game has read since the last credit. */
  read: number;
}

export class Caller {
  readonly #pending = new Map<number, Pending>();
  #streams = 0;
  #lastRequest = 0;
  #lastStamp = 0;

  constructor(
    readonly welcome: Welcome,
    readonly context: SessionContext,
    readonly outbound: Outbound,
    readonly acknowledge: (lane: number) => void,
  ) {}

  /** Throws if the call cannot be sent. */
  send(call: Call, method: Method, handle: number): void {
    const { outbound } = this;
    call.name = method.fullName;
    if (method.isServersOwn) {
      call.fail({ kind: "wrong_direction" });
      return;
    }
    const args = this.#encodeArguments(call.args, method);
    const code = (kind: number) => callCode(method.number, kind);
    const lane = outbound.laneOf(method.channel);
    if (method.reply !== "none") {
      outbound.write(lane, [code(CallKind.Ask), handle, this.#expectAnswer(call, method, lane), args]);
      return;
    }
    if (method.delivery === "latest") {
      const frame = pack([code(CallKind.Latest), handle, 0, ++this.#lastStamp, args]);
      outbound.writeLatest(`${handle} ${method.number}`, frame);
    } else if (method.delivery === "unreliable") {
      outbound.writeUnreliable(pack([code(CallKind.Plain), handle, args]));
    } else {
      outbound.write(lane, [code(CallKind.Plain), handle, args]);
    }
    call.succeed(undefined);
  }

  handleAnswer(request: number, bytes: Uint8Array): void {
    const pending = this.#pending.get(request);
    try {
      pending?.call.succeed(pending.method.reply === "stream" ? undefined : this.#decode(bytes, pending.method));
    } catch (error) {
      pending?.call.fail(toReason(error));
    }
  }

  handleRefusal(request: number, method: number, reason: Reason): void {
    const name = this.welcome.table.methods[method]?.fullName ?? `method ${method}`;
    if (request === 0) this.context.listeners.fault(new CallError(name, reason));
    else this.#pending.get(request)?.call.fail(reason);
  }

  handleItem(request: number, received: Uint8Array): void {
    const pending = this.#pending.get(request);
    if (pending?.method.reply !== "stream") return;
    if (pending.outstanding >= STREAM_WINDOW) throw badValue("a stream has gone beyond its credit");
    if (isTooLarge(received, this.context.limits)) {
      pending.call.fail({ kind: "over_limit", text: "message_bytes" }, true);
      return;
    }
    // The item waits in its encoded form, which is what the credit bounds.
    const bytes = received.slice();
    pending.outstanding += bytes.length + ITEM_COST;
    pending.call.reply.push(() => {
      this.#noteRead(request, pending, bytes.length + ITEM_COST);
      try {
        return this.#decode(bytes, pending.method);
      } catch (error) {
        pending.call.fail(toReason(error), true);
        throw new CallError(pending.call.name, toReason(error));
      }
    });
  }

  failAll(cause: LeaveReason): void {
    for (const { call } of this.#pending.values()) call.fail({ kind: "disconnected", cause });
  }

  #encodeArguments(given: unknown[], method: Method): Uint8Array {
    const { limits } = this.context;
    const { length } = method.argNames;
    if (given.length > length) throw new Violation({ kind: "mismatch", text: `it takes ${length} arguments` });
    const padded = Array.from({ length }, (_, index) => given[index]);
    const args = encode(padded, method.args, limits, this.welcome.hasShapes);
    const maxBytes = method.delivery === "unreliable" ? UNRELIABLE_BYTES : limits.messageBytes;
    if (args.length > Math.min(maxBytes, this.welcome.messageBytes)) throw overLimit("message_bytes");
    if (this.outbound.backlogBytes + args.length > limits.backlogBytes) throw overLimit("backlog_bytes");
    return args;
  }

  #expectAnswer(call: Call, method: Method, lane: number): number {
    const { limits } = this.context;
    const streams = method.reply === "stream" ? 1 : 0;
    if (this.#pending.size >= limits.pendingReplies) throw overLimit("pending_replies");
    if (this.#streams + streams > limits.streams) throw overLimit("streams");
    const request = ++this.#lastRequest;
    this.#pending.set(request, { call, method, lane, outstanding: 0, read: 0 });
    this.#streams += streams;
    call.wasSent = true;
    call.args = [];
    call.onEnd = (isEarly) => {
      this.#pending.delete(request);
      this.#streams -= streams;
      if (isEarly && this.welcome.hasStreams) this.outbound.write(lane, [Code.Notice, Extended.Cancel, request]);
    };
    if (streams > 0) call.startStream();
    else call.limitTime(limits.replyTimeout);
    return request;
  }

  #noteRead(request: number, pending: Pending, cost: number): void {
    pending.read += cost;
    if (pending.read < CREDIT_STEP || pending.call.hasEnded) return;
    this.outbound.write(pending.lane, [Code.Notice, Extended.Credit, request, pending.read]);
    this.acknowledge(pending.lane);
    pending.outstanding -= pending.read;
    pending.read = 0;
  }

  #decode(bytes: Uint8Array, method: Method): unknown {
    const { limits } = this.context;
    if (isTooLarge(bytes, limits)) throw overLimit("message_bytes");
    return decode(bytes, method.returns, limits).value;
  }
}
