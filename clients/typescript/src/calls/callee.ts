// Runs the server's calls: it tells the listeners, and sends what a handler answers.

import { badValue, CallError, overLimit, precedesTheHandler, toReason, Violation } from "../errors.js";
import { isTooLarge } from "../limits.js";
import { topic } from "../listeners.js";
import type { Outbound } from "../session/outbound.js";
import type { SessionContext } from "../session/session.js";
import type { CallInfo, PeerId, Reason } from "../types.js";
import { decode } from "../values/decode.js";
import { encode } from "../values/encode.js";
import { Code, Extended, ITEM_COST, STREAM_WINDOW } from "../wire/codes.js";
import type { Welcome } from "../wire/greeting.js";
import { writeReason } from "../wire/reasons.js";
import { NIL } from "../wire/scan.js";
import type { Method } from "../wire/table.js";
import type { Notifications } from "../world/notifications.js";
import type { Part } from "../world/part.js";

/** How often a stream that waits for a smaller backlog looks again. */
const BACKLOG_POLL = 100;

type Handler = (args: object, call: CallInfo & { signal: AbortSignal }) => unknown;
export type Handlers = Map<string, Handler>;

export interface IncomingCall {
  method: Method;
  handle: number;
  request: number | undefined;
  caller: PeerId;
  stamp: bigint | undefined;
  sent: number;
  args: Uint8Array;
}

/** A call whose handler has not finished. */
interface Served {
  call: IncomingCall;
  request: number;
  abort: AbortController;
  /** The cost of the items that were sent, less the credit. */
  outstanding: number;
  wake: (() => void) | undefined;
}

export class Callee {
  readonly #served = new Map<number, Served>();
  #streams = 0;
  /** The memory of the arguments that unfinished handlers hold. */
  #heldBytes = 0;

  constructor(
    readonly welcome: Welcome,
    readonly context: SessionContext,
    readonly outbound: Outbound,
    readonly notifications: Notifications,
  ) {}

  run(call: IncomingCall, part: Part | undefined): void {
    const { method, request, caller, sent, stamp } = call;
    const { listeners, handlers, limits } = this.context;
    if (request !== undefined && this.#served.has(request)) throw badValue("two calls have the same request number");
    if (part?.type.name !== method.type) {
      this.#refuse(call, { kind: "no_target" });
      return;
    }
    if (stamp !== undefined && !part.acceptCall(`${method.number} ${caller}`, stamp)) return;
    const topics = [...new Set([method.name, method.event ?? method.name])]
      .map((name) => topic("call", method.type, name))
      .filter((name) => listeners.has(name));
    const handler = handlers.get(topic("call", method.type, method.name));
    if (!handler) {
      if (method.reply !== "none") this.#refuse(call, { kind: "no_handler" });
      else if (request !== undefined) this.#answer(call, request, Uint8Array.of(NIL));
      if (topics.length === 0) return;
    }
    try {
      if (isTooLarge(call.args, limits)) throw overLimit("message_bytes");
      const { value, size } = decode(call.args, method.args, limits);
      const args = Object.fromEntries(method.argNames.map((name, index) => [name, (value as unknown[])[index]]));
      const info = { target: part.object.id, caller, sent };
      if (handler) this.#start(call, size, (signal) => handler(args, { ...info, signal }));
      // The listeners run after the call's effects, which are the frames that follow.
      for (const name of topics) this.notifications.add(() => listeners.emit(name, args, info));
    } catch (error) {
      if (handler) this.#refuse(call, toReason(error));
      listeners.fault(new CallError(method.fullName, toReason(error), false));
    }
  }

  handleCancel(request: number): void {
    const served = this.#served.get(request);
    served?.abort.abort();
    served?.wake?.();
  }

  handleCredit(request: number, cost: number): void {
    const served = this.#served.get(request);
    if (!served) return;
    served.outstanding = Math.max(0, served.outstanding - cost);
    served.wake?.();
  }

  /** Wakes the streams that wait for a smaller backlog. */
  resumeStreams(): void {
    if (this.#streams > 0) for (const served of this.#served.values()) served.wake?.();
  }

  cancelAll(): void {
    for (const request of this.#served.keys()) this.handleCancel(request);
  }

  #start(incoming: IncomingCall, size: number, run: (signal: AbortSignal) => unknown): void {
    const { limits } = this.context;
    const streams = incoming.method.reply === "stream" ? 1 : 0;
    if (this.#served.size >= limits.pendingReplies) throw overLimit("pending_replies");
    if (this.#streams + streams > limits.streams) throw overLimit("streams");
    if (this.#heldBytes + size > limits.backlogBytes) throw overLimit("backlog_bytes");
    // The encoded arguments are a view of the lane's buffer, which must not be kept alive.
    const call = { ...incoming, args: new Uint8Array() };
    // A call that awaits no answer still counts against the limits, under a number that no request has.
    let request = call.request ?? -1;
    while (call.request === undefined && this.#served.has(request)) request--;
    const served = { call, request, abort: new AbortController(), outstanding: 0, wake: undefined };
    this.#served.set(request, served);
    this.#streams += streams;
    this.#heldBytes += size;
    void this.#serve(served, run).then(() => {
      this.#served.delete(request);
      this.#streams -= streams;
      this.#heldBytes -= size;
    });
  }

  async #serve(served: Served, run: (signal: AbortSignal) => unknown): Promise<void> {
    const { call, request } = served;
    const { signal } = served.abort;
    try {
      const result = await run(signal);
      if (call.request === undefined) return;
      const isStream = call.method.reply === "stream";
      if (isStream) await this.#stream(served, result as AsyncIterable<unknown>);
      if (!signal.aborted)
        this.#answer(call, request, isStream ? Uint8Array.of(NIL) : this.#encode(result, call.method));
    } catch (error) {
      if (signal.aborted) return;
      this.#refuse(call, reasonAfterRunning(error));
      this.context.listeners.fault(error);
    }
  }

  async #stream(served: Served, items: AsyncIterable<unknown>): Promise<void> {
    const { call, request, abort } = served;
    const isBackedUp = () => this.outbound.backlogBytes >= this.context.limits.backlogBytes / 2;
    for await (const item of items) {
      const bytes = this.#encode(item, call.method);
      while (!abort.signal.aborted && (served.outstanding >= STREAM_WINDOW || isBackedUp())) {
        await new Promise<void>((resolve) => {
          served.wake = resolve;
          // A server that keeps nothing for a resume sends no acknowledgement that could wake the stream.
          if (!this.outbound.isResumable && isBackedUp()) setTimeout(resolve, BACKLOG_POLL);
        });
      }
      if (abort.signal.aborted) return;
      served.outstanding += bytes.length + ITEM_COST;
      this.outbound.write(this.outbound.laneOf(call.method.channel), [Code.Notice, Extended.Item, request, bytes]);
    }
  }

  #encode(value: unknown, method: Method): Uint8Array {
    const bytes = encode(value, method.returns, this.context.limits, this.welcome.hasShapes);
    if (bytes.length > this.welcome.messageBytes) throw overLimit("message_bytes");
    if (this.outbound.backlogBytes + bytes.length > this.context.limits.backlogBytes) throw overLimit("backlog_bytes");
    return bytes;
  }

  #answer({ method }: IncomingCall, request: number, value: Uint8Array): void {
    this.outbound.write(this.outbound.laneOf(method.channel), [Code.Answer, request, value]);
  }

  #refuse({ method, request, handle }: IncomingCall, reason: Reason): void {
    if (request === undefined) return;
    const frame = [Code.Refusal, request, method.number, handle, writeReason(reason)];
    this.outbound.write(this.outbound.laneOf(method.channel), frame);
  }
}

function reasonAfterRunning(error: unknown): Reason {
  // The exception's own text stays on this machine, as a panic's does.
  if (!(error instanceof Violation)) return { kind: "panicked", text: "the handler threw" };
  // Such a reason would tell the server that it is safe to call again.
  return precedesTheHandler(error.reason) ? { kind: "unanswered" } : error.reason;
}
