// The test page. It runs the commands that it fetches, and posts their results back.

import init, * as wasm from "/browser_game.js";

import type { Command, PageCommand, PageRequest } from "../rig/commands.js";
import { runInTypeScript } from "./typescript_player.js";

const uncaught: string[] = [];
addEventListener("error", (event) => uncaught.push(event.message));
addEventListener("unhandledrejection", (event) => uncaught.push(String(event.reason)));

await init();
const player = new wasm.WasmPlayer();
let finish: ((result: unknown) => void) | undefined;
let frames = 0;
let cover: Window | null = null;

// Like a game, the wasm client is polled only in animation frames, and a hidden tab has none.
function frame(): void {
  frames += 1;
  const result = player.frame();
  if (result !== undefined) finish?.(JSON.parse(result));
  requestAnimationFrame(frame);
}

function runInWasm(command: Command): Promise<unknown> {
  player.start(JSON.stringify(command));
  return new Promise((resolve) => (finish = resolve));
}

function runInPage(command: PageCommand): unknown {
  switch (command.do) {
    case "registrations":
      return wasm.registrations();
    case "impossible_things":
      return wasm.impossible_things(command.invite);
    case "play_offline":
      return wasm.play_offline();
    case "describe":
      return { visibility: document.visibilityState, frames, now: Date.now() };
    case "wait":
      wasm.wait();
      break;
    case "hide":
      cover = open("/cover");
      break;
    case "show":
      cover?.close();
      break;
    case "reload":
      location.reload();
      // The new page gives the answer.
      return new Promise(() => undefined);
    case "navigate":
      location.href = "/elsewhere";
      return new Promise(() => undefined);
  }
  return null;
}

async function run({ to, command }: PageRequest): Promise<unknown> {
  try {
    return await (to === "page" ? runInPage(command) : to === "wasm" ? runInWasm(command) : runInTypeScript(command));
  } catch (error) {
    return { failure: String(error) };
  }
}

frame();
for (let result: unknown = null; ;) {
  const next = await fetch("/next", { method: "POST", body: JSON.stringify({ result, uncaught }) });
  result = await run((await next.json()) as PageRequest);
}
