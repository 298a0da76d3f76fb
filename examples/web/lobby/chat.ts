// The chat. In a lobby, a message goes to its members. Otherwise it goes to everyone.

import type { Client } from "farcall";

import { element, listItem, onSubmit } from "./dom.js";
import type { Game } from "./game.js";

const MAX_MESSAGES = 200;

export function showChat(client: Client<Game>): void {
  const messages = element("messages");
  messages.replaceChildren();

  client.on("lobby.Chat", "Received", ({ message: { sender, audience, text } }) => {
    // A player's line always has a tag, so that no name can make it look like the server's notice.
    const tag = audience === "All" ? "all" : "Lobby" in audience ? "lobby" : "whisper";
    messages.append(listItem(sender ? `[${tag}] ${sender.name}: ${text}` : `* ${text}`));
    if (messages.children.length > MAX_MESSAGES) messages.firstChild?.remove();
    messages.scrollTop = messages.scrollHeight;
  });

  // The server explains a refusal in the chat itself, so the reply is not needed.
  onSubmit("say", (text) => {
    const chat = client.at("lobby.Chat");
    void (client.ids("lobby.Lobby").length > 0 ? chat.say_to_lobby(text) : chat.say(text));
  });
}
