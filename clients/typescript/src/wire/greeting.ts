// The hello, and the server's answer to it.

import { badValue } from "../errors.js";
import { type AllLimits, MIB } from "../limits.js";
import type { ConnectOptions, LeaveReason, PeerId } from "../types.js";
import { decode } from "../values/decode.js";
import { encode } from "../values/encode.js";
import { ANY } from "../values/shape.js";
import { readLeaveReason } from "./reasons.js";
import { integer, list, member, short, text, variant } from "./record.js";
import { readTable, type Table } from "./table.js";

/** The greeting holds the table. */
export const MAX_GREETING_BYTES = 4 * MIB;
const MAX_INVITES = 64;

export interface Welcome {
  peer: PeerId;
  name: string;
  serverName: string;
  origin: bigint;
  time: number;
  messageBytes: number;
  token: bigint;
  resumeGrace: number;
  table: Table;
  hasShapes: boolean;
  hasStreams: boolean;
}

/** Where a zone sends the client. */
export interface Directions {
  invites: string[];
  pass: Uint8Array | undefined;
}

export type Greeting =
  | { kind: "welcome"; welcome: Welcome }
  | { kind: "resumed"; taken: number[] }
  | { kind: "redirect"; to: string; directions: Directions }
  | { kind: "goodbye"; reason: LeaveReason };

/** Returns the keys of the hello that are the same for every server. */
export function helloOf(options: ConnectOptions, limits: AllLimits): object {
  return {
    name: options.name,
    game: options.game?.name,
    version: options.game?.version,
    password: options.password,
    player_key: options.playerKey,
    credentials: options.credentials === undefined ? undefined : encode(options.credentials, ANY, limits),
    resumable: true,
    // No table has the hash 0, so the server sends its own.
    schema: 0,
    shapes: 0,
    patches: Math.floor(Math.min(limits.messageBytes, 2 ** 30)),
    motion: true,
    streams: true,
    relations: true,
  };
}

export function readGreeting(bytes: Uint8Array, limits: AllLimits): Greeting {
  const [kind, content] = variant(decode(bytes, ANY, limits).value) ?? [];
  const get = (key: string) => member(content, key);
  switch (kind) {
    case "welcome": {
      const welcome = {
        peer: integer(get("peer")) as PeerId,
        name: short(get("name")),
        serverName: short(get("server_name")),
        origin: integer(get("origin")),
        time: Number(integer(get("time_us"))) / 1000,
        messageBytes: Number(integer(get("message_bytes"))),
        token: integer(get("token")),
        resumeGrace: Number(integer(get("resume_grace_ms"))),
        table: readTable(get("table")),
        hasShapes: get("shapes") === true,
        hasStreams: get("streams") === true,
      };
      return { kind, welcome };
    }
    case "resumed":
      return { kind, taken: list(get("taken")).map((count) => Number(integer(count))) };
    case "redirect":
      return { kind, to: short(get("to")), directions: readDirections(get("directions")) };
    case "goodbye":
      return { kind, reason: readLeaveReason(content) };
    default:
      throw badValue("the server's greeting does not fit the hello");
  }
}

export function readDirections(value: unknown): Directions {
  const pass = member(value, "pass");
  const invites = list(member(value, "web_invites")).slice(0, MAX_INVITES);
  return { invites: invites.map((invite) => short(text(invite))), pass: pass instanceof Uint8Array ? pass : undefined };
}
