// Uses the packed TypeScript client as a newcomer does. It needs the npm registry.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { drivenChromium } from "./rig/driven.js";
import { serve } from "./rig/game.js";
import { binary, newFolder, Program, ROOT } from "./rig/program.js";

const PROGRAM = `import { connect } from "farcall";
import type { Game } from "./game";

const client = connect<Game>(location.hash.slice(1), { name: "Ada" });
const total: number = await client.at("Board").add(42);
document.body.append(\`The total is \${total}\`);
`;

test("the package joins a game from a new Vite project, and is under 40 kB gzipped", async (t) => {
  const [server, cwd] = [await serve(t), newFolder()];
  const run = (command: string, ...args: string[]) => execFileSync(command, args, { cwd, encoding: "utf8" });
  run("npm", "pack", "--silent", join(ROOT, "clients/typescript"));
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  run("npm", "install", "--no-audit", "vite@8", "typescript@5", "./farcall-0.1.0.tgz");
  writeFileSync(join(cwd, "game.ts"), run(binary("farcall"), "generate", "typescript", server.invite));
  writeFileSync(join(cwd, "main.ts"), PROGRAM);
  writeFileSync(join(cwd, "index.html"), '<!doctype html><body><script type="module" src="main.ts"></script>');
  run("npx", ..."tsc --noEmit --strict --target es2022 --module esnext --moduleResolution bundler main.ts".split(" "));
  run("npx", "vite", "build");

  const files = readdirSync(join(cwd, "dist/assets")).map((name) => readFileSync(join(cwd, "dist/assets", name)));
  const size = gzipSync(Buffer.concat(files)).length;
  t.diagnostic(`the page's JavaScript has ${size} bytes gzipped`);
  assert.ok(size < 40_000);

  const preview = new Program(t, [join(cwd, "node_modules/.bin/vite"), "preview", cwd, "--host", "127.0.0.1"], {
    NO_COLOR: "1",
  });
  const page = await (await drivenChromium(t)).newPage();
  await page.goto(`${(await preview.expect("  ➜  Local:")).trim()}#${server.webInvite}`);
  await page.getByText("The total is 42").waitFor();
});
