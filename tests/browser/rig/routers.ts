// A host and a guest, each behind a router, and a machine with a matchmaker and coturn. This process is on the guest's
// machine, so it must run in a network namespace of its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";

import { serve } from "./game.js";
import { binary, eventually, newFolder, Program, ROOT } from "./program.js";

export type Nat = "cone" | "symmetric";
const SERVER = "198.51.100.1";
export const HOST_ROUTER = "203.0.113.1";
export const GUEST_ROUTER = "203.0.113.2";
export const OTHER_NETWORK = "203.0.113.3";

export const inside = (namespace: string) => ["ip", "netns", "exec", namespace];
const ip = (command: string) => execFileSync("ip", command.split(" "), { encoding: "utf8" });

function setAddress(namespace: string, address: string): void {
  ip(`-n ${namespace} address flush dev out`);
  ip(`-n ${namespace} address add ${address} dev out`);
  ip(`-n ${namespace} route replace default dev out`);
}

function addRouter(router: string, address: string, nat: Nat, machine: string, lan: string): void {
  setAddress(router, address);
  ip(`-n ${router} link add lan up type veth peer name eth netns ${machine}`);
  ip(`-n ${router} address add ${lan}.1/24 dev lan`);
  ip(`-n ${machine} address add ${lan}.2/24 dev eth`);
  ip(`-n ${machine} link set eth up`);
  ip(`-n ${machine} route add default via ${lan}.1`);
  const input = `table ip nat {
    chain post { type nat hook postrouting priority srcnat; oifname "out" masquerade ${nat === "cone" ? "" : "fully-random"}; }
    chain pass { type filter hook forward priority filter; iifname "out" ct state new drop; }
    chain self { type filter hook input priority filter; iifname "out" ct state new drop; }
  }`;
  execFileSync("ip", ["netns", "exec", router, "nft", input]);
  execFileSync("ip", ["netns", "exec", router, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward"]);
}

async function startCoturn(t: TestContext, secret: string): Promise<Program> {
  const manual = readFileSync(join(ROOT, "docs/codes.md"), "utf8");
  const config = /```ini\n(.*?)```/s.exec(manual)?.[1]?.replace("SECRET", secret) ?? "";
  const [folder, address] = [newFolder(), `${SERVER}:3478`];
  writeFileSync(join(folder, "turnserver.conf"), config);
  const files = ["-c", "turnserver.conf", "--pidfile", "pid", "--db", "db", "--log-file", "stdout"];
  const coturn = new Program(t, [...inside("server"), "env", "-C", folder, "turnserver", ...files]);
  await eventually(
    () => ip("netns exec server ss -uln"),
    (sockets) => sockets.includes(address),
  );
  return coturn;
}

/** `relay` is the secret that coturn gets. The matchmaker's is "right". */
export async function buildInternet(t: TestContext, host: Nat, guest: Nat, relay: "right" | "wrong" | undefined) {
  assert.doesNotMatch(ip("-oneline link show up"), /: (?!lo)\w+(@\w+)?: /, "this is not a namespace of its own");
  const namespaces = ["server", "host", "host-router", "guest-router"];
  for (const name of namespaces) ip(`netns add ${name}`);
  for (const name of namespaces) ip(`-n ${name} link set lo up`);
  ip(`netns attach guest ${process.pid}`);
  t.after(() => {
    ip("link delete eth");
    for (const name of [...namespaces, "guest"]) ip(`netns delete ${name}`);
  });
  const places = [`server=${SERVER}`, `host-router=${HOST_ROUTER}`, `guest-router=${GUEST_ROUTER},${OTHER_NETWORK}`];
  await new Program(t, ["python3", join(import.meta.dirname, "internet.py"), ...places]).expect("ready");
  setAddress("server", SERVER);
  addRouter("host-router", HOST_ROUTER, host, "host", "192.168.1");
  addRouter("guest-router", GUEST_ROUTER, guest, "guest", "192.168.2");

  const folder = newFolder();
  writeFileSync(join(folder, "secret"), "right\n");
  const turn = relay ? ["--turn-server", SERVER, "--turn-secret-file", join(folder, "secret")] : [];
  const options = ["--identity", join(folder, "key"), "--browsers", ...turn];
  const startMatchmaker = () => new Program(t, [...inside("server"), binary("farcall"), "matchmaker", ...options]);
  const coturn = relay && (await startCoturn(t, relay));
  const matchmaker = startMatchmaker();
  const [invite, webInvite] = [
    `farcall:${await matchmaker.expect("farcall:")}`,
    `farcall:${await matchmaker.expect("farcall:")}`,
  ];
  const game = await serve(t, { matchmaker: invite }, inside("host"));
  return {
    ...{ matchmaker, startMatchmaker, invite, webInvite, coturn, game, code: await game.expect("code ") },
    startCoturn: () => startCoturn(t, "right"),
    moveGuest: () => setAddress("guest-router", OTHER_NETWORK),
    /** Returns how the host sees a guest: its address, and "direct" or "relayed". */
    where: (name: string) => {
      game.write(`where ${name}`);
      return game.expect("at ");
    },
  };
}
