// Plays the server to a client, in virtual time. It uses nothing of the client but its public API.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";

import { decode, encode } from "@msgpack/msgpack";
import { CallError, type Client, connect, type ConnectOptions, type Id } from "farcall";

import { FakeTransport } from "./fake-transport.js";

export const ORIGIN = 0x1a00_67f4_0000_0000n;
export const ME = 1;
export const id = (offset: number) => (ORIGIN + BigInt(offset)) as Id;

/** A number is a varint. */
export type Piece = number | bigint | Uint8Array | Piece[];

export function bytes(...pieces: Piece[]): Uint8Array {
  const varint = (n: bigint): number[] => (n < 128n ? [Number(n)] : [Number(n & 127n) | 128, ...varint(n >> 7n)]);
  const run = (piece: Piece) =>
    piece instanceof Uint8Array ? piece : Array.isArray(piece) ? join(piece) : Uint8Array.from(varint(BigInt(piece)));
  const join = (list: Piece[]): Uint8Array => new Uint8Array(Buffer.concat(list.map(run)));
  return join(pieces);
}

export const value = (data: unknown) => encode(data, { useBigInt64: true, maxDepth: 1000 });
export const hex = (text: string) => new Uint8Array(Buffer.from(text.replaceAll(" ", ""), "hex"));
export const float = (number: number) => encode(number, { forceIntegerToFloat: true, forceFloat32: true });
export const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, at) => make(at));

export function message(...pieces: Piece[]): Uint8Array {
  const body = bytes(pieces);
  return bytes(body.length, body);
}

export function base32(data: Uint8Array): string {
  const bits = [...data].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  const letter = (group: string) => "abcdefghijklmnopqrstuvwxyz234567".charAt(parseInt(group.padEnd(5, "0"), 2));
  return (bits.match(/.{1,5}/g) ?? []).map(letter).join("");
}

export function field(name: string, shape: unknown, more: object = {}) {
  return { name, type: "T", shape, holders: "everyone", latest: false, ...more };
}

export function method(name: string, args: Record<string, unknown>, more: object = {}) {
  const list = Object.entries(args).map(([name, shape]) => ({ name, type: "T", shape }));
  return { name, args: list, returns: null, to: "server", from: "owner", delivery: "reliable", ...more };
}

const toClient = { to: "peer", from: "server" };
const METHODS = [
  method("fire", { victim: "id" }, { returns: "u32", returns_shape: "u32" }),
  method("say", { text: "string" }),
  method("chat", { text: "string" }, { channel: "chat" }),
  method("steer", { turn: "u8" }, { delivery: "latest", to: "all" }),
  method("puff", {}, { delivery: "unreliable", to: "all" }),
  method("scan", {}, { returns: "ReplyStream<String>", returns_shape: "string" }),
  method("hit", { hull: "u32" }, { to: "all", from: "server", event: "Hit" }),
  method("ask", { text: "string" }, { ...toClient, returns: "String", returns_shape: "string" }),
  method("upload", {}, { ...toClient, returns: "ReplyStream<String>", returns_shape: "string" }),
];
const FIELDS = [
  field("hull", "u32"),
  field("name", "string"),
  field("x", "f32", { latest: true, precision: 0.25 }),
  field("ammo", "u32", { holders: "owner" }),
  field("orders", "string", { holders: "group" }),
  field("cargo", "any"),
  field("heading", "f32", { latest: true, type: "Angle" }),
];
export const SHIP = { name: "Ship", singleton: false, fields: FIELDS, methods: METHODS };

export const methodNumber = (name: string) => METHODS.findIndex((method) => method.name === name);
/** The code of a call. The kinds are plain, awaiting an answer, relayed and `latest`. */
export const call = (name: string, kind = 0) => 16 + 4 * methodNumber(name) + kind;
export const fieldNumber = (name: string) => FIELDS.findIndex((field) => field.name === name);
export const set = (name: string, encoded: Uint8Array) => [2 + 2 * fieldNumber(name), encoded];
/** An object with one part of type 0, whose handle is the object's number. */
export const spawn = (object: number, owner = 0, ...fields: Piece[]) => [
  4,
  object,
  owner,
  5,
  object,
  object,
  0,
  fields,
  0,
];
export const change = (handle: number, ...fields: Piece[]) => [6, handle, fields, 0];
export const SYNCED = [12, value("synced")];

export function welcome(more: object = {}): Uint8Array {
  const table = { farcall_schema: 2, types: [SHIP] };
  const identity = { peer: id(ME), name: "Ada", origin: ORIGIN, token: 7 };
  const settings = { time_us: 0, message_bytes: 1 << 20, resume_grace_ms: 30_000, shapes: true, streams: true };
  return value({ welcome: { ...identity, ...settings, table, ...more } });
}

/** Lets every promise and stream that can make progress do so. */
export async function settle(): Promise<void> {
  do await new Promise((resolve) => setImmediate(resolve));
  while (isPaused());
}

/** The client waits for a message of its own between two slices of heavy work. */
const isPaused = () => channels.size > 0;

const channels = new Set<MessageChannel>();
globalThis.MessageChannel = class extends MessageChannel {
  constructor() {
    super();
    channels.add(this);
    this.port1.addEventListener("message", () => channels.delete(this));
  }
};

export class Rig {
  readonly faults: Error[] = [];
  readonly states: string[] = [];
  readonly client: Client;
  now = 0;

  constructor(
    readonly t: TestContext,
    options: ConnectOptions = {},
    invite = "game.test:4433",
  ) {
    t.mock.timers.reset();
    t.mock.timers.enable({ apis: ["setTimeout"] });
    performance.now = () => this.now;
    FakeTransport.dials = [];
    Object.assign(globalThis, { WebTransport: FakeTransport });
    this.client = connect(invite, options);
    this.client.onFault((error) => this.faults.push(error));
    this.client.onState(({ status }) => this.states.push(status));
  }

  /** Returns a rig whose client is in, and owns ship 5. */
  static async joined(t: TestContext, options: ConnectOptions = {}, more: object = {}): Promise<Rig> {
    const rig = new Rig(t, options);
    await rig.greet(welcome(more));
    await rig.send(spawn(5, ME), SYNCED);
    assert.equal(rig.client.state.status, "connected");
    return rig;
  }

  get server(): FakeTransport {
    return FakeTransport.dials.at(-1) ?? assert.fail("the client has not dialled");
  }

  async greet(greeting: Uint8Array): Promise<void> {
    await settle();
    this.server.accept();
    this.server.write(0, message(greeting));
    await settle();
  }

  /** Sends a batch on the main log. */
  async send(...frames: Piece[]): Promise<void> {
    this.server.write(0, message(this.now, frames));
    await settle();
  }

  async datagram(stamp: number | bigint, ...frames: Piece[]): Promise<void> {
    this.server.datagram(bytes(this.now, 0, stamp, frames));
    await settle();
  }

  async pass(milliseconds: number): Promise<void> {
    await settle();
    for (let left = milliseconds; left > 0; left -= 50) {
      this.now += Math.min(left, 50);
      this.t.mock.timers.tick(Math.min(left, 50));
      await settle();
    }
  }

  /** Calls a method of ship 5. */
  call(name: string, ...args: unknown[]) {
    return (this.client.at(id(5))[name] ?? assert.fail())(...args);
  }

  /** Returns the messages that the client has sent on a lane. */
  messages(lane: number): Uint8Array[] {
    const written = this.server.written.find((stream) => stream[0] === lane) ?? [];
    const messages = [];
    for (let at = 1; at < written.length;) {
      let length = 0;
      for (let scale = 1, byte = 128; byte >= 128; scale *= 128) length += ((byte = written[at++] ?? 0) & 127) * scale;
      messages.push(Uint8Array.from(written.slice(at, (at += length))));
    }
    return messages;
  }

  get hello(): Record<string, unknown> {
    return decode(this.messages(0)[0] ?? assert.fail("no hello"), { useBigInt64: true }) as Record<string, unknown>;
  }

  /** Returns all frames that the client has sent on lane 0. */
  async frames(): Promise<Uint8Array> {
    await settle();
    const batches = this.messages(0).slice(1);
    return bytes(batches.map((batch) => batch.subarray(1)));
  }

  async hasSent(...frames: Piece[]): Promise<boolean> {
    return Buffer.from(await this.frames()).includes(Buffer.from(bytes(frames)));
  }

  assertClosed(pattern: RegExp): void {
    const { state } = this.client;
    assert.equal(state.status, "closed");
    assert.match(state.message, pattern);
  }
}

export async function failure(reply: Promise<unknown>): Promise<CallError> {
  const error = await reply.then(
    () => assert.fail("the call succeeded"),
    (error: unknown) => error,
  );
  assert.ok(error instanceof CallError);
  return error;
}
