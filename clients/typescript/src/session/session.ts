// One stay on one server, from its welcome on. It outlives a lost connection, and runs the frames that arrive.

import { Callee, type Handlers, type IncomingCall } from "../calls/callee.js";
import { Caller } from "../calls/caller.js";
import { badValue, overLimit } from "../errors.js";
import { type AllLimits, MIB } from "../limits.js";
import type { Listeners } from "../listeners.js";
import { Timer } from "../timer.js";
import type { Link } from "../transport/link.js";
import type { LeaveReason } from "../types.js";
import { pack } from "../wire/bytes.js";
import { CallKind, Code, Extended, LANES } from "../wire/codes.js";
import { type Directions, readDirections, type Welcome } from "../wire/greeting.js";
import { decodeLeniently, readLeaveReason, readReason } from "../wire/reasons.js";
import { member } from "../wire/record.js";
import { noteWork, workDone } from "../work.js";
import { Notifications } from "../world/notifications.js";
import { StateReader } from "../world/state-reader.js";
import { World } from "../world/world.js";
import { ServerClock } from "./clock.js";
import type { Batch } from "./inbound.js";
import { Outbound } from "./outbound.js";

const ACKNOWLEDGE_BYTES = 32_768;
const MAX_NOTICE_BYTES = 65_536;
const MAX_EARLY_CALLS = 256;
const FRAME_WORK = 256;
const MIN_BATCH_WORK = 32 * MIB;
/** The datagrams of one server flush arrive together, and share one acknowledgement. */
const MOTION_ACK_INTERVAL = 8;

export interface SessionContext {
  limits: AllLimits;
  listeners: Listeners;
  handlers: Handlers;
}

export class Session {
  /** How many batches of each lane have run. */
  readonly taken = Array<number>(LANES).fill(0);
  readonly outbound: Outbound;
  readonly clock: ServerClock;
  readonly world: World;
  readonly caller: Caller;
  isSynced = false;
  goodbye: LeaveReason | undefined;
  directions: Directions | undefined;
  readonly #callee: Callee;
  readonly #state: StateReader;
  readonly #notifications = new Notifications();
  readonly #pingTimer = new Timer();
  /** The calls in datagrams that have overtaken the spawn of their target. */
  #earlyCalls: { after: number; call: IncomingCall }[] = [];
  #unacknowledgedBytes = 0;
  #nextMotionAck = 0;
  #hasEnded = false;

  constructor(
    readonly welcome: Welcome,
    readonly context: SessionContext,
  ) {
    this.outbound = new Outbound(welcome.messageBytes, welcome.resumeGrace > 0);
    this.clock = new ServerClock(welcome.time);
    this.world = new World(welcome, context, this.clock, this.#notifications);
    this.#state = new StateReader(this.world, context.limits);
    this.caller = new Caller(welcome, context, this.outbound, (lane) => this.#acknowledge(lane));
    this.#callee = new Callee(welcome, context, this.outbound, this.#notifications);
  }

  get mainBatches(): number {
    return this.taken[0] ?? 0;
  }

  attach(link: Link, taken: readonly number[]): void {
    this.outbound.attach(link, taken);
    this.#keepPinging();
  }

  detach(): void {
    this.outbound.detach();
    this.#pingTimer.clear();
  }

  end(reason: LeaveReason): void {
    this.#hasEnded = true;
    this.detach();
    this.caller.failAll(reason);
    this.#callee.cancelAll();
  }

  run(batch: Batch): void {
    const { lane, frames } = batch;
    this.#state.begin(batch);
    // A batch runs without a pause, so it may cost only as much as building the largest world twice.
    const maxWork = workDone() + 2 * Math.max(this.context.limits.worldBytes, MIN_BATCH_WORK);
    noteWork(FRAME_WORK);
    while (!frames.isDone && !this.#hasEnded) {
      noteWork(FRAME_WORK);
      if (workDone() > maxWork) throw badValue("a batch takes too much work");
      this.#runFrame(batch);
    }
    if (lane !== undefined) {
      this.taken[lane] = (this.taken[lane] ?? 0) + 1;
      this.#unacknowledgedBytes += frames.source.length;
    }
    this.#notifications.deliver();
    if (lane === 0) this.#runEarlyCalls();
    if (!this.#hasEnded) this.#respond();
  }

  #runFrame(batch: Batch): void {
    const { frames: input } = batch;
    const number = input.number();
    const code = Math.min(number, Code.FirstCall);
    if (code === Code.Notice && (input.source[input.position] ?? 128) < 128) {
      this.#runExtended(input.byte(), batch);
      return;
    }
    if (code >= Code.Stamp && code <= Code.Detach) {
      this.#state.read(code);
      return;
    }
    this.#notifications.deliver();
    if (this.#hasEnded) return;
    switch (code) {
      case Code.Goodbye:
        this.goodbye = readLeaveReason(decodeLeniently(input.value()));
        break;
      case Code.Answer:
        this.caller.handleAnswer(input.number(), input.value());
        break;
      case Code.Refusal: {
        const [request, method] = [input.number(), input.number(), input.u64()];
        this.caller.handleRefusal(request, method, readReason(decodeLeniently(input.value())));
        break;
      }
      case Code.Notice: {
        const notice = decodeLeniently(input.value(), MAX_NOTICE_BYTES);
        const directions = member(notice, "directions");
        if (notice === "synced") this.isSynced = true;
        if (directions) this.directions = readDirections(directions);
        break;
      }
      case Code.Pong:
        this.clock.handlePong(input.number(), input.number(), input.number());
        break;
      case Code.Ack:
        this.outbound.acknowledge(input.number(), input.number());
        this.#callee.resumeStreams();
        break;
      case Code.FirstCall:
        this.#readCall(number - Code.FirstCall, batch);
        break;
      default:
        throw badValue("a frame that a server may not send");
    }
  }

  #runExtended(code: number, { frames: input }: Batch): void {
    switch (code) {
      case Extended.Ran:
      case Extended.Own:
        // Both are about prediction.
        input.u64();
        break;
      case Extended.Cancel:
        this.#notifications.deliver();
        this.#callee.handleCancel(input.number());
        break;
      case Extended.Item:
        this.caller.handleItem(input.number(), input.value());
        break;
      case Extended.Credit:
        this.#callee.handleCredit(input.number(), input.number());
        break;
      default:
        this.#state.readExtended(code);
    }
  }

  #readCall(code: number, { frames: input, lane, sent, after }: Batch): void {
    const method = this.welcome.table.methods[Math.floor(code / 4)];
    if (!method || method.runsOnServerOnly) throw badValue("a call of a method that does not run on a client");
    const kind = code % 4;
    const call: IncomingCall = {
      method,
      sent,
      handle: input.number(),
      request: kind === CallKind.Ask ? input.number() : undefined,
      caller: this.world.peerId(kind >= CallKind.Relayed ? input.u64() : 0n),
      stamp: kind === CallKind.Latest ? input.u64() : undefined,
      args: input.value(),
    };
    this.#state.noteArguments(call.args);
    if (lane === undefined && after > this.mainBatches && !this.world.part(call.handle)) {
      this.#earlyCalls = [...this.#earlyCalls.slice(1 - MAX_EARLY_CALLS), { after, call }];
    } else {
      this.#callee.run(call, this.world.part(call.handle));
    }
  }

  #runEarlyCalls(): void {
    for (const early of this.#earlyCalls.splice(0)) {
      if (early.after > this.mainBatches) this.#earlyCalls.push(early);
      else if (!this.#hasEnded) this.#callee.run(early.call, this.world.part(early.call.handle));
      this.#notifications.deliver();
    }
  }

  /** Sends what the data that has arrived calls for. No timer is needed, so this goes on in a hidden tab. */
  #respond(): void {
    if (this.#unacknowledgedBytes >= ACKNOWLEDGE_BYTES) this.#acknowledge(0);
    if (performance.now() >= this.#nextMotionAck) {
      const acks = this.#state.motion.takeAcks();
      for (const frame of acks) this.outbound.writeUnreliable(frame);
      if (acks.length > 0) this.#nextMotionAck = performance.now() + MOTION_ACK_INTERVAL;
    }
    this.#ping();
    // The game's own calls fail at the limit. Beyond it are only the frames that the server has asked for.
    if (this.outbound.backlogBytes > 2 * this.context.limits.backlogBytes) throw overLimit("backlog_bytes");
  }

  #acks(): number[][] {
    if (!this.outbound.isResumable) return [];
    return this.taken.flatMap((batches, lane) => (batches > 0 ? [[Code.Ack, lane, batches]] : []));
  }

  /** These acknowledgements go on a lane, because a stream would stall if they were lost. */
  #acknowledge(lane: number): void {
    this.#unacknowledgedBytes = 0;
    for (const frame of this.#acks()) this.outbound.write(lane, frame);
  }

  #ping(): void {
    const sent = this.clock.takePing();
    if (sent !== undefined) this.outbound.writeUnreliable(pack([Code.Ping, sent, ...this.#acks().flat()]));
  }

  #keepPinging(): void {
    this.#ping();
    this.#pingTimer.set(this.clock.nextPing - performance.now(), () => this.#keepPinging());
  }
}
