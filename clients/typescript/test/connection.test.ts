import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, X509Certificate } from "node:crypto";
import { test } from "node:test";

import { FakeTransport } from "./fake-transport.js";
import {
  base32,
  bytes,
  call,
  failure,
  id,
  ME,
  message,
  ORIGIN,
  Rig,
  settle,
  spawn,
  SYNCED,
  value,
  welcome,
} from "./rig.js";

const KEY = base32(new Uint8Array(64).fill(7));
const TICKET = base32(new Uint8Array(16).fill(255));
const directions = (...web_invites: string[]) => ({
  invites: ["native.test:1"],
  web_invites,
  pass: Uint8Array.of(1, 2),
});

test("a client joins, with what the game gave it", async (t) => {
  const game = { name: "outpost", version: "1" };
  const rig = await Rig.joined(t, { name: "Ada", game, password: "pw", playerKey: "key", credentials: "token" });
  await rig.client.connected();
  const { name, version, password, player_key, credentials } = rig.hello;
  assert.deepEqual([name, version, password, player_key, credentials], ["Ada", "1", "pw", "key", value("token")]);
  assert.deepEqual(rig.states, ["loading", "connected"]);
  assert.equal(rig.client.peerId, id(ME));
  assert.equal(rig.server.url, "https://game.test:4433/farcall/1");
  assert.deepEqual(rig.server.options, {});
});

test("a pasted invite is tidied, and its ticket goes in the hello", async (t) => {
  const rig = new Rig(t, {}, ` “FARCALL://[::1]:4433\u200b/\r\n/${TICKET.toUpperCase()}/”.\n`);
  await rig.greet(welcome());
  assert.equal(rig.server.url, "https://[::1]:4433/farcall/1");
  assert.ok(Buffer.from(rig.messages(0)[0] ?? []).includes(Buffer.from([0xd8, 3, ...Array<number>(16).fill(255)])));
});

test("a bad invite is explained, and never quoted", async (t) => {
  const cases: [string, RegExp][] = [
    ["", /address is empty/],
    ["game.test", /no port/],
    ["game.test:70000", /port is not a number/],
    ["a@b:1", /host is not/],
    ["https://game.test:1", /give one invite/],
    ["farcall://game.test:1", /key is cut short/],
    [`farcall://game.test:1/${KEY.slice(1)}/${TICKET}`, /key is cut short/],
    [`farcall://game.test:1/${KEY}/${TICKET}a`, /ticket is cut short/],
    [`farcall://game.test:1/${"a".repeat(52)}/${TICKET}`, /web_invite\(\)/],
    [`farcall://${TICKET}`, /no port/],
  ];
  for (const [invite, pattern] of cases) {
    const rig = new Rig(t, {}, invite);
    await assert.rejects(rig.client.connected(), pattern);
    assert.ok(!JSON.stringify(rig.client.state).includes(TICKET));
    assert.equal(FakeTransport.dials.length, 0);
  }
});

test("a web invite pins three valid certificates of its key, also across 2050", async (t) => {
  const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = publicKey.export({ type: "spki", format: "der" }).subarray(-64);
  for (const now of [Date.UTC(2027, 0, 1), Date.UTC(2050, 0, 1)]) {
    t.mock.method(Date, "now", () => now);
    const certificates: X509Certificate[] = [];
    t.mock.method(crypto.subtle, "digest", (_: string, der: Uint8Array) => {
      certificates.push(new X509Certificate(der));
      return Promise.resolve(createHash("sha256").update(der).digest());
    });
    const rig = new Rig(t, {}, `farcall://game.test:1/${base32(key)}`);
    await settle();
    assert.equal(rig.server.options.serverCertificateHashes?.length, 3);
    for (const [index, certificate] of certificates.entries()) {
      const start = (Math.floor(now / 604_800_000) + index - 1) * 604_800_000;
      assert.ok(certificate.publicKey.equals(publicKey));
      assert.equal(Date.parse(certificate.validFrom), start - 3 * 86_400_000);
      assert.equal(Date.parse(certificate.validTo), start + 10 * 86_400_000);
    }
  }
});

test("a page without WebTransport is told why", async (t) => {
  const old = new Rig(t);
  Object.assign(globalThis, { WebTransport: undefined });
  await assert.rejects(old.client.connected(), /this browser has no WebTransport/);
  Object.assign(globalThis, { isSecureContext: false });
  await assert.rejects(new Rig(t).client.connected(), /not secure/);
  Object.assign(globalThis, { isSecureContext: true });
});

test("a failed handshake lists the causes, and fails the calls that wait", async (t) => {
  const rig = new Rig(t);
  const reply = failure(rig.call("fire", id(6)));
  await settle();
  rig.server.lose();
  const error = await reply;
  rig.assertClosed(/cannot reach the server at game.test:4433.*UDP/);
  assert.equal(error.reason.kind, "not_connected");
  assert.equal(error.mayHaveRun, false);
});

test("a refusal has its reason", async (t) => {
  const rig = new Rig(t);
  await rig.greet(value({ goodbye: { refused: { banned: "spam" } } }));
  const reason = { kind: "refused", refusal: "banned", text: "banned: spam" };
  assert.deepEqual(rig.client.state, { status: "closed", reason, message: "refused: banned: spam" });
});

test("the reason of a close counts even if the streams fail first", async (t) => {
  const rig = new Rig(t);
  await settle();
  rig.server.accept();
  rig.server.failStreams();
  await settle();
  rig.server.closeWith(base32(value({ refused: { denied: "another origin" } })));
  await settle();
  rig.assertClosed(/another origin/);
});

test("after a goodbye, the channels are read to their ends", async (t) => {
  const rig = await Rig.joined(t);
  const hits: unknown[] = [];
  rig.client.on("Ship", "Hit", ({ hull }) => hits.push(hull));
  rig.server.write(3, new Uint8Array());
  await rig.send(0, value({ kicked: "bye" }));
  rig.server.finish(0);
  await settle();
  rig.server.write(3, message(0, 1, call("hit"), 5, value([1])));
  rig.server.finish(3);
  await settle();
  assert.deepEqual(hits, [1]);
  rig.assertClosed(/kicked: bye/);
  assert.equal(rig.server.closeInfo?.closeCode, 0);
});

test("leaving delivers the calls, finishes lane 0 last, and waits for the server", async (t) => {
  const rig = await Rig.joined(t);
  void rig.call("chat", "bye");
  void rig.call("steer", 3);
  const left = rig.client.disconnect();
  assert.ok(await rig.hasSent(call("steer", 3), 5, 0, 1, value([3]), 0, value("left")));
  assert.deepEqual(rig.server.finishedLanes, [1, 0]);
  assert.equal(rig.server.closeInfo, undefined);
  rig.server.finish(0);
  await left;
  assert.deepEqual(rig.server.closeInfo, { closeCode: 0, reason: base32(value("left")) });
});

test("a resume repeats only what the other side lacks", async (t) => {
  const rig = await Rig.joined(t);
  for (const text of ["arrived", "lost"]) {
    void rig.call("say", text);
    await settle();
  }
  rig.server.write(0, message(0, spawn(6)).subarray(0, 4));
  await settle();
  rig.server.lose();
  await settle();
  const reply = rig.call("fire", 6);
  await rig.pass(300);
  await rig.greet(value({ resumed: { taken: [1] } }));
  assert.deepEqual(rig.hello.resume, { token: 7, origin: ORIGIN, taken: [1, ...Array<number>(15).fill(0)] });
  assert.deepEqual(await rig.frames(), bytes(call("say"), 5, value(["lost"]), call("fire", 1), 5, 1, value([6])));
  await rig.send(spawn(6), 1, 1, value(8));
  assert.equal(await reply, 8);
  assert.deepEqual(rig.states, ["loading", "connected", "resuming", "connected"]);
});

test("a resume dials again, closes its dials as lost, and ends with the grace period", async (t) => {
  const rig = await Rig.joined(t);
  rig.server.lose();
  await rig.pass(300);
  await rig.greet(value({ goodbye: { over_limit: "connections" } }));
  await rig.pass(29_000);
  assert.equal(rig.client.state.status, "resuming");
  await rig.pass(1000);
  rig.assertClosed(/connection was lost/);
  assert.ok(FakeTransport.dials.length > 3);
  assert.deepEqual(new Set(FakeTransport.dials.map((dial) => dial.closeInfo?.closeCode)), new Set([1]));
});

test("dials that fail are spaced out, so that a browser does not throttle the page", async (t) => {
  const rig = await Rig.joined(t);
  for (let time = 0; time < 29_000; time += 100) {
    rig.server.lose();
    await rig.pass(100);
  }
  assert.equal(rig.client.state.status, "resuming");
  assert.ok(FakeTransport.dials.length >= 6);
  assert.ok(FakeTransport.dials.length <= 9);
});

test("a client follows a zone's directions, with its pass", async (t) => {
  const rig = await Rig.joined(t);
  const gone: string[] = [];
  rig.client.onGone("Ship", (_id, _fields, why) => gone.push(why));
  const reply = failure(rig.call("fire", 6));
  await rig.send(12, value({ directions: directions("dead.test:1", "east.test:2") }), 0, value({ moved: "east" }));
  rig.server.finish(0);
  await rig.pass(50);
  assert.deepEqual(rig.client.state, { status: "moving", zone: "east" });
  assert.deepEqual(gone, ["moved"]);
  assert.deepEqual((await reply).reason, { kind: "disconnected", cause: { kind: "moved", text: "east" } });
  await rig.pass(3500);
  await rig.greet(welcome());
  await rig.send(SYNCED);
  assert.equal(rig.server.url, "https://east.test:2/farcall/1");
  assert.deepEqual(rig.hello.pass, Uint8Array.of(1, 2));
  assert.deepEqual(rig.states, ["loading", "connected", "moving", "loading", "connected"]);
});

test("a client whose zone has died tries the others", async (t) => {
  const rig = await Rig.joined(t);
  await rig.send(12, value({ directions: directions("west.test:1") }));
  await rig.pass(1000);
  rig.server.lose();
  await rig.pass(8000);
  assert.deepEqual(rig.client.state, { status: "moving", zone: undefined });
  assert.equal(rig.server.url, "https://west.test:1/farcall/1");
});

test("a zone without web invites is named", async (t) => {
  const rig = new Rig(t);
  await rig.greet(value({ redirect: { to: "east", directions: { invites: ["east.test:1"] } } }));
  rig.assertClosed(/zone "east" does not accept browsers/);
});

test("pongs give the ping and the server's time", async (t) => {
  const rig = await Rig.joined(t);
  assert.deepEqual(rig.server.sentDatagrams[0]?.subarray(3, 5), bytes(13, 0));
  await rig.pass(50);
  await rig.datagram(0, 14, 0, 10_000, 5_000_000);
  assert.equal(rig.client.ping, 40);
  assert.equal(rig.client.serverTime, 5020);
});

test("data is acknowledged and pings go on while no timer fires", async (t) => {
  const rig = await Rig.joined(t);
  rig.now += 60_000;
  await rig.send(12, value("x".repeat(40_000)));
  assert.ok(await rig.hasSent(15, 0, 2));
  assert.deepEqual(rig.server.sentDatagrams.at(-1)?.subarray(3), bytes(13, 60_000_000, 15, 0, 2));
});
