// `farcall generate typescript` wrote this file. Run it again when the game's types change.

import type * as farcall from "farcall";

/** The type argument of `connect`. */
export type Game = {
  /**
   * The singleton that clients call to chat: `client.at(Chat::ID)`.
   *
   * A text that starts with `/` is a command, whichever method sends it. To send a text that starts with a slash, write
   * `//`.
   *
   * If the server refuses a message, the caller gets the reason both as the reply and as a notice. So a client may drop
   * the reply.
   */
  readonly "lobby.Chat": {
    readonly singleton: true;
    readonly fields: lobby_Chat;
    readonly methods: {
      /** Sends a message to everyone on the server. */
      readonly say: (text: string) => Promise<{ readonly Ok: null } | { readonly Err: ChatError }>;
      /** Sends a message to the caller's lobby. */
      readonly say_to_lobby: (text: string) => Promise<{ readonly Ok: null } | { readonly Err: ChatError }>;
      /** Sends a message to one peer. The caller gets a copy, and the server does not keep the message. */
      readonly whisper: (to: farcall.PeerId, text: string) => Promise<{ readonly Ok: null } | { readonly Err: ChatError }>;
    };
    readonly events: {
      /** Delivers a message to this client. It may be a new message, one from the history, or a notice from the server. */
      readonly Received: { readonly message: Message };
    };
    readonly handlers: object;
  };
  /**
   * The singleton that clients call to use lobbies: `client.at(Lobbies::ID)`. Once a client is in a lobby, its calls
   * apply to that lobby.
   */
  readonly "lobby.Lobbies": {
    readonly singleton: true;
    readonly fields: lobby_Lobbies;
    readonly methods: {
      /** Adds another player on this machine, and returns the number of that player's seat. */
      readonly add_player: (name: string) => Promise<{ readonly Ok: number } | { readonly Err: LobbyError }>;
      /** Creates a lobby, with the caller as its host. */
      readonly create: (options: LobbyOptions) => Promise<{ readonly Ok: farcall.Id<"lobby.Lobby"> } | { readonly Err: LobbyError }>;
      /** Joins a public lobby. */
      readonly join: (lobby: farcall.Id<"lobby.Lobby">) => Promise<{ readonly Ok: farcall.Id<"lobby.Lobby"> } | { readonly Err: LobbyError }>;
      /** Joins a public or private lobby by its code. Case, spaces and dashes in the code do not matter. */
      readonly join_by_code: (code: string) => Promise<{ readonly Ok: farcall.Id<"lobby.Lobby"> } | { readonly Err: LobbyError }>;
      /** Leaves the lobby and its match, with all this machine's players. */
      readonly leave: () => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /**
       * Returns up to 50 public lobbies that have not started, oldest first. For the next page, pass the id of the last
       * one as `after`.
       */
      readonly list: (after: farcall.Id<"lobby.Lobby"> | null) => Promise<readonly Listing[]>;
      /**
       * Marks this machine's players as ready. Pass the current [`Lobby::revision`]. The call fails if the lobby has
       * changed since, so that nobody agrees to a change without seeing it.
       */
      readonly ready: (revision: number) => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /**
       * Removes another member. Only the host may call this. The member cannot join this lobby again for as long as it
       * stays on the server. For a member that crashed, this gives up the seats that are held for it.
       */
      readonly remove_member: (member: farcall.PeerId) => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /** Frees one of this machine's seats. If it is the machine's last seat, the machine leaves the lobby. */
      readonly remove_player: (seat: number) => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /** Moves a player of this machine to a team, which clears everyone's `ready`. The host may move anyone. */
      readonly set_team: (seat: number, team: number) => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /** Starts the match, if all players are ready. Only the host may call this. */
      readonly start: () => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
      /** Marks this machine's players as not ready. */
      readonly unready: () => Promise<{ readonly Ok: null } | { readonly Err: LobbyError }>;
    };
    readonly events: {
      /** Tells this client that the host has removed it from `lobby`. */
      readonly Removed: { readonly lobby: farcall.Id<"lobby.Lobby"> };
    };
    readonly handlers: object;
  };
  /** A lobby. Only its members can see it. Its owner is the host, and the game's settings are attached to it as a part. */
  readonly "lobby.Lobby": {
    readonly singleton: false;
    readonly fields: lobby_Lobby;
    readonly methods: object;
    readonly events: {
      /**
       * Reports that a member who crashed is back in the match as `peer`. Before the crash, it was the peer `previous`.
       * The server and each member get this event, including the member who is back.
       */
      readonly Rejoined: { readonly peer: farcall.PeerId; readonly previous: farcall.PeerId };
      /**
       * Reports that the match has begun, and that the members are in `room`. The server and each member get this event
       * once.
       */
      readonly Started: { readonly room: bigint };
    };
    readonly handlers: object;
  };
  /** It has no fields, so a client is sent nothing that it did not ask for. */
  readonly "matchmaker.Desk": {
    readonly singleton: true;
    readonly fields: matchmaker_Desk;
    readonly methods: {
      readonly browse: (filter: Filter) => Promise<{ readonly Ok: Page } | { readonly Err: MatchmakerError }>;
      readonly cancel: () => Promise<Result_MatchmakerError>;
      readonly create_party: (build: Build) => Promise<Result_MatchmakerError>;
      /** The answer to `hold`: an invite for each seat, or none. */
      readonly held: (id: bigint, invites: readonly string[]) => void;
      /** The rate keeps codes from being guessed. */
      readonly join_party: (build: Build, code: string) => Promise<Result_MatchmakerError>;
      readonly leave_party: () => Promise<Result_MatchmakerError>;
      /** Also the heartbeat. A connection has one listing, and no way to name another's. */
      readonly list: (listing: Listing_2, secret: string | null) => Promise<Result_MatchmakerError>;
      /** `matches` counts those that the caller has heard of, so a request that crosses one takes no second seat. */
      readonly queue: (build: Build, wish: QueueKey, matches: bigint) => Promise<Result_MatchmakerError>;
    };
    readonly events: {
      readonly confirm: { readonly id: bigint };
      readonly hold: { readonly planned: Match };
      readonly matched: { readonly assignment: Assignment };
      readonly release: { readonly id: bigint };
      readonly standing: { readonly standing: PlayerStatus };
    };
    readonly handlers: object;
  };
};

/**
 * The singleton that clients call to chat: `client.at(Chat::ID)`.
 *
 * A text that starts with `/` is a command, whichever method sends it. To send a text that starts with a slash, write
 * `//`.
 *
 * If the server refuses a message, the caller gets the reason both as the reply and as a notice. So a client may drop
 * the reply.
 */
export type lobby_Chat = object;

/**
 * The singleton that clients call to use lobbies: `client.at(Lobbies::ID)`. Once a client is in a lobby, its calls
 * apply to that lobby.
 */
export type lobby_Lobbies = object;

/** A lobby. Only its members can see it. Its owner is the host, and the game's settings are attached to it as a part. */
export type lobby_Lobby = {
  readonly name: string;
  readonly code: string;
  readonly private: boolean;
  readonly seats: number;
  readonly teams: number;
  readonly players: readonly Player[];
  readonly revision: number;
  readonly room: bigint | null;
  readonly absent: readonly Player[];
};

/** It has no fields, so a client is sent nothing that it did not ask for. */
export type matchmaker_Desk = object;

export type ChatError =
  | "Empty"
  | { readonly TooLong: { readonly most: number } }
  | "ControlCharacter"
  | "TooFast"
  | "NotInLobby"
  | "NoSuchPlayer"
  | { readonly UnknownCommand: string }
  | { readonly NotAllowed: string }
  | { readonly CommandFailed: string };

export type Message = {
  readonly sender: Sender | null;
  readonly audience: Audience;
  readonly text: string;
  readonly time: Duration;
};

export type LobbyError =
  | "NotOpen"
  | "NoSuchLobby"
  | "TooManyGuesses"
  | "TooManyLobbies"
  | "BadName"
  | { readonly BadSize: { readonly most_seats: number } }
  | "AlreadyInLobby"
  | "NotInLobby"
  | "NoSuchPlayer"
  | "NotYourPlayer"
  | "NoSuchTeam"
  | "Full"
  | "TeamFull"
  | "NotHost"
  | "Removed"
  | "Outdated"
  | "NotReady"
  | "AlreadyStarted";

export type LobbyOptions = {
  readonly name: string;
  readonly seats: number;
  readonly teams: number;
  readonly private: boolean;
};

export type Listing = {
  readonly id: farcall.Id;
  readonly name: string;
  readonly host: string | null;
  readonly players: number;
  readonly seats: number;
};

export type Player = {
  readonly peer: farcall.PeerId;
  readonly name: string;
  readonly seat: number;
  readonly team: number;
  readonly ready: boolean;
};

export type Filter = {
  readonly game: string | null;
  readonly version: string | null;
  readonly tags: ReadonlyMap<string, string>;
  readonly not_full: boolean;
  readonly no_password: boolean;
  readonly name: string;
  readonly after: bigint | null;
  readonly page_size: number | null;
};

export type Page = {
  readonly listings: readonly Listing_2[];
  readonly next: bigint | null;
};

export type MatchmakerError =
  | { readonly over_limit: { readonly what: string; readonly most: number } }
  | { readonly control_character: string }
  | { readonly missing: string }
  | "bad_invite"
  | "wrong_secret"
  | "no_such_party"
  | "not_leader"
  | "party_larger_than_match"
  | { readonly failed: string };

export type Result_MatchmakerError =
  | { readonly Ok: null }
  | { readonly Err: MatchmakerError };

export type Build = {
  readonly game: string;
  readonly version: string;
};

export type Listing_2 = {
  readonly status: Status;
  readonly tags: ReadonlyMap<string, string>;
  readonly modes: readonly string[];
};

export type QueueKey = {
  readonly mode: string;
  readonly size: number;
};

export type Match = {
  readonly id: bigint;
  readonly mode: string;
  readonly parties: readonly number[];
};

export type Assignment = {
  readonly match_id: bigint;
  readonly invite: string;
  readonly server: Listing_2;
};

export type PlayerStatus = {
  readonly party: Party | null;
  readonly queued: QueueKey | null;
};

export type Sender = {
  readonly peer: farcall.PeerId;
  readonly name: string;
};

export type Audience =
  | "All"
  | { readonly Lobby: farcall.Id }
  | { readonly One: { readonly peer: farcall.PeerId; readonly name: string } };

export type Duration = {
  readonly secs: bigint;
  readonly nanos: number;
};

export type Status = {
  readonly name: string;
  readonly game: string;
  readonly version: string;
  readonly players: number;
  readonly held_seats: number;
  readonly max_players: number | null;
  readonly has_password: boolean;
  readonly invite: string;
};

export type Party = {
  readonly code: string;
  readonly size: number;
  readonly is_leader: boolean;
};
