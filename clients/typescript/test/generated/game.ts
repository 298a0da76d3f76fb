// `farcall generate typescript` wrote this file. Run it again when the game's types change.

import type * as farcall from "farcall";

/** The type argument of `connect`. */
export type Game = {
  readonly Beacon: {
    readonly singleton: false;
    readonly fields: Beacon;
    readonly methods: object;
    readonly events: {
      readonly Flashed: { readonly beats: number; readonly words: string };
    };
    readonly handlers: object;
  };
  readonly Depot: {
    readonly singleton: false;
    readonly fields: Depot;
    readonly methods: {
      readonly echo: (order: Order) => Promise<Order>;
      readonly place: (order: Order) => void;
      readonly words: (title: string, loose: unknown, home: farcall.Id | null) => Promise<readonly [string, farcall.Id | null, unknown]>;
    };
    readonly events: {
      readonly place: { readonly order: Order };
    };
    readonly handlers: object;
  };
  readonly Health: {
    readonly singleton: false;
    readonly fields: Health;
    readonly methods: {
      readonly smash: () => void;
    };
    readonly events: object;
    readonly handlers: object;
  };
  /** Its shapes are cyclic, huge, or unsafe to print. */
  readonly Maze: {
    readonly singleton: false;
    readonly fields: Maze;
    readonly methods: {
      readonly walk: (room: Room) => Promise<Room>;
    };
    readonly events: object;
    readonly handlers: object;
  };
  /**
   * Odd values.
   * Rude: \u{1b}[31m\u{9b}
   */
  readonly Museum: {
    readonly singleton: true;
    readonly fields: Museum;
    readonly methods: {
      /** Says it back. */
      readonly echo: (text: string, number_: number, extra: number | null) => Promise<readonly [string, number, number | null]>;
      readonly kick_me: () => void;
      readonly kind: (kind: Kind) => Promise<Kind>;
      readonly large: () => Promise<Uint8Array>;
      readonly name_of: (peer: farcall.PeerId) => Promise<string | null>;
      readonly odd: (map: ReadonlyMap<number, Uint8Array>, big: bigint, low: bigint, float: number) => Promise<readonly [ReadonlyMap<number, Uint8Array>, bigint, bigint, number]>;
      readonly wave: (height: number) => void;
      readonly weigh: (rocks: readonly farcall.Id<"Rock">[], more: farcall.Id | null) => Promise<number>;
    };
    readonly events: {
      readonly wave: { readonly height: number };
    };
    readonly handlers: object;
  };
  readonly Rock: {
    readonly singleton: false;
    readonly fields: Rock;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  /** A player's ship. */
  readonly Ship: {
    readonly singleton: false;
    readonly fields: Ship;
    readonly methods: {
      readonly dig: (mass: number) => Promise<{ readonly Ok: farcall.Id<"Rock"> } | { readonly Err: string }>;
      readonly jump: (center: readonly [number, number]) => void;
    };
    readonly events: object;
    readonly handlers: object;
  };
  readonly Signpost: {
    readonly singleton: true;
    readonly fields: Signpost;
    readonly methods: {
      readonly travel: (to: string) => Promise<{ readonly Ok: null } | { readonly Err: HandOffError }>;
      readonly zone: () => Promise<string>;
    };
    readonly events: object;
    readonly handlers: object;
  };
  readonly Tape: {
    readonly singleton: false;
    readonly fields: Tape;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly Ticker: {
    readonly singleton: false;
    readonly fields: Ticker;
    readonly methods: {
      readonly quotes: (count: number, failure: string | null) => AsyncIterable<Quote>;
    };
    readonly events: object;
    readonly handlers: object;
  };
};

export type Beacon = {
  readonly beats: number;
  readonly phase: number;
};

export type Depot = {
  readonly last: Order | null;
  readonly crane: readonly [number, number];
};

export type Health = {
  readonly points: number;
};

/** Its shapes are cyclic, huge, or unsafe to print. */
export type Maze = object;

/**
 * Odd values.
 * Rude: \u{1b}[31m\u{9b}
 */
export type Museum = {
  readonly cells: ReadonlyMap<readonly [number, number], boolean>;
  readonly names: ReadonlyMap<string, string>;
  readonly bytes: Uint8Array;
  readonly wide: readonly [bigint, bigint];
  readonly floats: readonly [number, number, number, number];
  readonly maybe: { readonly Some: number | null } | null;
};

export type Rock = {
  readonly mass: number;
};

/** A player's ship. */
export type Ship = {
  /** Where it is. */
  readonly center: readonly [number, number];
  readonly ore: number | undefined;
};

export type Signpost = object;

export type Tape = object;

export type Ticker = object;

export type Order = {
  readonly count: number;
  readonly tilt: number;
  readonly steps: readonly Step[];
  readonly host: string | null;
  readonly labels: ReadonlyMap<string, string>;
  readonly loads: ReadonlyMap<farcall.Id, Uint8Array>;
  readonly note: unknown;
};

export type Room = {
  readonly "\u{1b}[2Jdoors": readonly Room[];
  readonly next: Room | null;
  readonly echo: { readonly Some: { readonly Some: { readonly Some: { readonly Some: { readonly Some: { readonly Some: { readonly Some: unknown } | null } | null } | null } | null } | null } | null } | null;
  readonly wall: readonly unknown[] | null;
};

export type Kind =
  | "Miner"
  | { readonly Turret: { readonly range: number } };

export type HandOffError =
  | "no_player"
  | "already"
  | "no_such_zone"
  | "down"
  | "full"
  | "name_taken"
  | "not_saving"
  | "older_build";

export type Quote = {
  readonly number: number;
  readonly by: farcall.Id;
};

export type Step =
  | "Wait"
  | { readonly Go: readonly [number, number] }
  | { readonly Swap: readonly [number, boolean] }
  | { readonly Give: { readonly from: farcall.Id; readonly to: farcall.PeerId } };
