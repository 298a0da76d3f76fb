// Joins by code through routers, with a round trip of 50 ms between any two networks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Browser } from "./rig/browser.js";
import { PAGE_CLIENTS, Player } from "./rig/game.js";
import { buildInternet, GUEST_ROUTER, inside, OTHER_NETWORK } from "./rig/routers.js";

async function timed<T>(work: Promise<T>): Promise<[result: T, milliseconds: number]> {
  const start = performance.now();
  return [await work, Math.round(performance.now() - start)];
}

const CASES = [
  ["cone", "cone", undefined, "direct"],
  ["cone", "cone", "right", "direct"],
  ["cone", "symmetric", "right", "relayed"],
  ["symmetric", "cone", "right", "relayed"],
  ["symmetric", "symmetric", "right", "relayed"],
] as const;

for (const [host, guest, relay, path] of CASES) {
  test(`a ${host} host and a ${guest} guest are ${path} within 1.5 s, ${relay ? "with" : "without"} coturn`, async (t) => {
    const [net, player] = [await buildInternet(t, host, guest, relay), Player.native(t)];
    const [, time] = await timed(player.join(net.invite, "Ada", net.code));
    t.diagnostic(`it took ${time} ms to join and load`);
    assert.ok(time < 1500);
    assert.equal((await player.look()).relayed, path === "relayed");
    assert.equal(await net.where("Ada"), `${GUEST_ROUTER} ${path}`);
    assert.deepEqual(await player.call("mirror", "ab".repeat(100_000)), { value: "ba".repeat(100_000) });
    net.game.write("close");
    assert.equal((await player.until(({ status }) => status === "closed")).message, "the server closed");
  });
}

for (const [relay, cause] of [
  [undefined, /symmetric NAT.*the matchmaker has no relay/],
  ["wrong", /symmetric NAT.*the host cannot use the relay at .*secret/],
] as const) {
  test(`two symmetric NATs fail within 10 s, and name the cause: ${relay ?? "no"} relay`, async (t) => {
    const net = await buildInternet(t, "symmetric", "symmetric", relay);
    const [outcome, time] = await timed(Player.native(t).tryJoin(net.invite, "Ada", net.code));
    t.diagnostic(`it took ${time} ms: ${outcome}`);
    assert.match(outcome, cause);
    assert.ok(time < 10_000);
  });
}

test("a guest behind the host's own router joins over the local network", async (t) => {
  const net = await buildInternet(t, "symmetric", "symmetric", undefined);
  await Player.native(t, inside("host")).join(net.game.invite, "Ada");
  assert.equal(await net.where("Ada"), "192.168.1.2 direct");
});

for (const [nat, path] of [
  ["cone", "direct"],
  ["symmetric", "relayed"],
] as const) {
  test(`a ${path} guest plays on while the matchmaker restarts, and resumes from another network`, async (t) => {
    const [net, player] = [await buildInternet(t, nat, nat, "right"), Player.native(t)];
    await player.join(net.invite, "Ada", net.code);
    await net.matchmaker.stop();
    assert.deepEqual(await player.call("add", 1), { value: 1 });
    net.startMatchmaker();
    assert.equal(await net.game.expect("code "), net.code);
    assert.deepEqual(await player.call("add", 1), { value: 2 });
    assert.equal((await player.look()).interruptions, 0);

    net.moveGuest();
    assert.deepEqual(await player.call("add", 1), { value: 3 });
    await net.game.expect("resumed Ada");
    assert.equal(await net.where("Ada"), `${OTHER_NETWORK} ${path}`);
  });
}

test("a stream through the relay loses nothing when coturn restarts", async (t) => {
  const [net, player] = [await buildInternet(t, "symmetric", "symmetric", "right"), Player.native(t)];
  await player.join(net.invite, "Ada", net.code);
  const numbers = player.ask({ do: "count", to: 100_000 });
  await sleep(300);
  await net.coturn?.stop();
  await net.startCoturn();
  assert.deepEqual(await numbers, { value: Array.from({ length: 100_000 }, (_, number) => number) });
  await net.game.expect("resumed Ada");
});

for (const name of ["chromium", "firefox-esr"] as const) {
  test(`${name} joins by code from behind a symmetric NAT`, async (t) => {
    const [net, browser] = [await buildInternet(t, "symmetric", "symmetric", "right"), await Browser.open(t, name)];
    const players = PAGE_CLIENTS.map((client) => [client, Player.inPage(browser, client)] as const);
    for (const [client, player] of players) {
      assert.match(await player.tryJoin(net.webInvite, client, "33333 33333"), /no host has that code/);
      assert.match(await player.tryJoin(net.webInvite, client, "3333"), /has 4 characters/);
      await player.join(net.webInvite, client, net.code.toLowerCase());
      assert.equal((await player.look()).relayed, true);
      assert.equal(await net.where(client), `${GUEST_ROUTER} relayed`);
    }
    if (name !== "chromium") return;
    net.moveGuest();
    for (const [client, player] of players) {
      assert.deepEqual(await player.call("add", 0), { value: 0 });
      assert.equal(await net.where(client), `${OTHER_NETWORK} relayed`);
    }
  });
}

// It crosses each refresh of the relay: those of permissions, channels, the allocation and its nonce.
test("a relayed game lasts 15 minutes, with 3 idle ones", { skip: !process.env.FARCALL_LONG_TESTS }, async (t) => {
  const [net, player] = [await buildInternet(t, "symmetric", "symmetric", "right"), Player.native(t)];
  await player.join(net.invite, "Ada", net.code);
  let total = 0;
  const play = async (minutes: number) => {
    for (const end = performance.now() + minutes * 60_000; performance.now() < end;) {
      assert.deepEqual(await player.call("add", 1), { value: ++total });
      await sleep(1000);
    }
  };
  await play(3);
  net.game.write("pause");
  await sleep(3 * 60_000);
  net.game.write("pause");
  await play(9);
  const { relayed, interruptions, pawns } = await player.look();
  assert.deepEqual([relayed, interruptions], [true, 0]);
  assert.ok((pawns.drone?.position[0] ?? 0) > 895);
  // The credentials of this allocation expired long ago.
  await Player.native(t).join(net.invite, "Bo", net.code);
  t.diagnostic(`${total} calls were answered`);
});
