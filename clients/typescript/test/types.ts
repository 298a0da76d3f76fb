// This file is only compiled. A Rust test of `farcall generate typescript` keeps the files in generated/ current.

import { type Client, connect, type Id } from "farcall";

import type { Game } from "./generated/game.js";
import type * as odd from "./generated/odd-names.js";
import type * as version1 from "./generated/version-1.js";

type Same<A, B> = [A, B] extends [B, A] ? true : false;
declare function typeOf<A>(value: A): { is: <B>(proof: Same<A, B>) => B };

export async function rightUses(ship: Id<"Ship">, ticker: Id<"Ticker">): Promise<void> {
  const client = connect<Game>("");
  const dug = await client.at(ship, { timeout: 100 }).dig(3);
  if ("Ok" in dug) typeOf(await client.at("Museum").weigh([dug.Ok], ship)).is<number>(true);
  for await (const quote of client.at(ticker).quotes(1, null)) typeOf(Object.keys(quote)).is<string[]>(true);
  typeOf(client.get("Ship", ship)?.ore).is<number | undefined>(true);
  typeOf(client.get("Museum")?.wide).is<readonly [bigint, bigint] | undefined>(true);
  typeOf(client.interpolated("Ship", ship, "center")).is<readonly [number, number] | undefined>(true);
  client.on("Beacon", "Flashed", ({ words }, { target }) =>
    typeOf([words, target] as const).is<readonly [string, Id<"Beacon">]>(true),
  );
  client.onChange("Ship", (_id, _fields, changed) => typeOf(changed[0]).is<"center" | "ore" | undefined>(true));
}

export function wrongUses(client: Client<Game>, ship: Id<"Ship">, rock: Id<"Rock">, beacon: Id<"Beacon">): unknown[] {
  return [
    // @ts-expect-error The argument has the wrong type.
    client.at(ship).dig("3"),
    // @ts-expect-error The argument is missing.
    client.at(ship).dig(),
    // @ts-expect-error A ship is not a rock.
    client.at("Museum").weigh([ship], null),
    // @ts-expect-error An object is not a peer.
    client.at("Museum").name_of(ship),
    // @ts-expect-error A number is not an id.
    client.at(5n),
    // @ts-expect-error The method is another type's.
    client.at(rock).dig,
    // @ts-expect-error Only the server may call it.
    client.at(beacon).flash,
    // @ts-expect-error The type is not a singleton.
    client.at("Ship"),
    // @ts-expect-error The type is not the id's.
    client.at(ship, { type: "Rock" }),
    // @ts-expect-error The method runs only on the server.
    client.on("Ship", "dig", () => undefined),
    // @ts-expect-error There is no such field.
    client.interpolated("Ship", ship, "place"),
  ];
}

export function oddNames(client: Client<odd.Game>): void {
  client.at("Methods").then$();
  client.at("Methods").new();
  client.at("Methods")["line\nbreak\u2029"]();
  typeOf(client.get("Methods")?.id).is<Id<"back\\"> | undefined>(true);
  typeOf<keyof typeof odd>(undefined as never).is<never>(true);
  client.handle("Items", "ask", ({ question }) => Promise.resolve(question.length));
  // @ts-expect-error The answer has the wrong type.
  client.handle("Items", "ask", ({ question }) => question);
}

export async function withoutShapes(client: Client<version1.Game>): Promise<void> {
  typeOf(client.get("Museum")).is<Game["Museum"]["fields"] | undefined>(true);
  typeOf(await client.at("Museum").kind("anything")).is<unknown>(true);
}
