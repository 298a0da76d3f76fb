// The public types, apart from the client itself.

declare const brand: unique symbol;

/** The id of an object that has a part of type `T`. It is a `bigint`, so it works with `===` and as a `Map`'s key. */
export type Id<T extends string = string> = bigint & { readonly [brand]: { readonly part: T } };

/** The id of a client. The server's id is `0n`. */
export type PeerId = bigint & { readonly [brand]: "peer" };

/** Why a client left, or could not join. It is Rust's `LeaveReason`. A later server may send other kinds. */
export type LeaveReason =
  | { readonly kind: "left" | "timed_out" | "too_slow" | "server_closed" | "replaced" }
  | { readonly kind: "kicked" | "moved" | "over_limit" | "bad_message" | "unreachable"; readonly text: string }
  /** `unsupported` means that this browser or page has no WebTransport. */
  | { readonly kind: "unsupported" | "bad_invite"; readonly text: string }
  | { readonly kind: "refused"; readonly refusal: Refusal; readonly text: string };

export type Refusal =
  "full" | "wrong_password" | "name_taken" | "bad_name" | "banned" | "wrong_game" | "wrong_build" | "denied";

/** Why a call failed. It is Rust's `Reason`. A later server may send other kinds. */
export type Reason =
  | { readonly kind: "no_target" | "no_recipient" | "wrong_direction" | "not_owner" | "not_allowed" | "no_handler" }
  | { readonly kind: "unanswered" | "timed_out" | "cancelled" }
  | { readonly kind: "mismatch" | "bad_value" | "over_limit" | "panicked" | "failed"; readonly text: string }
  | { readonly kind: "runaway" | "no_server" | "storage"; readonly text: string }
  | { readonly kind: "disconnected" | "not_connected"; readonly cause: LeaveReason };

export type ConnectionState =
  | { readonly status: "connecting" | "loading" | "connected" | "resuming" }
  /** The client is between two zones. `zone` is undefined if it has lost its zone, and looks for another. */
  | { readonly status: "moving"; readonly zone: string | undefined }
  /** `message` is the reason in words. It may hold the server's text, so show it as text and never as HTML. */
  | { readonly status: "closed"; readonly reason: LeaveReason; readonly message: string };

/** The limits on what a server can make this client hold or wait for. Times are in milliseconds. */
export interface Limits {
  /** The largest encoded size of one call's arguments, one reply or one field. The default is 1 MiB. */
  messageBytes?: number | undefined;
  /** The memory that one decoded value may use. The default is 32 MiB. */
  decodedBytes?: number | undefined;
  /** How deeply a value may be nested. The default is 128. */
  nesting?: number | undefined;
  /** How many reliable bytes may wait, in each direction. The default is 32 MiB. */
  backlogBytes?: number | undefined;
  /** The memory that the objects may use. The default is 256 MiB. */
  worldBytes?: number | undefined;
  /** How many calls may wait to be sent or answered, in each direction. The default is 4,096. */
  pendingReplies?: number | undefined;
  /** How many streams may be open, in each direction. The default is 256. */
  streams?: number | undefined;
  /** The time to reach the server. The default is 10 s. */
  connectTimeout?: number | undefined;
  /** The time that the server has to let the client in. The default is 60 s. */
  approvalTimeout?: number | undefined;
  /** The time to join again while the client is between zones. The default is 2 min. */
  rejoinTimeout?: number | undefined;
  /** How long a call waits for its reply. The default is 30 s. */
  replyTimeout?: number | undefined;
}

export interface ConnectOptions {
  /** With a host's join code, the invite that `connect` gets is that of the matchmaker. */
  code?: string | undefined;
  /** The player's name. Without it, the server makes one up. */
  name?: string | undefined;
  /** A server that states another game or version refuses the client. */
  game?: { name: string; version: string } | undefined;
  password?: string | undefined;
  /** The player's own secret. A connection with the same key replaces an earlier one. */
  playerKey?: string | undefined;
  /** The value that the server's `approve_with` reads. */
  credentials?: unknown;
  limits?: Limits | undefined;
}

export interface CallOptions {
  /** How long to wait for the reply, or for the end of a stream, in milliseconds. */
  timeout?: number | undefined;
  /** Aborting it cancels the call. */
  signal?: AbortSignal | undefined;
}

/** What a listener or a handler knows about a call from the server. */
export interface CallInfo<T extends string = string> {
  readonly target: Id<T>;
  /** The client whose call the server has passed on, or `0n` for the server itself. */
  readonly caller: PeerId;
  /** When the server sent the call, in milliseconds on its clock. */
  readonly sent: number;
}

/** One remote type, as `farcall generate typescript` describes it. */
export interface RemoteType {
  singleton: boolean;
  fields: object;
  /** The methods that a client may call. */
  methods: object;
  /** The arguments of each call that a client can get, by the name of its event, or else of its method. */
  events: object;
  /** The methods that a client answers. Each has `args` and `returns`. */
  handlers: object;
}

/** The types of a game about which the compiler knows nothing. */
export type UntypedGame = Record<
  string,
  {
    singleton: boolean;
    fields: Readonly<Record<string, unknown>>;
    methods: Record<string, (...args: unknown[]) => Promise<unknown> & AsyncIterable<unknown>>;
    events: Record<string, Record<string, unknown>>;
    handlers: Record<string, { args: Record<string, unknown>; returns: unknown }>;
  }
>;
