// The client's public interface.

import type { CallInfo, CallOptions, ConnectionState, Id, PeerId, RemoteType, UntypedGame } from "./types.js";

export type Game<G> = { [T in keyof G]: RemoteType };
type Name<G> = keyof G & string;
type Singleton<G extends Game<G>> = { [T in Name<G>]: true extends G[T]["singleton"] ? T : never }[Name<G>];
type Handler<H, T extends string> = H extends { args: infer Args; returns: infer Returns }
  ? (args: Args, call: CallInfo<T> & { readonly signal: AbortSignal }) => Returns | Promise<Returns>
  : never;

/** Removes the listener or the handler. */
type Unsubscribe = () => void;

/** A connection to a game, and the objects that it sees. `G` comes from `farcall generate typescript`. */
export interface Client<G extends Game<G> = UntypedGame> {
  readonly state: ConnectionState;
  /** This client's id. Like the two names, it is undefined until the server has let the client in. */
  readonly peerId: PeerId | undefined;
  readonly name: string | undefined;
  readonly serverName: string | undefined;
  /** The round-trip time in milliseconds. It is 0 until it has been measured. */
  readonly ping: number;
  /** Whether the packets pass through a relay. That is so only after joining by code. */
  readonly isRelayed: boolean;
  /** An estimate of the time since the server started, in milliseconds. */
  readonly serverTime: number;
  /** The server time that `interpolated` shows. It does not change while your code runs without a pause. */
  readonly renderTime: number;

  /** Waits until the state is `connected`. If the client closes first, the error has the state's message. */
  connected(): Promise<void>;
  /** Delivers the calls that you have made, and leaves. The promise never rejects. */
  disconnect(): Promise<void>;
  /** Runs the listener at each change of `state`. The first change always comes after `connect` has returned. */
  onState(listener: (state: ConnectionState) => void): Unsubscribe;
  /**
   * Runs the listener for each error that has nowhere else to go: a failed call that nobody awaits, a value that cannot
   * be read, or an exception in one of your callbacks. Without a listener, these go to the console.
   */
  onFault(listener: (error: Error) => void): Unsubscribe;

  /** Returns the methods of a singleton. */
  at<T extends Singleton<G>>(singleton: T, options?: CallOptions): G[T]["methods"];
  /** Returns the methods of an object. If two of its parts have a method of the same name, also give the `type`. */
  at<T extends Name<G>>(id: Id<T>, options?: CallOptions & { type?: NoInfer<T> }): G[T]["methods"];
  /** Runs the listener for each call with this event. A method without an event goes by its own name. */
  on<T extends Name<G>, E extends Name<G[T]["events"]>>(
    type: T,
    event: E,
    listener: (args: G[T]["events"][E], call: CallInfo<T>) => void,
  ): Unsubscribe;
  /** Answers the server's calls of a method that returns a value. It replaces the method's earlier handler. */
  handle<T extends Name<G>, M extends Name<G[T]["handlers"]>>(
    type: T,
    method: M,
    handler: Handler<G[T]["handlers"][M], T>,
  ): Unsubscribe;

  /** Returns the fields of a singleton. A change makes a new object, so what you hold never changes. */
  get<T extends Singleton<G>>(singleton: T): G[T]["fields"] | undefined;
  /** Returns the fields of an object's part. A change makes a new object, so what you hold never changes. */
  get<T extends Name<G>>(type: T, id: Id): G[T]["fields"] | undefined;
  /** Returns the objects that have a part of this type. */
  ids<T extends Name<G>>(type: T): Id<T>[];
  /** Returns the first object of this type that this client owns. */
  mine<T extends Name<G>>(type: T): Id<T> | undefined;
  owner(id: Id): PeerId | undefined;
  parent(id: Id): Id | undefined;
  children(id: Id): Id[];
  /**
   * Returns the value that a `latest` field had at `renderTime`. Floats are blended, also inside arrays and structs,
   * and an `Angle` turns the shorter way. For another rule, pass `blend`. Its `t` goes above 1 to extrapolate.
   */
  interpolated<T extends Name<G>, F extends Name<G[T]["fields"]>>(
    type: T,
    id: Id,
    field: F,
    blend?: (from: G[T]["fields"][F], to: G[T]["fields"][F], t: number) => G[T]["fields"][F],
  ): G[T]["fields"][F] | undefined;

  /** Runs the listener for each part of this type that appears from now on. */
  onAppear<T extends Name<G>>(type: T, listener: (id: Id<T>, fields: G[T]["fields"]) => void): Unsubscribe;
  onChange<T extends Name<G>>(
    type: T,
    listener: (id: Id<T>, fields: G[T]["fields"], changed: readonly Name<G[T]["fields"]>[]) => void,
  ): Unsubscribe;
  /** The listener gets the part's last fields. `moved` means that the client has left the zone. */
  onGone<T extends Name<G>>(
    type: T,
    listener: (id: Id<T>, fields: G[T]["fields"], why: "despawned" | "out_of_sight" | "detached" | "moved") => void,
  ): Unsubscribe;
  onOwner<T extends Name<G>>(type: T, listener: (id: Id<T>, owner: PeerId) => void): Unsubscribe;
  onParent<T extends Name<G>>(type: T, listener: (id: Id<T>, parent: Id | undefined) => void): Unsubscribe;
}
