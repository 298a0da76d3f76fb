// Plays the two example pages with real keys and clicks. The `farcall` command is the native client beside them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { gzipSync } from "node:zlib";

import type { BrowserContext, Page } from "playwright-core";

import { drivenChromium } from "./rig/driven.js";
import { binary, eventually, Program, ROOT, TARGET } from "./rig/program.js";

const MARKUP = "<img src=x><b>Ada";

async function host(t: TestContext, name: string, ...args: string[]) {
  const program = new Program(t, [binary(name), ...args]);
  return Object.assign(program, {
    invite: await program.expect("invite: ", 900),
    link: await program.expect("open: "),
  });
}

const farcall = (...args: string[]) => execFileSync(binary("farcall"), args, { encoding: "utf8" });
const shoot = (page: Page, name: string) => page.screenshot({ path: join(TARGET, "screenshots", `${name}.png`) });
const shows = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();

async function enter(browser: BrowserContext, link: string, name: string, beforeJoining?: () => void): Promise<Page> {
  const page = await browser.newPage();
  await page.goto(link);
  await page.locator("button:enabled:visible").waitFor();
  await page.getByLabel("Your name").click();
  await page.keyboard.type(name);
  beforeJoining?.();
  await page.keyboard.press("Enter");
  return page;
}

/** Both pages must say why they are not playing. `playing` has joined under the name `MARKUP`. */
async function checkStates(browser: BrowserContext, server: Program & { link: string }, playing: Page): Promise<void> {
  await shows(await enter(browser, server.link, MARKUP), "refused: another player has that name");
  await shows(await enter(browser, server.link.slice(0, -9), "Cy"), "cut short");
  const old = await browser.newPage();
  await old.addInitScript("delete window.WebTransport");
  await old.goto(server.link);
  await shows(old, "This browser has no WebTransport");

  await shows(await enter(browser, server.link, "Di", () => server.signal("SIGSTOP")), "Connecting…");
  await shows(playing, "Reconnecting…");
  server.signal("SIGCONT");
  await eventually(
    () => playing.locator("#status").textContent(),
    (status) => status === "",
  );
  assert.equal(await playing.locator("img, b").count(), 0);
}

test("the arena", async (t) => {
  const [server, browser] = [await host(t, "web_arena", "0"), await drivenChromium(t)];
  const size = gzipSync(readFileSync(join(TARGET, "pages/arena/arena_page_bg.wasm"))).length;
  t.diagnostic(`the wasm has ${size} bytes gzipped`);
  assert.ok(size < 500_000);

  const page = await enter(browser, server.link, MARKUP);
  await shows(page, "At 13.0, 0.0");
  const native = new Program(t, [binary("farcall"), "console", server.invite, "--name", "Bo"]);
  await shows(page, /0 . 0 +Bo/);
  const nativeSees = (name: string, field: string) => async () => {
    native.write("objects Fighter");
    const lines = [await native.expect("Fighter#"), await native.expect("Fighter#")];
    return new RegExp(`${field}=(\\[.*?\\]|\\d+)`).exec(lines.find((line) => line.includes(name)) ?? "")?.[1] ?? "";
  };

  // The page's player runs into the corner, and then along the top wall, from where Bo is in the line of fire.
  await page.keyboard.down("w");
  await shows(page, /At 13.0, -15.[45]/);
  await page.keyboard.up("w");
  await page.keyboard.down("ArrowLeft");
  await shows(page, /At -15.[45], -15.[45]/);
  await page.keyboard.up("ArrowLeft");
  const vitals = await page.locator("#vitals").innerText();
  const place = (text: string) => (JSON.parse(text) as number[]).map((axis) => axis.toFixed(1)).join(", ");
  await eventually(nativeSees("Ada", "position"), (position) => vitals.includes(`At ${place(position)}`));

  const box = await page.locator("canvas").boundingBox();
  assert.ok(box);
  const clickOnBo = async (button: "left" | "right") => {
    const [x = 0, y = 0] = JSON.parse(await nativeSees("Bo", "position")()) as number[];
    await page.mouse.click(box.x + (0.5 + x / 33) * box.width, box.y + (0.5 + y / 33) * box.height, { button });
  };
  await clickOnBo("right");
  await eventually(nativeSees("Bo", "health"), (health) => health === "65");
  await eventually(
    () => clickOnBo("left").then(nativeSees("Bo", "deaths")),
    (deaths) => deaths === "1",
  );
  await shows(page, /1 . 0 +<img src=x><b>Ada\s+0 . 1 +Bo/);
  await checkStates(browser, server, page);

  const againstBots = await enter(browser, (await host(t, "web_arena")).link, "Ada");
  await shows(againstBots, /Health [1-9]\d\b/);
  await shoot(againstBots, "web-arena");
});

test("the lobby", async (t) => {
  const [server, browser] = [await host(t, "web_lobby"), await drivenChromium(t)];
  const generated = readFileSync(join(ROOT, "examples/web/lobby/game.ts"), "utf8");
  assert.equal(generated, farcall("generate", "typescript", server.invite));

  const page = await enter(browser, server.link, MARKUP);
  const submit = async (label: string, text: string) => {
    await page.getByLabel(label, { exact: true }).click();
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  };
  await submit("Code", "WRONG1");
  await shows(page, "There is no such lobby");
  await submit("Lobby name", "Friday <b>night");
  await shows(page, "Friends join with the code");
  const code = (await page.locator("#summary").innerText()).replace(/.* /, "");

  const native = new Program(t, [binary("farcall"), "console", server.invite, "--name", "Bo"]);
  native.write(`call lobby.Lobbies join_by_code ${code}`);
  native.write('call lobby.Chat say_to_lobby "<img src=x onerror=alert(1)> hello"');
  native.write("watch --method Received --count 1");
  await shows(page, "[lobby] Bo: <img src=x onerror=alert(1)> hello");
  await submit("Message", "hello from the page");
  await eventually(
    () => native.lines,
    (lines) => lines.some((line) => line.includes("hello from the page")),
  );

  const guest = await enter(browser, server.link, "Eve");
  await guest.getByRole("button", { name: "Join", exact: true }).click();
  await guest.getByRole("button", { name: "Ready" }).click();
  await page.getByRole("button", { name: "Ready" }).click();
  await page.getByRole("button", { name: "Start" }).click();
  await shows(page, "Not everyone is ready");
  await shoot(page, "web-lobby");
  native.write("objects lobby.Lobby");
  const seen = await native.expect("lobby.Lobby#");
  assert.match(seen, /Friday <b>night.*Ada.*"ready":true.*Bo.*"ready":false.*Eve.*"ready":true/);
  assert.deepEqual(await page.locator("#players li").allInnerTexts(), [`✓ ${MARKUP} (host)`, "○ Bo", "✓ Eve"]);

  native.write(`call lobby.Lobbies ready ${/revision=(\d+)/.exec(seen)?.[1] ?? ""}`);
  await shows(page, "✓ Bo");
  await page.getByRole("button", { name: "Start" }).click();
  await shows(guest, "The match has started");
  await checkStates(browser, server, page);
});
