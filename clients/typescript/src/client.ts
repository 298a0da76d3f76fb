// Puts the parts together behind the public interface.

import type { Client, Game } from "./api.js";
import { Call } from "./calls/call.js";
import type { Handlers } from "./calls/callee.js";
import { CallQueue } from "./calls/queue.js";
import { withDefaults } from "./limits.js";
import { Listeners, topic } from "./listeners.js";
import { Connection } from "./session/connection.js";
import type { CallOptions, ConnectionState, ConnectOptions, UntypedGame } from "./types.js";
import { blend } from "./values/blend.js";
import { helloOf } from "./wire/greeting.js";

type Listener = (...args: never[]) => unknown;

/**
 * Starts to join the server of a web invite, and returns at once. Calls wait until the server has let the client in.
 * If the client cannot join, its state becomes `closed`.
 */
export function connect<G extends Game<G> = UntypedGame>(invite: string, options: ConnectOptions = {}): Client<G> {
  // `G` exists only for the compiler. At run time, the server's table checks every call.
  return new DynamicClient(invite, options) satisfies Record<keyof Client, unknown> as unknown as Client<G>;
}

class DynamicClient {
  readonly #listeners = new Listeners();
  readonly #handlers: Handlers = new Map();
  readonly #connection: Connection;
  readonly #calls: CallQueue;

  constructor(invite: string, options: ConnectOptions) {
    const limits = withDefaults(options.limits);
    const context = { limits, listeners: this.#listeners, handlers: this.#handlers };
    this.#connection = new Connection(helloOf(options, limits), context, {
      progressed: () => this.#calls.sendReady(),
      stateChanged: () => {
        this.#calls.sendReady();
        this.#listeners.emit("state", this.state);
      },
    });
    this.#calls = new CallQueue(this.#connection);
    queueMicrotask(() => this.#connection.start(invite, options.code));
  }

  get state() {
    return this.#connection.state;
  }

  get peerId() {
    return this.#connection.session?.welcome.peer;
  }

  get name() {
    return this.#connection.session?.welcome.name;
  }

  get serverName() {
    return this.#connection.session?.welcome.serverName;
  }

  get isRelayed() {
    return this.#connection.isRelayed;
  }

  get ping() {
    return this.#connection.session?.clock.roundTrip ?? 0;
  }

  get serverTime() {
    return this.#connection.session?.clock.now ?? 0;
  }

  get renderTime() {
    return Math.max(0, this.#world?.renderClock.time ?? 0);
  }

  get #world() {
    return this.#connection.session?.world;
  }

  connected() {
    return new Promise<void>((resolve, reject) => {
      const check = (state: ConnectionState) => {
        if (state.status === "closed") reject(new Error(state.message, { cause: state.reason }));
        else if (state.status === "connected") resolve();
        else return;
        unsubscribe();
      };
      const unsubscribe = this.onState(check);
      check(this.state);
    });
  }

  disconnect() {
    this.#connection.leave({ kind: "left" });
    return this.#connection.finished;
  }

  onState(listener: Listener) {
    return this.#listeners.add("state", listener);
  }

  onFault(listener: Listener) {
    return this.#listeners.add("fault", listener);
  }

  at(target: bigint | string, options: CallOptions = {}) {
    const call = (name: string, args: unknown[]) => {
      const made = new Call(target, name, args, options, this.#listeners);
      this.#calls.submit(made);
      return made.reply;
    };
    const get = (_: object, name: string | symbol) => {
      // With a `then`, this object would pass for a promise. A method of that name is called as `then$`.
      if (typeof name !== "string" || name === "then") return undefined;
      return (...args: unknown[]) => call(name === "then$" ? "then" : name, args);
    };
    return new Proxy({}, { get });
  }

  on(type: string, event: string, listener: Listener) {
    return this.#listeners.add(topic("call", type, event), listener);
  }

  handle(type: string, method: string, handler: (args: object, call: object) => unknown) {
    const key = topic("call", type, method);
    this.#handlers.set(key, handler);
    return () => {
      if (this.#handlers.get(key) === handler) this.#handlers.delete(key);
    };
  }

  get(type: string, id?: bigint) {
    return (id === undefined ? this.#world?.partsOf(type)[0] : this.#world?.object(id)?.parts.get(type))?.fields;
  }

  ids(type: string) {
    return Array.from(this.#world?.ofType(type) ?? [], (part) => part.object.id);
  }

  mine(type: string) {
    for (const { object } of this.#world?.ofType(type) ?? []) if (object.owner === this.peerId) return object.id;
    return undefined;
  }

  owner(id: bigint) {
    return this.#world?.object(id)?.owner;
  }

  parent(id: bigint) {
    return this.#world?.object(id)?.parent;
  }

  children(id: bigint) {
    return this.#world?.children(id) ?? [];
  }

  interpolated(type: string, id: bigint, name: string, custom?: (from: unknown, to: unknown, t: number) => unknown) {
    const part = this.#world?.object(id)?.parts.get(type);
    const slot = part?.slots.find(({ field }) => field.name === name);
    const drawn = slot?.track?.draw();
    if (!slot || !drawn) return slot?.value;
    const { from, to, t } = drawn;
    if (t === 0 || t === 1) return t === 0 ? from : to;
    return custom ? custom(from, to, t) : blend(from, to, t, slot.field.shape, slot.field.isAngle);
  }

  onAppear(type: string, listener: Listener) {
    return this.#listeners.add(topic("appear", type), listener);
  }

  onChange(type: string, listener: Listener) {
    return this.#listeners.add(topic("change", type), listener);
  }

  onGone(type: string, listener: Listener) {
    return this.#listeners.add(topic("gone", type), listener);
  }

  onOwner(type: string, listener: Listener) {
    return this.#listeners.add(topic("owner", type), listener);
  }

  onParent(type: string, listener: Listener) {
    return this.#listeners.add(topic("parent", type), listener);
  }
}
