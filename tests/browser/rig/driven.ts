// A Chromium that a test drives with keys and clicks.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import type { TestContext } from "node:test";

import { type BrowserContext, chromium } from "playwright-core";

import { CHROMIUM_FLAGS } from "./browser.js";

/** The test fails if any page throws. */
export async function drivenChromium(t: TestContext): Promise<BrowserContext> {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
  const context = await browser.newContext({ viewport: { width: 1100, height: 720 } });
  const errors: Error[] = [];
  context.on("weberror", (thrown) => errors.push(thrown.error()));
  t.after(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  return context;
}
