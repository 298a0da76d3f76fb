// The test game's server, and its players.

import type { TestContext } from "node:test";

import type { Browser } from "./browser.js";
import type { Command, Look } from "./commands.js";
import { binary, eventually, Program } from "./program.js";

export const NATIVE = binary("browser-game-native");
export const PAGE_CLIENTS = ["wasm", "typescript"] as const;

/** `settings` are those of game/native/server.rs. */
export async function serve(t: TestContext, settings: object = {}, wrapper: string[] = []) {
  const server = new Program(t, [...wrapper, NATIVE, "serve", JSON.stringify(settings)]);
  const [invite, webInvite] = [await server.expect("invite "), await server.expect("web invite ")];
  return Object.assign(server, { invite, webInvite, port: Number(/:(\d+)/.exec(invite)?.[1]) });
}

export class Player {
  private constructor(readonly ask: <T>(command: Command) => Promise<T>) {}

  static native(t: TestContext, wrapper: string[] = []): Player {
    const program = new Program(t, [...wrapper, NATIVE, "play"]);
    return new Player(async <T>(command: Command) => {
      program.write(JSON.stringify(command));
      return JSON.parse(await program.expect("")) as T;
    });
  }

  static inPage(browser: Browser, to: (typeof PAGE_CLIENTS)[number]): Player {
    return new Player((command) => browser.ask({ to, command }));
  }

  /** Returns "connected", or else why the client could not join. */
  async tryJoin(invite: string, name: string, code?: string): Promise<string> {
    const { failure } = await this.ask<{ failure?: string }>({ do: "join", invite, name, code });
    if (failure) return failure;
    const { status, message } = await this.until((look) => ["connected", "closed"].includes(look.status));
    return message || status;
  }

  async join(invite: string, name: string, code?: string): Promise<void> {
    const outcome = await this.tryJoin(invite, name, code);
    if (outcome !== "connected") throw new Error(`${name} could not join: ${outcome}`);
  }

  call(method: string, ...args: unknown[]): Promise<unknown> {
    return this.ask({ do: "call", method, args });
  }

  look(): Promise<Look> {
    return this.ask({ do: "look" });
  }

  until(check: (look: Look) => unknown): Promise<Look> {
    return eventually(() => this.look(), check);
  }
}
