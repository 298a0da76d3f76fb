import assert from "node:assert/strict";
import { test } from "node:test";

import { CallError } from "farcall";

import { bytes, call, failure, id, ME, message, method, methodNumber, Rig, settle, SHIP } from "./rig.js";
import { spawn, SYNCED, times, value, welcome } from "./rig.js";

test("calls wait for the world, and keep their order and their arguments", async (t) => {
  const rig = new Rig(t);
  const reply = rig.call("fire", id(6));
  void rig.call("say", "hi");
  const missing = failure(rig.client.at(id(9)).say?.("hi") ?? assert.fail());
  await rig.greet(welcome());
  assert.equal((await rig.frames()).length, 0);
  await rig.send(spawn(5, ME), SYNCED);
  assert.deepEqual(await rig.frames(), bytes(call("fire", 1), 5, 1, value([id(6)]), call("say"), 5, value(["hi"])));
  await rig.send(1, 1, value(8));
  assert.equal(await reply, 8);
  assert.equal((await missing).reason.kind, "no_target");
});

test("only the game's own deadline ends a call that waits to be let in, or that has no reply", async (t) => {
  const rig = new Rig(t, { limits: { replyTimeout: 100, streams: undefined } });
  void rig.call("say", "hi");
  const hasty = failure(rig.client.at(id(5), { timeout: 200 }).say?.("now") ?? assert.fail());
  await rig.pass(450);
  assert.equal((await hasty).reason.kind, "timed_out");
  await rig.greet(welcome());
  await rig.pass(400);
  const unanswered = failure(rig.call("fire", id(6)));
  await rig.send(spawn(5, ME), SYNCED);
  assert.ok(await rig.hasSent(call("say"), 5, value(["hi"])));
  await rig.pass(100);
  assert.equal((await unanswered).reason.kind, "timed_out");
});

test("a call that waits takes its arguments as they were, also from a class or a proxy", async (t) => {
  class Open {
    x = 1;
  }
  class Closed {
    readonly #x = 2;
    get x() {
      return this.#x;
    }
  }
  const [open, proxy, cyclic] = [new Open(), new Proxy({ x: 3 }, {}), { x: 4, self: {} }];
  cyclic.self = cyclic;
  const rig = new Rig(t);
  for (const point of [open, new Closed(), proxy, cyclic]) void rig.call("go", point);
  open.x = proxy.x = cyclic.x = 9;
  const go = method("go", { to: { struct: [{ name: "x", shape: "u8" }] } });
  await rig.greet(welcome({ shapes: false, table: { farcall_schema: 2, types: [{ ...SHIP, methods: [go] }] } }));
  await rig.send(spawn(5, ME), SYNCED);
  assert.deepEqual(await rig.frames(), bytes([1, 2, 3, 4].map((x) => [16, 5, value([{ x }])])));
});

test("a stream can be returned from an async function", async (t) => {
  const rig = new Rig(t);
  const opening = Promise.resolve(rig.call("scan")) as Promise<AsyncIterable<unknown>>;
  await rig.greet(welcome());
  await rig.send(spawn(5, ME), SYNCED);
  const stream = (await opening)[Symbol.asyncIterator]();
  await rig.send(12, 8, 1, value("one"));
  assert.deepEqual(await stream.next(), { done: false, value: "one" });
});

test("an answer that does not fit the backlog is not refused as if the handler had not run", async (t) => {
  const rig = await Rig.joined(t, { limits: { backlogBytes: 10_000 } });
  rig.client.handle("Ship", "ask", () => "x".repeat(2000));
  void rig.call("say", "x".repeat(9000));
  await rig.send(call("ask", 1), 5, 1, value(["a"]));
  assert.ok(await rig.hasSent(2, 1, methodNumber("ask"), 5, value("unanswered")));
});

test("a refusal rejects the call, or is a fault if nobody awaits it", async (t) => {
  const rig = await Rig.joined(t);
  const awaited = failure(rig.call("fire", 6));
  void rig.call("fire", 7);
  await rig.send(2, 1, 0, 5, value("not_owner"), 2, 2, 0, 5, value({ panicked: "oh" }));
  await rig.send(2, 0, methodNumber("say"), 5, value({ over_limit: "rate" }));
  const { method, reason, mayHaveRun } = await awaited;
  assert.deepEqual([method, reason, mayHaveRun], ["Ship.fire", { kind: "not_owner" }, false]);
  assert.deepEqual(
    rig.faults.map(({ message }) => message),
    ["`Ship.fire` failed: the handler panicked: oh", "`Ship.say` failed: over the limit `rate`"],
  );
});

test("a wrong call fails on this side", async (t) => {
  const rig = await Rig.joined(t);
  assert.equal((await failure(rig.call("hit", 1))).reason.kind, "wrong_direction");
  assert.equal((await failure(rig.call("missing"))).reason.kind, "mismatch");
  assert.equal((await failure(rig.call("say", "a", "b"))).reason.kind, "mismatch");
  assert.match((await failure(rig.call("steer", 256))).message, /expected a u8/);
  assert.match((await failure(rig.call("say", "x".repeat(1 << 20)))).message, /message_bytes/);
  assert.equal((await rig.frames()).length, 0);
});

test("a method that two parts have needs its type", async (t) => {
  const turret = { ...SHIP, name: "Turret", methods: [method("say", {})] };
  const rig = await Rig.joined(t, {}, { table: { types: [SHIP, turret] } });
  await rig.send(4, 5, ME, 5, 5, 9, 1, 0);
  assert.match((await failure(rig.call("say"))).message, /two parts/);
  await rig.client.at(id(5), { type: "Turret" }).say?.();
  assert.deepEqual(await rig.frames(), bytes(16 + 4 * SHIP.methods.length, 9, value([])));
});

test("a time-out and an abort both cancel the call", async (t) => {
  const rig = await Rig.joined(t);
  const abort = new AbortController();
  const slow = failure(rig.client.at(id(5), { timeout: 200 }).fire?.(6) ?? assert.fail());
  const aborted = failure(rig.client.at(id(5), { signal: abort.signal }).fire?.(6) ?? assert.fail());
  abort.abort();
  await rig.pass(200);
  assert.equal((await slow).reason.kind, "timed_out");
  assert.equal((await slow).mayHaveRun, true);
  assert.equal((await aborted).reason.kind, "cancelled");
  assert.ok(await rig.hasSent(12, 7, 2, 12, 7, 1));
});

test("a channel's call waits for the main log's calls before it", async (t) => {
  const rig = await Rig.joined(t);
  void rig.call("say", "a");
  void rig.call("chat", "b");
  void rig.call("say", "c");
  await settle();
  assert.deepEqual(rig.messages(1), [bytes(0, 1, call("chat"), 5, value(["b"]))]);
});

test("the newest `latest` call goes in a datagram, and later on the main log", async (t) => {
  const rig = await Rig.joined(t);
  void rig.call("steer", 1);
  void rig.call("steer", 2);
  void rig.call("puff");
  assert.equal((await rig.frames()).length, 0);
  const steer = bytes(call("steer", 3), 5, 0, 2, value([2]));
  assert.deepEqual(rig.server.sentDatagrams.at(-1), bytes(0, 0, 0, call("puff"), 5, value([]), steer));
  await rig.pass(150);
  assert.deepEqual(await rig.frames(), steer);
});

test("a stream gives its items, then credit, and a cancel when the loop ends early", async (t) => {
  const rig = await Rig.joined(t);
  const stream = rig.call("scan");
  await rig.pass(31_000);
  await rig.send(times(5, (index) => [12, 8, 1, value(`${index}`.repeat(20_000))]));
  assert.equal(await rig.hasSent(12, 9, 1), false);
  const firsts = [];
  for await (const item of stream) if (firsts.push((item as string)[0]) === 3) break;
  assert.deepEqual(firsts, ["0", "1", "2"]);
  assert.ok(await rig.hasSent(12, 9, 1, 2 * 20_035, 15, 0, 2, 12, 7, 1));
});

test("a stream that fails gives its items first", async (t) => {
  const rig = await Rig.joined(t);
  const stream = rig.call("scan")[Symbol.asyncIterator]();
  await rig.send(12, 8, 1, value("one"), 2, 1, methodNumber("scan"), 5, value({ failed: "jammed" }));
  assert.deepEqual(await stream.next(), { done: false, value: "one" });
  await assert.rejects(stream.next(), (error) => error instanceof CallError && error.reason.kind === "failed");
});

test("a listener runs after its call's effects, and before what follows", async (t) => {
  const rig = await Rig.joined(t);
  const heard: unknown[] = [];
  rig.client.on("Ship", "Hit", (args, info) => heard.push(args, info, rig.client.get("Ship", info.target)?.hull));
  await rig.send(call("hit", 2), 5, 2, value([70]), 7, 5, 3, 0, 0, 9, 5);
  assert.deepEqual(heard, [{ hull: 70 }, { target: id(5), caller: id(2), sent: 0 }, 70]);
});

test("a channel waits for the main log, and so does a datagram's call to a new object", async (t) => {
  const rig = await Rig.joined(t);
  const heard: string[] = [];
  rig.client.on("Ship", "hit", () => heard.push("hit"));
  rig.client.on("Ship", "puff", () => heard.push("puff"));
  rig.server.write(1, message(0, 2, call("hit"), 6, value([1])));
  rig.server.datagram(bytes(0, 2, 0, call("puff"), 6, value([])));
  await settle();
  assert.equal(heard.length, 0);
  rig.server.write(0, bytes(message(0, spawn(6)), message(0, 9, 6)));
  await settle();
  assert.deepEqual(heard, ["puff", "hit"]);
});

test("a `latest` call runs only if it is the newest of its caller, also where stamps wrap", async (t) => {
  const rig = await Rig.joined(t);
  const turns: unknown[] = [];
  rig.client.on("Ship", "steer", ({ turn }) => turns.push(turn));
  const steer = (caller: number, stamp: bigint, turn: number) => [call("steer", 3), 5, caller, stamp, value([turn])];
  await rig.datagram(
    0,
    steer(2, 2n ** 64n - 1n, 1),
    steer(2, 1n, 2),
    steer(2, 1n, 3),
    steer(2, 0n, 4),
    steer(3, 0n, 5),
  );
  assert.deepEqual(turns, [1, 2, 5]);
});

test("a handler answers, and the server hears of one that throws or is missing", async (t) => {
  const rig = await Rig.joined(t);
  const ask = (request: number, text: string) => rig.send(call("ask", 1), 5, request, value([text]));
  const refusal = (request: number, reason: unknown) => [2, request, methodNumber("ask"), 5, value(reason)];
  await ask(1, "a");
  rig.client.handle("Ship", "ask", ({ text }) => (text === "b" ? Promise.resolve("B") : assert.fail("secret")));
  await ask(2, "b");
  await ask(3, "c");
  const thrown = refusal(3, { panicked: "the handler threw" });
  assert.deepEqual(await rig.frames(), bytes(refusal(1, "no_handler"), 1, 2, value("B"), thrown));
  assert.equal(rig.faults[0]?.message, "secret");
});

test("a handler's stream keeps to its credit, and stops when it is cancelled", async (t) => {
  const rig = await Rig.joined(t);
  const run = { items: 0, hasEnded: false };
  rig.client.handle("Ship", "upload", async function* () {
    try {
      for (; ; run.items++) yield await Promise.resolve("x".repeat(100_000));
    } finally {
      run.hasEnded = true;
    }
  });
  await rig.send(call("upload", 1), 5, 1, value([]));
  assert.equal(run.items, 3);
  await rig.send(12, 9, 1, 100_000);
  assert.equal(run.items, 4);
  await rig.send(12, 7, 1);
  assert.equal(run.hasEnded, true);
});

test("an exception in a callback is a fault, and the rest goes on", async (t) => {
  const rig = await Rig.joined(t);
  const hits: unknown[] = [];
  rig.client.on("Ship", "Hit", () => assert.fail("thrown"));
  rig.client.on("Ship", "Hit", (): unknown => Promise.reject(new Error("rejected")));
  rig.client.on("Ship", "Hit", ({ hull }) => hits.push(hull));
  await rig.send(call("hit"), 5, value([1]));
  assert.deepEqual(hits, [1]);
  assert.deepEqual(
    rig.faults.map(({ message }) => message),
    ["thrown", "rejected"],
  );
  assert.equal(rig.client.state.status, "connected");
});

test("a listener may leave in the middle of a batch", async (t) => {
  const rig = await Rig.joined(t);
  const hits: unknown[] = [];
  rig.client.on("Ship", "Hit", ({ hull }) => void (hits.push(hull) && rig.client.disconnect()));
  await rig.send(call("hit"), 5, value([1]), call("hit"), 5, value([2]));
  assert.deepEqual(hits, [1]);
  rig.assertClosed(/the player left/);
});
