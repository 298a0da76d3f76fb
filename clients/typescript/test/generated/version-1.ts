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
  readonly Health: {
    readonly singleton: false;
    readonly fields: Health;
    readonly methods: {
      readonly smash: () => void;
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
      readonly kind: (kind: unknown) => Promise<unknown>;
      readonly large: () => Promise<Uint8Array>;
      readonly name_of: (peer: farcall.PeerId) => Promise<string | null>;
      readonly odd: (map: ReadonlyMap<number, Uint8Array>, big: bigint, low: bigint, float: number) => Promise<unknown>;
      readonly wave: (height: number) => void;
      readonly weigh: (rocks: readonly farcall.Id<"Rock">[], more: unknown) => Promise<number>;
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
};

export type Beacon = {
  readonly beats: number;
  readonly phase: number;
};

export type Health = {
  readonly points: number;
};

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
