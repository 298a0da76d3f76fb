// Joins the server whose web invite is in the link, and shows the state of the connection.

import { connect, type ConnectionState } from "farcall";

import { showChat } from "./chat.js";
import { element, onSubmit, show } from "./dom.js";
import type { Game } from "./game.js";
import { showLobbies } from "./lobbies.js";

function describe(state: ConnectionState): string {
  if (state.status === "connected") return "";
  if (state.status === "closed") return `Disconnected: ${state.message}`;
  return state.status === "resuming" ? "The connection was lost. Reconnecting…" : "Connecting…";
}

function showState(state: ConnectionState): void {
  show("status", describe(state));
  element("enter").hidden = state.status !== "closed";
  element("game").hidden = state.status !== "connected" && state.status !== "resuming";
}

onSubmit("enter", (name) => {
  const client = connect<Game>(decodeURIComponent(location.hash.slice(1)), { name });
  showState(client.state);
  client.onState(showState);
  showChat(client);
  showLobbies(client);
});

if (!("WebTransport" in window)) {
  element("enter").hidden = true;
  show("status", "This browser has no WebTransport, so it cannot join. Use a current Chrome or Firefox.");
}
