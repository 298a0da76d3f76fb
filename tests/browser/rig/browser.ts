// A real browser that shows the test page. The page fetches its commands, so Firefox needs no driver.

import { EventEmitter, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

import { buildSync } from "esbuild";

import type { PageRequest } from "./commands.js";
import { newFolder, Program, TARGET } from "./program.js";

export type BrowserName = "chromium" | "firefox-esr";

export const CHROMIUM_FLAGS = [
  ...["--no-first-run", "--disable-gpu", "--disable-background-networking", "--disable-component-update"],
  ...["--disable-sync", "--disable-popup-blocking", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
];

const bundle = buildSync({
  entryPoints: [join(import.meta.dirname, "../page/main.ts")],
  external: ["/browser_game.js"],
  bundle: true,
  format: "esm",
  write: false,
});
const built = (name: string) => readFileSync(join(TARGET, "pages/tests", name));
const FILES: Record<string, [type: string, body: string | Buffer] | undefined> = {
  "/": ["text/html", '<!doctype html><script type="module" src="main.js"></script>'],
  "/main.js": ["text/javascript", bundle.outputFiles[0]?.text ?? ""],
  "/browser_game.js": ["text/javascript", built("browser_game.js")],
  "/browser_game_bg.wasm": ["application/wasm", built("browser_game_bg.wasm")],
};

export interface BrowserOptions {
  /** A command that runs the browser, such as `faketime`. */
  wrapper?: string[];
  flags?: string[];
  env?: NodeJS.ProcessEnv;
}

export class Browser {
  origin = "";
  readonly #answers = new EventEmitter();
  /** The page's open request, whose response is the next command. */
  #waiting: ServerResponse | undefined;

  static async open(t: TestContext, name: BrowserName, options: BrowserOptions = {}): Promise<Browser> {
    const browser = new Browser();
    const server = createServer((request, response) => void browser.#serve(request, response)).listen(0, "127.0.0.1");
    t.after(() => server.close().closeAllConnections());
    await once(server, "listening");
    browser.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

    const profile = newFolder();
    // Without this, Firefox takes a machine that has only loopback for offline.
    writeFileSync(join(profile, "user.js"), 'user_pref("network.manage-offline-status", false);');
    const flags =
      name === "chromium" ? [...CHROMIUM_FLAGS, `--user-data-dir=${profile}`] : ["--no-remote", "--profile", profile];
    const command = [
      ...(options.wrapper ?? []),
      name,
      "--headless",
      ...flags,
      ...(options.flags ?? []),
      browser.origin,
    ];
    const program = new Program(t, command, { HOME: profile, ...options.env });
    await browser.#answer().catch(() => Promise.reject(new Error(`no page: ${program.lines.join("\n")}`)));
    return browser;
  }

  async ask<T>(request: PageRequest): Promise<T> {
    this.#waiting?.end(JSON.stringify(request));
    const { result, uncaught } = await this.#answer();
    if (uncaught.length > 0) throw new Error(`the page threw: ${uncaught.join("; ")}`);
    return result as T;
  }

  /** This also makes Chromium forget the page's failed dials, for each of which it delays the later ones. */
  async reload(): Promise<void> {
    await this.ask({ to: "page", command: { do: "reload" } });
  }

  /** The other page answers nothing, so this must be the last command. */
  leavePage(): void {
    this.#waiting?.end(JSON.stringify({ to: "page", command: { do: "navigate" } } satisfies PageRequest));
  }

  async #answer(): Promise<{ result: unknown; uncaught: string[] }> {
    const [answer] = (await once(this.#answers, "answer", { signal: AbortSignal.timeout(90_000) })) as [string];
    return JSON.parse(answer) as { result: unknown; uncaught: string[] };
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method === "POST") {
      this.#waiting = response;
      this.#answers.emit("answer", await text(request));
    } else {
      const [type, body] = FILES[request.url ?? ""] ?? ["text/plain", ""];
      response.writeHead(200, { "content-type": type }).end(body);
    }
  }
}
