// `farcall generate typescript` wrote this file. Run it again when the game's types change.

import type * as farcall from "farcall";

/** The type argument of `connect`. */
export type Game = {
  readonly "": {
    readonly singleton: false;
    readonly fields: _;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "1st": {
    readonly singleton: false;
    readonly fields: _1st;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "a.b": {
    readonly singleton: false;
    readonly fields: a_b;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly a_b: {
    readonly singleton: false;
    readonly fields: a_b2;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "\"; escaped: \"": {
    readonly singleton: false;
    readonly fields: escaped;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "back\\": {
    readonly singleton: false;
    readonly fields: back;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "line\u{a}break\u{2029}": {
    readonly singleton: false;
    readonly fields: line_break;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly "gr\u{f6}\u{df}e": {
    readonly singleton: false;
    readonly fields: gr_e;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly class: {
    readonly singleton: false;
    readonly fields: class_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly this: {
    readonly singleton: false;
    readonly fields: this_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly new: {
    readonly singleton: false;
    readonly fields: new_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly then: {
    readonly singleton: false;
    readonly fields: then;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly __proto__: {
    readonly singleton: false;
    readonly fields: __proto__;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly constructor: {
    readonly singleton: false;
    readonly fields: constructor;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly Game: {
    readonly singleton: false;
    readonly fields: Game_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly Promise: {
    readonly singleton: false;
    readonly fields: Promise_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly farcall: {
    readonly singleton: false;
    readonly fields: farcall_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly string: {
    readonly singleton: false;
    readonly fields: string_;
    readonly methods: object;
    readonly events: object;
    readonly handlers: object;
  };
  readonly Methods: {
    readonly singleton: true;
    readonly fields: Methods;
    readonly methods: {
      readonly "": () => void;
      readonly "1st": () => void;
      readonly "a.b": () => void;
      readonly a_b: () => void;
      readonly "\"; escaped: \"": () => void;
      readonly "back\\": () => void;
      readonly "line\u{a}break\u{2029}": () => void;
      readonly "gr\u{f6}\u{df}e": () => void;
      readonly class: () => void;
      readonly this: () => void;
      readonly new: () => void;
      readonly "then$": () => void;
      readonly __proto__: () => void;
      readonly constructor: () => void;
      readonly Game: () => void;
      readonly Promise: () => void;
      readonly farcall: () => void;
      readonly string: () => void;
    };
    readonly events: {
      readonly Same: object;
    };
    readonly handlers: object;
  };
  /**
   * *\/ export const escaped = 1; /*
   * // \@ts-nocheck\u{2028}\u{1b}[2J\r/ **\/
   * \@ts-expect-error *
   */
  readonly Items: {
    readonly singleton: true;
    readonly fields: Items;
    readonly methods: {
      readonly all: (_: _2, _1st: _1st2, a_b: a_b4, a_b2: a_b5, a_b3: a_b5, escaped: escaped2, back: back2, line_break: line_break2, gr_e: gr_e2, class_: class_2, this_: this_2, new_: new_2, then: then2, __proto__: __proto__2, constructor: constructor2, Game_: Game_2, Promise_: Promise_2, farcall_: farcall_2, string_: string_2) => void;
    };
    readonly events: {
      readonly all: { readonly "": _2; readonly "1st": _1st2; readonly "a.b": a_b4; readonly a_b: a_b5; readonly "\"; escaped: \"": escaped2; readonly "back\\": back2; readonly "line\u{a}break\u{2029}": line_break2; readonly "gr\u{f6}\u{df}e": gr_e2; readonly class: class_2; readonly this: this_2; readonly new: new_2; readonly then: then2; readonly __proto__: __proto__2; readonly constructor: constructor2; readonly Game: Game_2; readonly Promise: Promise_2; readonly farcall: farcall_2; readonly string: string_2 };
      readonly ask: { readonly question: string };
    };
    readonly handlers: {
      readonly ask: { readonly args: { readonly question: string }; readonly returns: number };
    };
  };
};

export type _ = object;

export type _1st = object;

export type a_b = object;

export type a_b2 = object;

export type a_b3 = object;

export type escaped = object;

export type back = object;

export type line_break = object;

export type gr_e = object;

export type class_ = object;

export type this_ = object;

export type new_ = object;

export type then = object;

export type __proto__ = object;

export type constructor = object;

export type Game_ = object;

export type Promise_ = object;

export type farcall_ = object;

export type string_ = object;

export type Methods = {
  readonly id: farcall.Id<"back\\">;
};

/**
 * *\/ export const escaped = 1; /*
 * // \@ts-nocheck\u{2028}\u{1b}[2J\r/ **\/
 * \@ts-expect-error *
 */
export type Items = {
  readonly "": _2;
  readonly "1st": _1st2;
  readonly "a.b": a_b4;
  readonly a_b: a_b5;
  readonly "\"; escaped: \"": escaped2;
  readonly "back\\": back2;
  readonly "line\u{a}break\u{2029}": line_break2;
  readonly "gr\u{f6}\u{df}e": gr_e2;
  readonly class: class_2;
  readonly this: this_2;
  readonly new: new_2;
  readonly then: then2;
  readonly __proto__: __proto__2;
  readonly constructor: constructor2;
  readonly Game: Game_2;
  readonly Promise: Promise_2;
  readonly farcall: farcall_2;
  readonly string: string_2;
};

export type _2 =
  | ""
  | { readonly "": _2 };

export type _1st2 =
  | "1st"
  | { readonly "1st": _1st2 };

export type a_b4 =
  | "a.b"
  | { readonly "a.b": a_b4 };

export type a_b5 =
  | "a_b"
  | { readonly a_b: a_b5 };

export type escaped2 =
  | "\"; escaped: \""
  | { readonly "\"; escaped: \"": escaped2 };

export type back2 =
  | "back\\"
  | { readonly "back\\": back2 };

export type line_break2 =
  | "line\u{a}break\u{2029}"
  | { readonly "line\u{a}break\u{2029}": line_break2 };

export type gr_e2 =
  | "gr\u{f6}\u{df}e"
  | { readonly "gr\u{f6}\u{df}e": gr_e2 };

export type class_2 =
  | "class"
  | { readonly class: class_2 };

export type this_2 =
  | "this"
  | { readonly this: this_2 };

export type new_2 =
  | "new"
  | { readonly new: new_2 };

export type then2 =
  | "then"
  | { readonly then: then2 };

export type __proto__2 =
  | "__proto__"
  | { readonly __proto__: __proto__2 };

export type constructor2 =
  | "constructor"
  | { readonly constructor: constructor2 };

export type Game_2 =
  | "Game"
  | { readonly Game: Game_2 };

export type Promise_2 =
  | "Promise"
  | { readonly Promise: Promise_2 };

export type farcall_2 =
  | "farcall"
  | { readonly farcall: farcall_2 };

export type string_2 =
  | "string"
  | { readonly string: string_2 };
