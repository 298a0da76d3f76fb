import assert from "node:assert/strict";
import { test } from "node:test";

import { bytes, change, float, id, ME, Rig, set, spawn, times, value } from "./rig.js";
import { play, recording, wireSample } from "./samples.js";

test("the sample of version 2 gives its patch, its repeat and its motion", async (t) => {
  const rig = new Rig(t);
  const rigged: unknown[] = [];
  rig.client.on("Kite", "Rigged", ({ rigging }) => rigged.push(rigging));
  await play(rig, wireSample());
  const history = [
    { knots: [], is_taut: false, angle: 1 },
    { knots: [], is_taut: true, angle: 2 },
  ];
  assert.deepEqual(
    rig.client.ids("Kite").map((kite) => rig.client.get("Kite", kite)),
    [
      { at: [2.5, 0, 0], spin: [1, 0, 0, 0], history },
      { at: [0, 0, 0], spin: [2, 0, 0, 0], history: [] },
    ],
  );
  assert.deepEqual(rigged, [{ knots: [], is_taut: true, angle: 3 }]);
  assert.deepEqual(rig.server.sentDatagrams.at(-1)?.subarray(3), bytes(12, 2, 0, 1));
});

test("a recording of a real server gives its last world", async (t) => {
  const rig = new Rig(t);
  const heights = new Set();
  rig.client.onChange("Kite", (_, { at }) => heights.add(String(at)));
  await play(rig, recording("recording-2.farcall"));
  assert.equal(rig.client.ids("Kite").length, 3);
  for (const [number, kite] of rig.client.ids("Kite").entries()) {
    const { spin, history } = rig.client.get("Kite", kite) ?? assert.fail();
    assert.deepEqual(spin, [40, number, 0, 0]);
    assert.deepEqual(
      history,
      times(40, (index) => ({ angle: index + 1, is_taut: index % 2 === 1, knots: [] })),
    );
  }
  assert.ok(heights.size > 105);
  assert.deepEqual(rig.faults, []);
});

test("callbacks tell what appeared, changed and went", async (t) => {
  const rig = await Rig.joined(t);
  const { client } = rig;
  const log: unknown[] = [];
  client.onAppear("Ship", (ship) => log.push(["appear", ship, client.ids("Ship").length]));
  client.onChange("Ship", (ship, { hull }, changed) => log.push(["change", ship, hull, changed]));
  client.onGone("Ship", (ship, { hull }, why) => log.push([why, ship, hull]));
  await rig.send(spawn(6, 0, set("name", value("a"))), spawn(7));
  const before = client.get("Ship", id(6));
  await rig.send(change(6, set("hull", value(9)), set("name", value("a"))), 9, 6, 10, 7, 11, 5);
  assert.equal(before?.hull, 0);
  assert.deepEqual(log, [
    ["appear", id(6), 3],
    ["appear", id(7), 3],
    ["change", id(6), 9, ["hull"]],
    ["despawned", id(6), 9],
    ["out_of_sight", id(7), 0],
    ["detached", id(5), 0],
  ]);
});

test("private fields come and go with the owner and the group", async (t) => {
  const rig = await Rig.joined(t);
  const secrets = () => [rig.client.get("Ship", id(5))?.ammo, rig.client.get("Ship", id(5))?.orders];
  const both = change(5, set("ammo", value(3)), set("orders", value("hold")));
  await rig.send(both);
  assert.deepEqual(secrets(), [3, undefined]);
  assert.equal(rig.client.mine("Ship"), id(5));
  await rig.send(8, 5, 0, 12, 11, 5, 1, both);
  assert.deepEqual(secrets(), [undefined, "hold"]);
  assert.equal(rig.client.owner(id(5)), 0n);
  await rig.send(12, 11, 5, 0);
  assert.deepEqual(secrets(), [undefined, undefined]);
});

test("a child may come before its parent", async (t) => {
  const rig = await Rig.joined(t);
  const parents: unknown[] = [];
  rig.client.onParent("Ship", (_, parent) => parents.push(parent));
  await rig.send(4, 6, 0, 12, 10, 6, 7, 5, 6, 6, 0, 0, spawn(7));
  assert.equal(rig.client.parent(id(6)), id(7));
  assert.deepEqual(rig.client.children(id(7)), [id(6)]);
  await rig.send(12, 10, 6, 6);
  assert.deepEqual(rig.client.children(id(7)), []);
  assert.deepEqual(parents, [undefined]);
});

test("a `latest` field ignores an older stamp, and a datagram sets no other field", async (t) => {
  const rig = await Rig.joined(t);
  await rig.datagram(9, change(5, set("x", float(9)), set("hull", value(9))));
  await rig.datagram(8, change(5, set("x", float(8))));
  await rig.send(3, 7, change(5, set("x", float(7))));
  assert.equal(rig.client.get("Ship", id(5))?.x, 9);
  assert.equal(rig.client.get("Ship", id(5))?.hull, 0);
});

test("motion is drawn evenly through a lost update, and ends where the value stopped", async (t) => {
  const rig = await Rig.joined(t);
  const drawn: number[] = [];
  for (let time = 10; time <= 4000; time += 10) {
    await rig.pass(10);
    if (time % 50 === 0 && time <= 3000 && time !== 2500) await rig.datagram(time, change(5, set("x", float(time))));
    if (time === 3130) await rig.send(3, time, change(5, set("x", float(3000))));
    const x = rig.client.interpolated("Ship", id(5), "x") as number;
    if (time > 2000 && time < 3000) assert.ok(Math.abs(x - rig.client.renderTime) < 1e-6, `${x} at ${time}`);
    if (time > 2000) assert.equal(Math.round(time - rig.client.renderTime), 100);
    drawn.push(x);
  }
  assert.equal(Math.max(...drawn), 3000);
  assert.equal(drawn.at(-1), 3000);
});

test("an angle turns the shorter way, and a teleport jumps", async (t) => {
  const rig = await Rig.joined(t);
  await rig.pass(1000);
  await rig.datagram(1, change(5, set("x", float(0)), set("heading", float(3))));
  await rig.pass(100);
  await rig.datagram(2, change(5, set("heading", float(-3)), 1, 1, set("x", float(100))));
  await rig.pass(1050 - rig.client.renderTime);
  assert.ok(Math.abs((rig.client.interpolated("Ship", id(5), "heading") as number) - Math.PI) < 0.05);
  assert.equal(rig.client.interpolated("Ship", id(5), "x"), 0);
  assert.equal(
    rig.client.interpolated("Ship", id(5), "heading", (from, to) => `${String(from)} to ${String(to)}`),
    "3 to -3",
  );
});

test("the frames of prediction are skipped", async (t) => {
  const rig = await Rig.joined(t);
  await rig.send(12, 5, 1, 12, 6, 0, spawn(6, ME));
  assert.deepEqual(rig.client.ids("Ship"), [id(5), id(6)]);
});
