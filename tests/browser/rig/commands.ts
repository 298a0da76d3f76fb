// What the tests ask of a player, whichever client it is.

export type Command =
  | { do: "join"; invite: string; name: string; code?: string | undefined }
  | { do: "call"; method: string; args: unknown[] }
  | { do: "count"; to: number }
  | { do: "walk"; way: number }
  | { do: "look" | "leave" };

/** What a client holds, and what has happened since the last look. */
export interface Look {
  status: string;
  message: string;
  server: string | null;
  ping: number;
  relayed: boolean;
  interruptions: number;
  board: { total: number; text: string } | null;
  events: [string, number][];
  changed: string[][];
  pawns: Record<string, { position: [number, number]; drawn: [number, number] } | undefined>;
}

/** What the tests ask of the page itself. */
export type PageCommand =
  | { do: "registrations" | "wait" | "play_offline" | "hide" | "show" | "describe" | "navigate" | "reload" }
  | { do: "impossible_things"; invite: string };

export type PageRequest = { to: "wasm" | "typescript"; command: Command } | { to: "page"; command: PageCommand };
