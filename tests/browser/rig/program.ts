// A child process whose output a test reads line by line.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target");

export const binary = (name: string) => join(TARGET, "debug", name);

/** Asks again and again until `check` accepts the answer. The deadline only ends a test that has failed. */
export async function eventually<T>(
  ask: () => T | Promise<T>,
  check: (answer: T) => unknown,
  seconds = 40,
): Promise<T> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const answer = await ask();
    if (check(answer)) return answer;
    if (performance.now() > deadline) throw new Error(`${check.toString()} never held: ${JSON.stringify(answer)}`);
    await sleep(25);
  }
}

const folders = mkdtempSync(join(tmpdir(), "farcall-browser-"));
process.on("exit", () => rmSync(folders, { recursive: true, force: true, maxRetries: 5 }));

export const newFolder = () => mkdtempSync(join(folders, "test-"));

export class Program {
  readonly lines: string[] = [];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;

  /** The process has a group of its own, which ends with the test. */
  constructor(t: TestContext, [command = "", ...args]: string[], env: NodeJS.ProcessEnv = {}) {
    this.#child = spawn(command, args, { env: { ...process.env, ...env }, detached: true });
    this.#ended = once(this.#child, "exit");
    for (const input of [this.#child.stdout, this.#child.stderr]) {
      createInterface({ input }).on("line", (line) => this.lines.push(line));
    }
    t.after(() => this.stop());
  }

  write(line: string): void {
    this.#child.stdin.write(`${line}\n`);
  }

  /** Waits for a line that starts with `prefix`, removes it, and returns its rest. */
  async expect(prefix: string, seconds?: number): Promise<string> {
    const index = () => this.lines.findIndex((line) => line.startsWith(prefix));
    await eventually(
      () => ({ prefix, lines: this.lines }),
      () => index() >= 0,
      seconds,
    );
    return this.lines.splice(index(), 1).join().slice(prefix.length);
  }

  signal(signal: NodeJS.Signals): void {
    const { pid, exitCode, signalCode } = this.#child;
    if (pid !== undefined && exitCode === null && signalCode === null) process.kill(-pid, signal);
  }

  async stop(): Promise<void> {
    this.signal("SIGKILL");
    await this.#ended;
  }
}
