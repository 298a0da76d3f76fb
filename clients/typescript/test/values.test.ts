import assert from "node:assert/strict";
import { test } from "node:test";

import { bytes, failure, field, hex, method, Rig, SHIP, value } from "./rig.js";

const member = (name: string, shape?: unknown) => (shape ? { name, shape } : { name });
const LONG = "n".repeat(65);
const shapes = {
  Point: { struct: [member("x", "u8"), member("label", { option: "string" })] },
  Tree: { enum: [member("Leaf"), member("Branch", { list: { named: "Tree" } })] },
  Long: { struct: [member(LONG, { named: "Point" })] },
};

function echoing(shape: unknown) {
  const echo = method("echo", { it: shape }, { returns: "T", returns_shape: shape });
  return { table: { types: [{ ...SHIP, fields: [field("it", shape)], methods: [echo] }], shapes } };
}

const BOTH_WAYS: [shape: unknown, value: unknown, wire: string][] = [
  ["u32", 4_294_967_295, "ce ffffffff"],
  ["i8", -1, "ff"],
  ["u64", 1n, "01"],
  ["id", 2n ** 64n - 1n, "cf ffffffffffffffff"],
  ["i64", -(2n ** 53n) - 1n, "d3 ffdfffffffffffff"],
  ["u128", 2n ** 64n, "d8 03 0000000000000001 0000000000000000"],
  ["i128", -(2n ** 64n), "d8 02 ffffffffffffffff 0000000000000000"],
  ["f32", -0, "ca 80000000"],
  ["f64", 1, "cb 3ff0000000000000"],
  ["string", "\ufeffé😀", "a9 efbbbf c3a9 f09f9880"],
  ["unit", null, "c0"],
  [{ list: "u8" }, Uint8Array.of(1, 2), "c4 02 0102"],
  [{ array: ["u8", 2] }, Uint8Array.of(1, 200), "92 01 ccc8"],
  [{ array: ["u8", 16] }, new Uint8Array(16), `c4 10 ${"00".repeat(16)}`],
  [{ tuple: ["bool", "char"] }, [true, "a"], "92 c3 a161"],
  [{ map: [{ tuple: ["u8"] }, "u64"] }, new Map([[[1], 2n]]), "81 9101 02"],
  [{ option: "u8" }, null, "c0"],
  [{ option: { option: "u8" } }, { Some: 1 }, "01"],
  [{ option: { option: "u8" } }, { Some: null }, "c7 01 01 c0"],
  [{ option: { option: "unit" } }, { Some: { Some: null } }, "c7 04 01 c7 01 01 c0"],
  [{ named: "Point" }, { x: 1, label: null }, "92 01 c0"],
  [{ named: "Tree" }, { Branch: ["Leaf"] }, "81 01 91 00"],
  [{ named: "Long" }, { [LONG]: { x: 1, label: null } }, `81 d941 ${"6e".repeat(65)} 82 a178 01 a56c6162656c c0`],
  ["any", { a: [1n, 0.5] }, "81 a161 92 01 cb 3fe0000000000000"],
  ["any", new Map([[1n, null]]), "81 01 c0"],
];

const ONLY_READ: typeof BOTH_WAYS = [
  ["f32", 3, "03"],
  ["u8", 1, "cf 0000000000000001"],
  [{ list: "u8" }, new Uint8Array(), "90"],
  [{ named: "Point" }, { x: 1, label: null }, "82 a179 9101 00 01"],
  [{ named: "Point" }, { x: 1, label: null }, "d6 04 81 a178 01"],
  [{ named: "Tree" }, "Leaf", "a4 4c656166"],
];

test("each shape has one JavaScript type, and the wire's encoding", async (t) => {
  for (const [shape, expected, wire] of [...BOTH_WAYS, ...ONLY_READ]) {
    const rig = await Rig.joined(t, {}, echoing(shape));
    const reply = rig.call("echo", expected);
    if (BOTH_WAYS.some((row) => row[0] === shape && row[2] === wire)) {
      assert.deepEqual(await rig.frames(), bytes(17, 5, 1, hex(`91 ${wire}`)));
    }
    await rig.send(1, 1, hex(wire));
    assert.deepEqual(await reply, expected);
  }
});

test("a server without shapes gets names", async (t) => {
  const rig = await Rig.joined(t, {}, { ...echoing({ named: "Tree" }), shapes: false });
  void rig.call("echo", { Branch: ["Leaf"] });
  assert.ok(await rig.hasSent(value([{ Branch: ["Leaf"] }])));
});

test("half of a surrogate pair is replaced", async (t) => {
  const rig = await Rig.joined(t);
  void rig.call("say", "a\ud83d");
  assert.ok(await rig.hasSent(value(["a\ufffd"])));
});

test("a reply that does not fit its shape fails only its call", async (t) => {
  const misfits: [unknown, unknown, string][] = [
    ["u8", 0, "cd 0100"],
    ["string", "", "01"],
    [{ array: ["f32", 2] }, [0, 0], "91 00"],
    [{ named: "Tree" }, "Leaf", "02"],
    [{ named: "Tree" }, "Leaf", "01"],
  ];
  for (const [shape, argument, wire] of misfits) {
    const rig = await Rig.joined(t, {}, echoing(shape));
    const reply = failure(rig.call("echo", argument));
    await rig.send(1, 1, hex(wire));
    assert.match((await reply).message, /does not fit its shape/);
    assert.equal(rig.client.state.status, "connected");
  }
});
