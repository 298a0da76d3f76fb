// Joins a server, resumes after a lost connection, and follows a zone's directions.

import { badValue, describeLeave, messageOf, toLeaveReason } from "../errors.js";
import { Timer } from "../timer.js";
import { FailedDials } from "../transport/failed-dials.js";
import { type Invite, parseCode, parseInvite } from "../transport/invite.js";
import { Link, whyUnsupported } from "../transport/link.js";
import type { ConnectionState, LeaveReason } from "../types.js";
import { encode } from "../values/encode.js";
import { ANY } from "../values/shape.js";
import { pack } from "../wire/bytes.js";
import { Code } from "../wire/codes.js";
import { type Directions, type Greeting, MAX_GREETING_BYTES, readGreeting } from "../wire/greeting.js";
import { decodeLeniently, readLeaveReason, writeReason } from "../wire/reasons.js";
import { Inbound, readBatch } from "./inbound.js";
import { Scheduler } from "./scheduler.js";
import { Session, type SessionContext } from "./session.js";

/** How long one server may take to answer a dial, while there are others to try. */
const DIAL_TIMEOUT = 3000;
const DIAL_PAUSE = 250;
/** So many dials follow each other without a pause: to the next zone, back, and there again. */
const PROMPT_DIALS = 3;
/** How long the rest of the lanes may take after a `Goodbye`, or the close after the end of the lanes. */
const DRAIN_TIMEOUT = 5000;
/** A stay that is shorter than this does not end the growing pause between dials. */
const SHORT_STAY = 1000;
const MAX_WAITING_DATAGRAMS = 256;

export interface ConnectionEvents {
  stateChanged(): void;
  /** Batches have run, so the target of a queued call may be here now. */
  progressed(): void;
}

export class Connection {
  state: ConnectionState = { status: "connecting" };
  /** It stays after the connection has closed, so that the game can still read the objects. */
  session: Session | undefined;
  /** Resolves when the last link has closed. */
  finished = Promise.resolve();
  #invite: Invite | undefined;
  #link: Link | undefined;
  #phase: "dialling" | "greeting" | "open" = "dialling";
  #directions: Directions | undefined;
  #nextInvite = 0;
  #dials = 0;
  #openedAt = 0;
  readonly #failedDials = new FailedDials();
  /** It runs until the next dial, or until the present step of a dial has taken too long. */
  readonly #stepTimer = new Timer();
  /** It ends a resume or a move between zones. */
  readonly #deadline = new Timer();

  constructor(
    readonly hello: object,
    readonly context: SessionContext,
    readonly events: ConnectionEvents,
  ) {}

  start(invite: string, code: string | undefined): void {
    if (this.#isClosed()) return;
    const unsupported = whyUnsupported();
    if (unsupported !== undefined) {
      this.#close({ kind: "unsupported", text: unsupported });
      return;
    }
    try {
      this.#invite = { ...parseInvite(invite), ...(code !== undefined && { code: parseCode(code) }) };
    } catch (error) {
      this.#close({ kind: "bad_invite", text: messageOf(error) });
      return;
    }
    (globalThis as Partial<EventTarget>).addEventListener?.("pagehide", this.#leavePage);
    this.#dial(this.#invite, this.context.limits.connectTimeout);
  }

  /** Firefox would keep the session of a page that it has cached for its back button. */
  readonly #leavePage = () => {
    this.#dropLink(writeReason({ kind: "left" }));
    this.#close({ kind: "left" });
  };

  get isRelayed(): boolean {
    return this.#link?.isRelayed ?? false;
  }

  /** Closes for a reason of this side, and tells the server. */
  leave(reason: LeaveReason): void {
    if (this.#isClosed()) return;
    const link = this.#link;
    const bytes = writeReason(reason);
    if (link && this.session && this.#phase === "open") {
      this.session.outbound.finish([Code.Goodbye, bytes]);
      this.finished = link.finish(bytes);
    } else {
      link?.close(bytes);
    }
    this.#link = undefined;
    this.#close(reason);
  }

  #dial(invite: Invite, timeout: number): void {
    const inbound = new Inbound(this.context.limits.backlogBytes);
    this.#phase = "dialling";
    this.#dials++;
    const isTooSoon = this.#failedDials.isTooSoon(invite.address);
    this.#stepTimer.set(isTooSoon ? 0 : timeout, () => this.#lost());
    if (isTooSoon) return;
    const started = performance.now();
    const scheduler = new Scheduler();
    const fail = (error: unknown) => this.leave(toLeaveReason(error));
    // A task may run later, when the link has been given up.
    const task = (run: () => unknown) => () => {
      try {
        return this.#link === link && run() === true;
      } catch (error) {
        fail(error);
        return false;
      }
    };
    const read = task(() => this.#read(link, inbound, scheduler));
    const link: Link = new Link(invite, {
      opened: () => {
        this.#failedDials.succeeded(invite.address);
        this.#sendHello(link, invite);
      },
      data: (lane, bytes) => {
        inbound.push(lane, bytes);
        scheduler.add(read);
      },
      datagram: (bytes) => {
        if (this.#phase !== "open" || scheduler.waiting >= MAX_WAITING_DATAGRAMS) return;
        scheduler.add(task(() => this.session?.run(readBatch(bytes, undefined))));
      },
      drained: () => scheduler.add(task(() => this.#drained())),
      closed: (reason) => {
        if (!reason && this.#phase === "dialling") this.#failedDials.failed(invite.address, started);
        scheduler.add(task(() => this.#linkClosed(reason)));
      },
      failed: fail,
    });
    this.#link = link;
  }

  #sendHello(link: Link, { ticket }: Invite): void {
    const { session, context } = this;
    const hello = session
      ? { resume: { token: session.welcome.token, origin: session.welcome.origin, taken: session.taken } }
      : { ...this.hello, ticket, pass: this.#directions?.pass };
    const bytes = encode(hello, ANY, context.limits);
    link.send(0, pack([bytes.length, bytes]));
    this.#phase = "greeting";
    // The server's own time-out comes first, because it gives a better reason.
    const { connectTimeout, approvalTimeout } = context.limits;
    const timeout = !session
      ? connectTimeout + approvalTimeout + 1000
      : this.#hasInvites()
        ? DIAL_TIMEOUT
        : connectTimeout;
    this.#stepTimer.set(timeout, () => this.#lost());
  }

  /** Returns true if it has to go on in the next slice. */
  #read(link: Link, inbound: Inbound, scheduler: Scheduler): boolean {
    if (this.#phase === "greeting") {
      const bytes = inbound.takeGreeting(MAX_GREETING_BYTES);
      if (bytes) this.#greeted(link, readGreeting(bytes, this.context.limits));
    }
    const session = this.session;
    while (session && this.#link === link && this.#phase === "open") {
      if (scheduler.isSpent) return true;
      const batch = inbound.takeBatch(session.mainBatches);
      if (!batch) break;
      session.run(batch);
      this.#directions = session.directions ?? this.#directions;
      if (this.#link !== link) break;
      if (session.goodbye && !this.#stepTimer.isSet) this.#stepTimer.set(DRAIN_TIMEOUT, () => this.#lost());
      this.events.progressed();
      if (session.isSynced && this.state.status === "loading") this.#setState({ status: "connected" });
    }
    return false;
  }

  #drained(): void {
    if (this.session?.goodbye) this.#dismissed(this.session.goodbye);
    else this.#stepTimer.set(DRAIN_TIMEOUT, () => this.#lost());
  }

  #linkClosed(reason: Uint8Array | undefined): void {
    if (reason) this.#dismissed(this.session?.goodbye ?? readLeaveReason(decodeLeniently(reason)));
    else this.#lost();
  }

  #greeted(link: Link, greeting: Greeting): void {
    if (greeting.kind === "goodbye") {
      this.#dismissed(greeting.reason);
    } else if (greeting.kind === "redirect" && !this.session) {
      this.#directions = greeting.directions;
      this.#nextInvite = 0;
      this.#dismissed({ kind: "moved", text: greeting.to });
    } else if (greeting.kind === "welcome" && !this.session) {
      this.session = new Session(greeting.welcome, this.context);
      this.#open(link, this.session, []);
    } else if (greeting.kind === "resumed" && this.session) {
      this.#open(link, this.session, greeting.taken);
    } else {
      throw badValue("the server's greeting does not fit the hello");
    }
  }

  #open(link: Link, session: Session, taken: number[]): void {
    session.attach(link, taken);
    this.#phase = "open";
    this.#openedAt = performance.now();
    this.#nextInvite = 0;
    this.#stepTimer.clear();
    this.#deadline.clear();
    this.#setState({ status: session.isSynced ? "connected" : "loading" });
  }

  /** The link has failed, or has taken too long. */
  #lost(): void {
    const { session } = this;
    if (session?.goodbye) {
      this.#dismissed(session.goodbye);
      return;
    }
    const phase = this.#phase;
    const problem = this.#link?.problem;
    this.#dropLink();
    if (!session) {
      this.#moveOrClose(phase === "dialling" ? this.#unreachable(problem) : { kind: "timed_out" });
    } else if (
      !session.outbound.isResumable ||
      (phase !== "open" && this.#hasInvites() && this.#dials >= PROMPT_DIALS)
    ) {
      // A zone that does not answer may be dead, and another server may have taken it over.
      this.#moveOrClose({ kind: "timed_out" });
    } else {
      this.#resume(session);
    }
  }

  #resume(session: Session): void {
    const invite = this.#invite;
    const timeout = this.#hasInvites() ? DIAL_TIMEOUT / PROMPT_DIALS : DIAL_TIMEOUT;
    // On a slow link a handshake may take longer than the first dials allow.
    const patience = Math.min(timeout * (1 + this.#dials), Math.max(timeout, this.context.limits.connectTimeout));
    this.#stepTimer.set(DIAL_PAUSE * Math.min(this.#dials, 4), () => invite && this.#dial(invite, patience));
    if (this.state.status === "resuming") return;
    this.#deadline.set(session.welcome.resumeGrace, () => {
      this.#dropLink();
      this.#moveOrClose({ kind: "timed_out" });
    });
    this.#setState({ status: "resuming" });
  }

  /** The server has ended the connection for this reason. */
  #dismissed(reason: LeaveReason): void {
    const isDialRefused = this.#phase !== "open" && refusesOnlyTheDial(reason);
    // The server knows the reason. An empty one means that this side has no complaint of its own.
    this.#dropLink(isDialRefused ? undefined : new Uint8Array());
    if (isDialRefused && this.session) this.#resume(this.session);
    else if (isDialRefused || mayTryElsewhere(reason)) this.#moveOrClose(reason);
    else this.#close(reason);
  }

  #moveOrClose(reason: LeaveReason): void {
    if (!this.#hasInvites()) {
      const text = reason.kind === "moved" ? `the zone "${reason.text}" does not accept browsers` : undefined;
      this.#close(text === undefined ? reason : { kind: "unreachable", text });
      return;
    }
    const { session, state, context } = this;
    if (state.status !== "moving") {
      const text = "the zone that holds this player did not come back in time (limit `rejoin_timeout`)";
      this.#deadline.set(context.limits.rejoinTimeout, () => this.#close({ kind: "unreachable", text }));
    }
    if (state.status === "resuming") this.#dials = 0;
    // The pause grows, because all players of a dead zone are asking the other zones at once.
    this.#stepTimer.set(DIAL_PAUSE * Math.min(Math.floor(this.#dials / PROMPT_DIALS), 8), () => this.#dialNextZone());
    this.session = undefined;
    session?.end(reason);
    const zone = reason.kind === "moved" ? reason.text : state.status === "moving" ? state.zone : undefined;
    if (state.status !== "moving" || state.zone !== zone) this.#setState({ status: "moving", zone });
    session?.world.clear();
  }

  #dialNextZone(): void {
    const invites = this.#directions?.invites ?? [];
    try {
      this.#invite = parseInvite(invites[this.#nextInvite++ % invites.length] ?? "");
      this.#dial(this.#invite, DIAL_TIMEOUT);
    } catch (error) {
      this.#dials++;
      this.#moveOrClose({ kind: "unreachable", text: messageOf(error) });
    }
  }

  #dropLink(reason?: Uint8Array): void {
    if (this.#phase === "open" && performance.now() - this.#openedAt >= SHORT_STAY) this.#dials = 0;
    this.#link?.close(reason);
    this.#link = undefined;
    this.#phase = "dialling";
    this.#stepTimer.clear();
    this.session?.detach();
  }

  #close(reason: LeaveReason): void {
    if (this.#isClosed()) return;
    (globalThis as Partial<EventTarget>).removeEventListener?.("pagehide", this.#leavePage);
    this.#dropLink();
    this.#deadline.clear();
    this.state = { status: "closed", reason, message: describeLeave(reason) };
    this.session?.end(reason);
    this.events.stateChanged();
  }

  #setState(state: ConnectionState): void {
    if (this.#isClosed()) return;
    this.state = state;
    this.events.stateChanged();
  }

  #isClosed(): boolean {
    return this.state.status === "closed";
  }

  #hasInvites(): boolean {
    return (this.#directions?.invites.length ?? 0) > 0;
  }

  /** A failed handshake tells a page nothing, so the text can only list the causes. */
  #unreachable(problem: string | undefined): LeaveReason {
    if (problem !== undefined) return { kind: "unreachable", text: problem };
    const trust = this.#invite?.key
      ? "it may have another key, or this device's clock or the server's may be more than three days off"
      : "or its certificate may not be from an authority that this browser trusts, which calls for a web invite";
    const causes = `it may not be running, UDP may be blocked, it may not have browsers enabled, ${trust}`;
    return {
      kind: "unreachable",
      text: `cannot reach the server at ${this.#invite?.address ?? "its address"}: ${causes}. After many failed tries, reload the page`,
    };
  }
}

/** Whether the server gives this reason before it knows who is dialling. It then says nothing about the player. */
function refusesOnlyTheDial(reason: LeaveReason): boolean {
  const limits = ["hello_timeout", "connections", "connections_per_address", "pending_handshakes"];
  return reason.kind === "over_limit" && limits.includes(reason.text);
}

function mayTryElsewhere(reason: LeaveReason): boolean {
  if (reason.kind === "over_limit") return reason.text === "approval_timeout";
  return ["moved", "timed_out", "server_closed", "unreachable"].includes(reason.kind);
}
