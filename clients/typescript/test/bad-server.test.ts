// The runner fails a test that leaves an uncaught exception or an unhandled rejection, so each test checks that too.

import assert from "node:assert/strict";
import { test } from "node:test";

import type { Id } from "farcall";

import { FakeTransport } from "./fake-transport.js";
import {
  bytes,
  call,
  change,
  failure,
  field,
  fieldNumber,
  float,
  hex,
  id,
  message,
  method,
  methodNumber,
} from "./rig.js";
import { type Piece, Rig, set, settle, SHIP, spawn, times, value, welcome } from "./rig.js";
import { play, recording, type Sample, wireSample } from "./samples.js";

const text = (length: number) => value("x".repeat(length));
const patch = (name: string, ...steps: Piece[]) => [130 + fieldNumber(name), steps];
const withTypes = (types: unknown[], shapes: object = {}) => ({ table: { types, shapes } });

/** Packs the bits of a `Motion` frame. A number is written in the code `small`, and a string bit by bit. */
function bits(...codes: (number | string)[]): Uint8Array {
  const small = (number: number) => {
    const rest = (number + 1).toString(2).slice(1);
    return `${"0".repeat(rest.length)}1${rest.split("").reverse().join("")}`;
  };
  const all = codes.map((code) => (typeof code === "string" ? code : small(code))).join("");
  return Uint8Array.from(all.match(/.{1,8}/g) ?? [], (byte) => parseInt(byte.split("").reverse().join(""), 2));
}

/** A frame in which `x` of one handle stands alone, with 1 step. */
function motion(number: number, handle: number): Piece {
  const entries = bits("110", 2 * handle, fieldNumber("x"), 0, 1, "01010011", 0, "001");
  return [12, 1, number, number, 1, entries.length, entries];
}

const BAD_BATCHES: [string, Piece, RegExp][] = [
  ["a frame that is cut short", [4, 6], /cut short/],
  ["a number without end", hex("80".repeat(11)), /too large/],
  ["an array that only claims its length", change(5, set("cargo", hex("dd ffffffff"))), /cut short/],
  ["a string that only claims its length", change(5, set("name", hex("db ffffffff"))), /cut short/],
  ["an unknown method", [16 + 4 * 99, 5, value([])], /does not run on a client/],
  ["a call of the server's own method", [call("say"), 5, value([""])], /does not run on a client/],
  ["an unknown type", [4, 6, 0, 5, 6, 6, 9, 0], /not in the table/],
  ["a second part with one handle", [4, 6, 0, 5, 6, 5, 0, 0], /here already/],
  ["an unknown object", [9, 99], /not here/],
  ["an unknown frame", [12, 99], /may not send/],
  ["motion on a lane", motion(0, 5), /may not send/],
  ["an acknowledgement of nothing", [15, 0, 9], /not sent/],
  ["a patch beyond its value", change(5, set("name", text(1)), patch("name", 9, 1)), /does not fit/],
  ["a patch that gives no value", change(5, set("name", text(1)), patch("name", 0, 5, hex("a5"))), /cut short/],
  [
    "a list of fields without end",
    change(
      5,
      times(300, () => [1, 0]),
    ),
    /too long/,
  ],
  ["an argument of no call", change(5, 3, 0), /argument/],
  [
    "a patch that grows a value beyond the limit",
    change(
      5,
      set("name", text(60_000)),
      patch(
        "name",
        times(20, () => [60_000, 2, 119_999]),
        0,
        1,
      ),
    ),
    /field_bytes/,
  ],
  [
    "patches that build too much in one batch",
    change(
      5,
      set("name", text(60_000)),
      times(100, () => patch("name", 0, 1)),
    ),
    /copies too much/,
  ],
  [
    "fields that copy one argument too often",
    [
      call("ask"),
      5,
      value(["x".repeat(60_000)]),
      change(
        5,
        times(200, () => [3 + 2 * fieldNumber("name"), 0]),
      ),
    ],
    /copies too much/,
  ],
];

for (const [name, frames, pattern] of BAD_BATCHES) {
  test(`${name} closes the connection`, async (t) => {
    const rig = await Rig.joined(t);
    await rig.send(frames);
    rig.assertClosed(pattern);
    await rig.pass(2000);
    assert.equal(rig.server.closeInfo?.closeCode, 0);
  });
}

test("a message that claims to be too long is refused before it arrives", async (t) => {
  const rig = await Rig.joined(t);
  rig.server.write(0, bytes(2 ** 40));
  await settle();
  rig.assertClosed(/message_bytes/);
});

test("channels that wait for the main log share one limit", async (t) => {
  const rig = await Rig.joined(t, { limits: { backlogBytes: 100_000 } });
  for (let lane = 1; lane < 16; lane++) rig.server.write(lane, message(0, 999, 12, text(10_000)));
  await settle();
  rig.assertClosed(/backlog_bytes/);
});

test("a server gets sixteen streams, each with a lane of its own", async (t) => {
  const silent = await Rig.joined(t);
  times(16, () => silent.server.openStream());
  await settle();
  silent.assertClosed(/too many streams/);
  for (const lane of [0, 16]) {
    const rig = await Rig.joined(t);
    rig.server.openStream().enqueue(Uint8Array.of(lane));
    await settle();
    rig.assertClosed(/not a new lane/);
  }
});

test("a table is bounded in size, depth, fields and names", async (t) => {
  const deep = times(200, () => 0).reduce<unknown>((list) => ({ list }), "u8");
  const tables: [object, RegExp][] = [
    [{ padding: "x".repeat(5 << 20) }, /message_bytes/],
    [{ padding: times(500_000, () => ({})) }, /decoded_bytes/],
    [withTypes([{ ...SHIP, fields: [field("deep", deep)] }]), /nesting/],
    [withTypes([{ ...SHIP, fields: times(65, (index) => field(`f${index}`, "u8")) }]), /too many fields/],
    [withTypes([{ ...SHIP, name: "x".repeat(2000) }]), /too long/],
    [{ table: null }, /no table/],
  ];
  for (const [more, pattern] of tables) {
    const rig = new Rig(t);
    await rig.greet(welcome(more));
    rig.assertClosed(pattern);
  }
});

test("a value that is too deep, too large or too costly is a fault, and the field stays", async (t) => {
  const rig = await Rig.joined(t, { limits: { decodedBytes: 500_000 } });
  await rig.send(change(5, set("cargo", value("kept"))));
  for (const bad of [hex(`${"91".repeat(100_000)}00`), text(2 << 20), value(times(10_000, () => ({})))]) {
    await rig.send(change(5, set("cargo", bad)));
  }
  assert.equal(rig.client.get("Ship", id(5))?.cargo, "kept");
  assert.deepEqual(
    rig.faults.map(({ message }) => /`(\w+)`$/.exec(message)?.[1]),
    ["nesting", "field_bytes", "decoded_bytes"],
  );
});

test("shapes without end build no value without end", async (t) => {
  const both = ["a", "b"].map((name) => ({ name, shape: { named: "Both" } }));
  const shapes = { Both: { struct: both }, Self: { named: "Self" }, Maybe: { option: { named: "Maybe" } } };
  const fields = [
    field("both", { named: "Both" }),
    field("huge", { array: ["f32", 2 ** 40] }),
    field("self", { named: "Self" }),
    field("maybe", { named: "Maybe" }),
  ];
  const rig = await Rig.joined(t, {}, withTypes([{ ...SHIP, fields }], shapes));
  await rig.send(change(5, 2, value({}), 6, value(1), 8, value(2)));
  assert.deepEqual(rig.client.get("Ship", id(5)), { both: undefined, huge: undefined, self: 1n, maybe: 2n });
  assert.equal(rig.faults.length, 3);
});

test("objects, values and the stamps of calls count against the world's limit", async (t) => {
  const floods = [
    times(1000, (index) => [4, 100 + index, 0]),
    times(10, (index) => spawn(100 + index, 0, set("name", text(10_000)))),
    times(2000, (caller) => [call("steer", 3), 5, caller, 1, value([0])]),
  ];
  for (const flood of floods) {
    const rig = await Rig.joined(t, { limits: { worldBytes: 200_000 } });
    await rig.send(flood);
    rig.assertClosed(/world_bytes/);
  }
});

test("what has gone no longer counts", async (t) => {
  const rig = await Rig.joined(t, { limits: { worldBytes: 20_000 } });
  const life = [spawn(6, 1, set("name", text(500)), set("x", float(1)), set("ammo", value(1))), 8, 6, 0];
  await rig.send(times(2000, () => [life, call("steer", 3), 6, 0, 1, value([0]), 9, 6]));
  assert.equal(rig.client.state.status, "connected");
});

test("the history of a field stops growing", async (t) => {
  const rig = await Rig.joined(t, { limits: { worldBytes: 50_000 } });
  for (let step = 1; step <= 2000; step++) {
    rig.server.datagram(bytes(1e9 + step, 0, step, change(5, set("x", float(step)))));
  }
  await settle();
  assert.equal(rig.client.get("Ship", id(5))?.x, 2000);
});

test("baselines that there is no room for are not acknowledged", async (t) => {
  const rig = await Rig.joined(t, { limits: { worldBytes: 40_000 } });
  const isAcknowledged = async (number: number, handle: number) => {
    rig.now += 10;
    await rig.datagram(number, motion(number, handle));
    return rig.server.sentDatagrams.some((datagram) => Buffer.from(datagram).includes(Buffer.from([12, 2, number, 1])));
  };
  const acknowledged = [];
  for (let number = 0; number < 50; number++) acknowledged.push(await isAcknowledged(number, 5 + number));
  assert.equal(rig.client.get("Ship", id(5))?.x, 0.25);
  assert.equal(acknowledged.indexOf(false), 25);
  assert.equal(acknowledged.lastIndexOf(true), 24);
});

test("a batch that takes too much work closes the connection", async (t) => {
  const fields = times(64, (index) => field(`f${index}`, "u8"));
  const rig = await Rig.joined(t, {}, withTypes([{ ...SHIP, fields }]));
  await rig.send(times(50_000, () => [8, 5, 0]));
  rig.assertClosed(/too much work/);
});

test("the page gets a turn between heavy batches, and the end waits for them", async (t) => {
  const rig = await Rig.joined(t);
  await rig.send(change(5, set("name", text(900_000))));
  let changes = 0;
  rig.client.onChange("Ship", () => changes++);
  const edit = (index: number) => message(0, change(5, patch("name", 9, 5, Uint8Array.of(65 + index))));
  rig.server.write(0, bytes(times(20, edit), message(0, 0, value({ kicked: "bye" }))));
  rig.server.finish(0);
  await new Promise((resolve) => setImmediate(resolve));
  assert.ok(changes < 20);
  await settle();
  assert.equal(changes, 20);
  rig.assertClosed(/kicked: bye/);
});

test("a stream may not go beyond its credit", async (t) => {
  const rig = await Rig.joined(t);
  const stream = rig.call("scan")[Symbol.asyncIterator]();
  await rig.send(times(9000, () => [12, 8, 1, text(0)]));
  rig.assertClosed(/beyond its credit/);
  const drain = async () => {
    while (!(await stream.next()).done);
  };
  assert.equal((await failure(drain())).reason.kind, "disconnected");
});

test("only the newest calls wait for their targets", async (t) => {
  const rig = await Rig.joined(t);
  let puffs = 0;
  rig.client.on("Ship", "puff", () => puffs++);
  times(1000, () => rig.server.datagram(bytes(0, 2, 0, call("puff"), 6, value([]))));
  await settle();
  await rig.send(spawn(6));
  assert.equal(puffs, 256);
});

test("handlers that have not finished are bounded in number and in bytes", async (t) => {
  for (const [length, limit] of [[1, "pending_replies"] as const, [10_000, "backlog_bytes"] as const]) {
    const rig = await Rig.joined(t, { limits: { pendingReplies: 3, backlogBytes: 50_000 } });
    rig.client.handle("Ship", "ask", () => new Promise(() => undefined));
    await rig.send(times(4, (index) => [call("ask", 1), 5, index + 1, value(["x".repeat(length)])]));
    assert.ok(await rig.hasSent(2, 4, methodNumber("ask"), 5, value({ over_limit: limit })));
  }
});

test("calls fail when a server does not answer, acknowledge or read", async (t) => {
  const rig = await Rig.joined(t, { limits: { pendingReplies: 2, streams: 1, backlogBytes: 10_000 } });
  void rig.call("scan");
  assert.match((await failure(rig.call("scan"))).message, /streams/);
  void rig.call("fire", 6);
  assert.match((await failure(rig.call("fire", 6))).message, /pending_replies/);
  await rig.call("say", "x".repeat(6000));
  assert.match((await failure(rig.call("say", "x".repeat(6000)))).message, /backlog_bytes/);
  rig.server.isStalled = true;
  await rig.send(15, 0, rig.messages(0).length - 1);
  await rig.call("say", "x".repeat(6000));
  await rig.send(15, 0, rig.messages(0).length);
  assert.match((await failure(rig.call("say", "x".repeat(6000)))).message, /backlog_bytes/);
});

test("calls that wait for the world are bounded, and time out", async (t) => {
  const rig = new Rig(t, { limits: { pendingReplies: 1, replyTimeout: 100 } });
  await rig.greet(welcome());
  const first = failure(rig.call("fire", id(6)));
  assert.match((await failure(rig.call("say", "b"))).message, /pending_replies/);
  await rig.pass(100);
  assert.equal((await first).reason.kind, "timed_out");
  assert.equal((await first).mayHaveRun, false);
});

test("refusals that the server asks for and never acknowledges are bounded", async (t) => {
  const rig = await Rig.joined(t, { limits: { backlogBytes: 10_000 } });
  for (let batch = 0; batch < 30; batch++) await rig.send(times(100, () => [call("ask", 1), 5, 1, value([""])]));
  rig.assertClosed(/backlog_bytes/);
});

test("a server that stays silent at any step is given up", async (t) => {
  const limits = { connectTimeout: 100, approvalTimeout: 100 };
  const unanswered = new Rig(t, { limits });
  await unanswered.pass(100);
  unanswered.assertClosed(/cannot reach/);

  const ungreeted = new Rig(t, { limits });
  await settle();
  ungreeted.server.accept();
  await ungreeted.pass(1200);
  ungreeted.assertClosed(/lost/);

  const unfinished = await Rig.joined(t);
  await unfinished.send(0, value("server_closed"));
  await unfinished.pass(5000);
  unfinished.assertClosed(/server closed/);
});

test("redirects are few, slow and end in time", async (t) => {
  const rig = new Rig(t, { limits: { rejoinTimeout: 200_000 } });
  const web_invites = times(10_000, (index) => `zone${index}.test:1`);
  await rig.greet(value({ redirect: { to: "far", directions: { web_invites } } }));
  while (rig.client.state.status !== "closed") {
    await rig.pass(250);
    if (!rig.server.closeInfo) rig.server.lose();
  }
  rig.assertClosed(/rejoin_timeout/);
  assert.ok(FakeTransport.dials.length < 120);
  assert.equal(new Set(FakeTransport.dials.map(({ url }) => url)).size, 1 + 64);
});

test("names that JavaScript gives a meaning are only names", async (t) => {
  const names = ["__proto__", "constructor", "then", "toString"];
  const shapes = Object.fromEntries([["__proto__", { struct: names.map((name) => ({ name, shape: "any" })) }]]);
  const odd = { named: "__proto__" };
  const methods = names.map((name) => method(name, {}, { returns: "T", returns_shape: odd }));
  const type = { name: "__proto__", singleton: true, fields: names.map((name) => field(name, "any")), methods };
  const rig = await Rig.joined(t, {}, withTypes([type], shapes));
  const polluting = bytes(hex("81"), value("__proto__"), value({ polluted: true }));
  await rig.send(change(5, 2, polluting));
  const fields = rig.client.get("__proto__") ?? assert.fail();
  assert.deepEqual(Object.keys(fields), names);
  assert.equal(JSON.stringify(Object.values(fields)[0]), '{"__proto__":{"polluted":true}}');

  const object = await Promise.resolve(rig.client.at("__proto__"));
  const reply = object.then$?.();
  await rig.send(1, 1, polluting);
  assert.deepEqual(Object.keys((await reply) ?? {}), names);
  assert.equal("polluted" in {}, false);
  assert.equal(Object.getPrototypeOf(fields), Object.prototype);
});

test("damaged bytes of a real server cause no internal error", async (t) => {
  let seed = 19;
  const random = (below: number) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  const sources = [wireSample(), recording("recording-2.farcall").slice(0, 24)];
  const endings = new Set<string>();
  for (let round = 0; round < Number(process.env.ROUNDS ?? 600); round++) {
    const samples: Sample[] = (sources[round % 2] ?? []).map(({ lane, body }) => ({ lane, body: body.slice() }));
    for (let edits = 1 + random(3); edits > 0; edits--) {
      const sample = samples[random(samples.length)] ?? assert.fail();
      const at = random(sample.body.length + 1);
      const inserted = Uint8Array.from(times(random(3), () => random(2) * 255 || random(256)));
      sample.body = bytes(sample.body.subarray(0, at), inserted, sample.body.subarray(at + random(3)));
    }
    const rig = new Rig(t);
    const draw = (kite: Id) => void rig.client.interpolated("Kite", kite, "at");
    rig.client.onChange("Kite", draw);
    rig.client.on("Kite", "Rigged", (_, { target }) => draw(target));
    await play(rig, samples);
    const { state } = rig.client;
    endings.add(state.status === "closed" ? state.message : state.status);
    for (const { message } of rig.faults) endings.add(message);
  }
  // An engine's own error would mean that a check is missing.
  for (const ending of endings)
    assert.doesNotMatch(ending, /undefined|null|Invalid|Cannot|bounds|call stack|is not a f/);
  assert.ok(endings.has("connected"));
  assert.ok(endings.size > 15, [...endings].join("\n"));
});
