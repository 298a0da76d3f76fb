// What must hold over time, and with a certificate from an authority.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Browser } from "./rig/browser.js";
import { PAGE_CLIENTS, Player, serve } from "./rig/game.js";
import { eventually, newFolder, ROOT } from "./rig/program.js";

const DAY = 86_400_000;
// With its fix for monotonic clocks, faketime makes Chromium's threads spin.
const FAKETIME = ["env", "FAKETIME_FORCE_MONOTONIC_FIX=0", "faketime", "--exclude-monotonic", "-f"];
const daysAhead = (days: number) => [...FAKETIME, `+${days}d`];

function describe(browser: Browser) {
  return browser.ask<{ visibility: string; frames: number; now: number }>({ to: "page", command: { do: "describe" } });
}

test("a web invite of today works in a year, while the two clocks are within three days", async (t) => {
  const identity = join(newFolder(), "identity.txt");
  copyFileSync(join(ROOT, "rpc-transport/tests/samples/identity-1.txt"), identity);
  const today = await serve(t, { identity });
  await today.stop();

  const browser = await Browser.open(t, "chromium", { wrapper: daysAhead(365) });
  assert.ok((await describe(browser)).now > Date.now() + 364 * DAY);
  for (const days of [365, 362.5, 367.5, 0]) {
    const server = await serve(t, { identity, port: today.port }, daysAhead(days));
    for (const client of PAGE_CLIENTS) {
      const outcome = await Player.inPage(browser, client).tryJoin(today.webInvite, client);
      assert.match(outcome, days > 0 ? /^connected$/ : /cannot reach .*(date|clock)/s);
    }
    await browser.reload();
    await server.stop();
  }
});

test("a certificate from an authority works, if the browser trusts that authority", async (t) => {
  const home = newFolder();
  const server = await serve(t, { authority: home });
  assert.match(server.webInvite, /^localhost:\d+$/);
  // Without the first flag, Chromium's QUIC accepts only the authorities that it ships with.
  const flags = ["--webtransport-developer-mode", "--host-resolver-rules=MAP localhost 127.0.0.1"];
  const distrusting = await Browser.open(t, "chromium", { flags });
  assert.match(await Player.inPage(distrusting, "wasm").tryJoin(server.webInvite, "Ada"), /authority/);

  mkdirSync(join(home, ".pki/nssdb"), { recursive: true });
  const certutil = (...args: string[]) => execFileSync("certutil", ["-d", `sql:${home}/.pki/nssdb`, ...args]);
  certutil("-N", "--empty-password");
  certutil("-A", "-t", "C,,", "-n", "test", "-i", join(home, "authority.pem"));
  const browser = await Browser.open(t, "chromium", { flags, env: { HOME: home } });
  for (const client of PAGE_CLIENTS) {
    server.write("seat");
    await Player.inPage(browser, client).join(server.webInvite, "Ada");
    await Player.inPage(browser, client).join(await server.expect("seat "), client);
  }
});

test("a tab that was hidden for a minute carries on", async (t) => {
  const [server, browser] = [await serve(t), await Browser.open(t, "chromium")];
  const players = PAGE_CLIENTS.map((client) => Player.inPage(browser, client));
  for (const [index, player] of players.entries()) await player.join(server.webInvite, `Player ${index}`);

  await browser.ask({ to: "page", command: { do: "hide" } });
  const hidden = await eventually(
    () => describe(browser),
    ({ visibility }) => visibility === "hidden",
  );
  for (let second = 0; second < 62; second++) {
    server.write(`announce ${second}`);
    await sleep(1000);
  }
  assert.ok((await describe(browser)).frames <= hidden.frames + 5);
  await browser.ask({ to: "page", command: { do: "show" } });

  for (const player of players) {
    assert.deepEqual(await player.call("add", 0), { value: 0 });
    const { status, interruptions, events } = await player.look();
    assert.deepEqual([status, interruptions, events.length], ["connected", 0, 62]);
    await player.until(
      ({ pawns: { drone } }) => drone && drone.drawn[0] > 62 && drone.position[0] - drone.drawn[0] < 0.5,
    );
  }
});
