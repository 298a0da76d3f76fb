// The TypeScript client, following the same commands as ../game/player.rs.

import { CallError, type Client, connect } from "farcall";

import type { Command } from "../rig/commands.js";

let client: Client;
let news = { interruptions: 0, events: [] as unknown[], changed: [] as unknown[] };

function join(invite: string, name: string, code: string | undefined): void {
  client = connect(invite, { code, name, playerKey: name });
  news = { interruptions: 0, events: [], changed: [] };
  client.on("Board", "Announced", ({ text, points }) => news.events.push([text, points]));
  client.onChange("Board", (_id, _fields, changed) => news.changed.push(changed));
  client.onState(({ status }) => (news.interruptions += Number(status === "resuming")));
}

function look(): unknown {
  const { state } = client;
  const board = client.get("Board");
  const pawns = client.ids("Pawn").map((id) => {
    const { name, position } = client.get("Pawn", id) ?? {};
    return [name, { position, drawn: client.interpolated("Pawn", id, "position") }] as const;
  });
  const seen = {
    ...news,
    status: state.status,
    message: state.status === "closed" ? state.message : "",
    server: client.serverName ?? null,
    ping: client.ping,
    relayed: client.isRelayed,
    board: board ? { ...board, scores: Object.fromEntries(board.scores as Map<string, number>) } : null,
    pawns: Object.fromEntries(pawns) as unknown,
  };
  news = { interruptions: 0, events: [], changed: [] };
  return seen;
}

export async function runInTypeScript(command: Command): Promise<unknown> {
  switch (command.do) {
    case "join":
      join(command.invite, command.name, command.code);
      return {};
    case "call":
      try {
        return { value: (await client.at("Board")[command.method]?.(...command.args)) ?? null };
      } catch (error) {
        if (error instanceof CallError) return { error: error.reason.kind };
        throw error;
      }
    case "count": {
      const value = [];
      for await (const number of client.at("Board").count?.(command.to) ?? []) value.push(number);
      return { value };
    }
    case "walk": {
      const pawn = client.mine("Pawn");
      if (pawn !== undefined) await client.at(pawn).walk?.(command.way);
      return {};
    }
    case "look":
      return look();
    case "leave":
      await client.disconnect();
      return {};
  }
}
