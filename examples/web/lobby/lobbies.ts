// The list of open lobbies, and the lobby that the player is in.

import type { Client, Id } from "farcall";

import { button, element, listItem, onSubmit, show } from "./dom.js";
import type { Game, LobbyError } from "./game.js";

const SEATS = 4;
const LIST_INTERVAL = 1000;
const PROBLEMS: Partial<Record<LobbyError & string, string>> = {
  NoSuchLobby: "There is no such lobby. Check the code.",
  TooManyGuesses: "Too many wrong codes. Wait a few seconds.",
  BadName: "A lobby's name needs 1 to 40 characters.",
  Full: "That lobby is full.",
  NotReady: "Not everyone is ready.",
  AlreadyStarted: "That match has started already.",
};

export function showLobbies(client: Client<Game>): void {
  const lobbies = client.at("lobby.Lobbies");
  const draw = () => drawOwnLobby(client);
  client.onAppear("lobby.Lobby", draw);
  client.onChange("lobby.Lobby", draw);
  client.onOwner("lobby.Lobby", draw);
  client.onGone("lobby.Lobby", draw);
  draw();

  onSubmit("create", (name) => request(lobbies.create({ name, seats: SEATS, teams: 1, private: false })));
  onSubmit("code", (code) => request(lobbies.join_by_code(code)));
  element("start").onclick = () => request(lobbies.start());
  element("leave").onclick = () => request(lobbies.leave());
  void keepListing(client);
}

/** Shows why a request has failed, if it does. */
function request(reply: Promise<{ Ok: unknown } | { Err: LobbyError }>): void {
  const explain = (error: LobbyError) => (typeof error === "string" && PROBLEMS[error]) || JSON.stringify(error);
  reply.then(
    (result) => show("problem", "Err" in result ? explain(result.Err) : ""),
    (error: unknown) => show("problem", String(error)),
  );
}

function drawOwnLobby(client: Client<Game>): void {
  // Only its members see a lobby, so a client holds at most one.
  const [id] = client.ids("lobby.Lobby");
  const lobby = id === undefined ? undefined : client.get("lobby.Lobby", id);
  element("outside").hidden = lobby !== undefined;
  element("inside").hidden = lobby === undefined;
  if (id === undefined || !lobby) return;

  const hasStarted = lobby.room !== null;
  const isReady = lobby.players.some((player) => player.peer === client.peerId && player.ready);
  show("title", lobby.name);
  show("summary", hasStarted ? "The match has started." : `Friends join with the code ${lobby.code}`);
  element("players").replaceChildren(
    ...lobby.players.map(({ peer, name, ready }) =>
      listItem(`${ready ? "✓" : "○"} ${name}${peer === client.owner(id) ? " (host)" : ""}`),
    ),
  );
  const lobbies = client.at("lobby.Lobbies");
  show("ready", isReady ? "Not ready" : "Ready");
  element("ready").onclick = () => request(isReady ? lobbies.unready() : lobbies.ready(lobby.revision));
  element("ready").hidden = hasStarted;
  element("start").hidden = hasStarted || client.owner(id) !== client.peerId;
}

async function keepListing(client: Client<Game>): Promise<void> {
  const lobbies = client.at("lobby.Lobbies");
  let shown;
  while (client.state.status !== "closed") {
    const listings = await lobbies.list(null).catch(() => []);
    const rows = listings.map(({ id, name, players, seats }) => ({ id, text: `${name} (${players}/${seats})` }));
    // Replacing a button while it is pressed would lose the click.
    const summary = rows.map(({ id, text }) => `${id.toString()} ${text}`).join("\n");
    if (summary !== shown) {
      const items = rows.map(({ id, text }) =>
        listItem(
          button("Join", () => request(lobbies.join(id as Id<"lobby.Lobby">))),
          text,
        ),
      );
      element("lobbies").replaceChildren(...(items.length > 0 ? items : [listItem("There is none yet.")]));
      shown = summary;
    }
    await new Promise((resolve) => setTimeout(resolve, LIST_INTERVAL));
  }
}
