// The wasm and TypeScript clients in both browsers, beside the native one.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Browser } from "./rig/browser.js";
import { NATIVE, PAGE_CLIENTS, Player, serve } from "./rig/game.js";
import { newFolder } from "./rig/program.js";

const card = { title: "Ünïcode 🂡 </script>", figures: ["Dot", { Circle: 0.5 }, { Box: { width: 3, height: 65535 } }] };
const SCRIPT: [method: string, ...args: unknown[]][] = [
  ["add", 40],
  ["add", -2_000_000_000],
  ["divide", 7],
  ["divide", 0],
  ["fill", 3000],
  ["splice", 10, 20, "a patch"],
  ["splice", 20_000, 20_000, "in the middle 🙂"],
  ["splice", 0, 5, ""],
  ["deal", { ...card, rank: -3 }],
  ["deal", { ...card, rank: null }],
  ["score", "Ada", 3],
  ["score", "__proto__", 4_000_000_000],
  ["score", "Ada", 2],
  ["mirror", "abcdefg".repeat(10_000)],
  ["clear"],
];

/** Returns each result, with the board, the events and the changed fields at that moment. */
async function playScript(t: TestContext, player: Player): Promise<unknown[]> {
  const server = await serve(t, { loss: 0.05 });
  await player.join(server.webInvite, "Ada");
  const transcript = [];
  for (const step of SCRIPT) {
    const result = await player.call(...step);
    // The TypeScript client does not wait for a method that returns nothing.
    await player.call("divide", 1);
    const { board, events, changed } = await player.look();
    transcript.push({ result, board, events, changed });
  }
  transcript.push(await player.ask({ do: "count", to: 5000 }));
  await player.ask({ do: "leave" });
  assert.equal(await server.expect("left Ada: "), "the player left");
  await server.stop();
  return transcript;
}

for (const name of ["chromium", "firefox-esr"] as const) {
  test(name, async (t) => {
    const browser = await Browser.open(t, name);
    const expected = await playScript(t, Player.native(t));
    assert.match(JSON.stringify(expected), /-285714280.*division by zero.*a patch.*Ada has scored.*not_owner.*4999/s);

    t.beforeEach(() => browser.reload());

    for (const client of PAGE_CLIENTS) {
      const player = Player.inPage(browser, client);

      await t.test(`${client}: the script gives the native client's results at 5% loss`, async (t) => {
        assert.deepEqual(await playScript(t, player), expected);
      });

      await t.test(`${client}: it sees a native player move, and is seen`, async (t) => {
        const [server, native] = [await serve(t, { loss: 0.05 }), Player.native(t)];
        await native.join(server.invite, "Bo");
        await player.join(server.webInvite, "Ada");
        const walked = await player.ask({ do: "walk", way: 2 });
        if (client === "wasm") assert.deepEqual(walked, { at_once: [2, 0] });
        await native.ask({ do: "walk", way: -3 });
        await native.until(({ pawns }) => pawns.Ada?.position[0] === 2);
        await player.until(({ pawns }) => pawns.Bo?.drawn[0] === -3);
        await player.until(({ ping }) => ping >= 30);
        // The drone never rests, so only datagrams bring its position. It is drawn a little in the past.
        const start = (await player.look()).pawns.drone?.position[0] ?? NaN;
        await player.until(
          ({ pawns: { drone } }) => drone && start < drone.drawn[0] && drone.drawn[0] < drone.position[0],
        );
      });

      await t.test(`${client}: it resumes, and no call or event is lost`, async (t) => {
        const server = await serve(t);
        await player.join(server.webInvite, "Ada");
        server.write("outage");
        server.write("announce meanwhile");
        await player.until(({ status }) => status === "resuming");
        const reply = player.call("add", 5);
        server.write("mend");
        assert.deepEqual(await reply, { value: 5 });
        const { status, events } = await player.look();
        assert.equal(status, "connected");
        assert.deepEqual(events, [["meanwhile", 0]]);
        await server.expect("resumed Ada");
      });

      await t.test(`${client}: it finds a server that was down for a while`, async (t) => {
        const identity = join(newFolder(), "identity.txt");
        const first = await serve(t, { identity });
        await player.join(first.webInvite, "Ada");
        await first.stop();
        await player.until(({ status }) => status === "resuming");
        await sleep(10_000);
        await serve(t, { identity, port: first.port });
        assert.equal((await player.until(({ status }) => status === "closed")).message, "the server closed");
        await player.join(first.webInvite, "Ada");
      });

      await t.test(`${client}: a kick, a ban and a shutdown each come with their reason`, async (t) => {
        const server = await serve(t, { loss: 0.05 });
        const reasonAfter = async (command: string) => {
          await player.join(server.webInvite, "Ada");
          server.write(command);
          return (await player.until(({ status }) => status === "closed")).message;
        };
        assert.equal(await reasonAfter("kick Ada <b>spåm</b>"), "kicked: <b>spåm</b>");
        assert.equal(await reasonAfter("ban Ada cheating"), "refused: banned: cheating");
        assert.equal(await player.tryJoin(server.webInvite, "Ada"), "refused: banned: cheating");
        server.write("seat");
        await player.join(await server.expect("seat "), "Bo");
        server.write("close");
        assert.equal((await player.until(({ status }) => status === "closed")).message, "the server closed");
      });

      await t.test(`${client}: a page from another origin is told so`, async (t) => {
        const strict = await serve(t, { origins: ["https://example.com"] });
        assert.match(
          await player.tryJoin(strict.webInvite, "Ada"),
          /does not accept pages from the origin `http:..127/,
        );
        await player.join((await serve(t, { origins: [`${browser.origin.toUpperCase()}/play/`] })).webInvite, "Ada");
      });

      await t.test(`${client}: a server with another key is refused, and so is a native invite`, async (t) => {
        const [server, other] = [await serve(t), await serve(t)];
        const wrongKey = server.webInvite.replace(/\w+$/, other.webInvite.replace(/.*\//, ""));
        assert.match(await player.tryJoin(wrongKey, "Ada"), /cannot reach .* key/s);
        assert.match(await player.tryJoin(server.invite, "Ada"), /web_invite/);
        assert.deepEqual(server.lines, []);
      });

      await t.test(`${client}: it follows a hand-off to another zone`, async (t) => {
        const zones = await serve(t, { ledger: join(newFolder(), "world.db") });
        await player.join(zones.webInvite, "Ada");
        await player.ask({ do: "walk", way: 4 });
        await player.call("travel", "south");
        await player.until(({ server, pawns }) => server === "south" && pawns.Ada?.position[0] === 4);
        await player.ask({ do: "leave" });
        await player.join(zones.webInvite, "Ada");
        assert.equal((await player.look()).server, "south");
      });
    }

    await t.test("wasm: no registration is lost to the linker", async () => {
      const native = execFileSync(NATIVE, ["registrations"], { encoding: "utf8" }).trimEnd().split("\n");
      const inPage = await browser.ask<string[]>({ to: "page", command: { do: "registrations" } });
      assert.ok(inPage.some((type) => /^Fighter: .*shoot/.test(type)));
      assert.deepEqual(
        inPage.map((type) => type.trim()),
        native.map((type) => type.trim()),
      );
    });

    await t.test("wasm: a server can run in the page for one player", async () => {
      assert.equal(await browser.ask({ to: "page", command: { do: "play_offline" } }), 7);
    });

    await t.test("wasm: what a page cannot do fails with what to use", async (t) => {
      const invite = (await serve(t)).webInvite;
      const errors = await browser.ask<string[]>({ to: "page", command: { do: "impossible_things", invite } });
      const advice = [
        "await the reply",
        "connection()",
        "new_handle",
        "connect",
        "offline",
        "server",
        "web invite",
        "native",
      ];
      assert.equal(errors.length, advice.length, JSON.stringify(errors));
      advice.forEach((words, index) => assert.ok(errors[index]?.includes(words), errors[index]));
      const { failure } = await browser.ask<{ failure: string }>({ to: "page", command: { do: "wait" } });
      assert.match(failure, /cannot block in `wait`.*ready/);
    });

    await t.test("a player who goes to another page has left", async (t) => {
      const server = await serve(t);
      for (const client of PAGE_CLIENTS) await Player.inPage(browser, client).join(server.webInvite, client);
      browser.leavePage();
      // Firefox sometimes ends the session without sending the page's goodbye.
      const reasons = name === "chromium" ? /^the player left$/ : /^the (player left|connection was lost)$/;
      for (const client of PAGE_CLIENTS) assert.match(await server.expect(`left ${client}: `, 90), reasons);
    });
  });
}
