//! Delivers each message to its audience.

use std::fmt::Display;

use farcall::{Escaped, ServerSide, World, prelude::*};

use super::{Audience, Chat, Message, Sender, service::State};
use crate::lobby::Lobby;

/// Sends a notice to everyone, and keeps it in the history.
///
/// Like the other functions that send notices, this does nothing unless the chat is open. Control characters in the
/// text are replaced by escapes.
pub fn notify_all(world: &mut World<ServerSide>, text: impl Display) {
    deliver(world, None, Audience::All, &text.to_string());
}

/// Sends a notice to a lobby's members, and keeps it in that lobby's history.
pub fn notify_lobby(world: &mut World<ServerSide>, lobby: Id<Lobby>, text: impl Display) {
    deliver(world, None, Audience::Lobby(lobby), &text.to_string());
}

/// Sends a notice to one peer, if that peer is still on the server.
pub fn notify(world: &mut World<ServerSide>, peer: PeerId, text: impl Display) {
    if let Some(audience) = whisper_audience(world, peer) {
        deliver(world, None, audience, &text.to_string());
    }
}

pub(super) fn whisper_audience(world: &World<ServerSide>, peer: PeerId) -> Option<Audience> {
    let name = world.peer_name(peer).filter(|_| world.has_peer(peer))?.to_owned();
    Some(Audience::One { peer, name })
}

pub(super) fn deliver(world: &mut World<ServerSide>, sender: Option<Sender>, audience: Audience, text: &str) {
    let message = Message { sender, audience, text: Escaped(text).to_string(), time: world.server_time() };
    if world.try_state::<State>().is_none() {
        return;
    }
    let lobby = match message.audience {
        Audience::All => None,
        Audience::Lobby(lobby) if world.get(lobby).is_some() => Some(lobby),
        Audience::Lobby(_) => return,
        Audience::One { peer, .. } => {
            // The sender of a whisper gets a copy.
            if let Some(sender) = message.sender.as_ref().filter(|sender| sender.peer != peer) {
                world.to(sender.peer).at(Chat::ID).receive(message.clone());
            }
            world.to(peer).at(Chat::ID).receive(message);
            return;
        }
    };
    world.state::<State>().histories.entry(lobby).or_default().push(message.clone());
    send_unread(world, lobby);
    world.at(Chat::ID).posted(message);
}

/// Sends each member of a lobby the messages of its history that the member has not received yet. With `None`, does the
/// same for everyone and the server's history.
pub(super) fn send_unread(world: &mut World<ServerSide>, lobby: Option<Id<Lobby>>) {
    let readers: Vec<PeerId> = match lobby {
        Some(id) => world.get(id).into_iter().flat_map(Lobby::members).filter(|&peer| world.has_peer(peer)).collect(),
        None => world.peers().collect(),
    };
    let state = world.state::<State>();
    let Some(history) = state.histories.get_mut(&lobby) else { return };
    let mut unread = Vec::new();
    for reader in readers {
        unread.extend(history.take_unread(reader).map(|message| (reader, message)));
    }
    history.trim(state.history);
    for (reader, message) in unread {
        world.to(reader).at(Chat::ID).receive(message);
    }
}
