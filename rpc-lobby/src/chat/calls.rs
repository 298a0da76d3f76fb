//! What clients may send, and the checks on it.

use farcall::prelude::*;

use super::{Audience, ChatError, Message, Sender, command::Commands, delivery, service::State};
use crate::{
    lobby,
    plain_text::{self, Flaw},
};

/// What clients call: `client.at(Chat::ID)`.
///
/// A text that starts with `/` is a command, whoever it was meant for; `//` sends a slash. A refusal comes
/// both as the reply and as a notice, so the reply may be dropped.
#[derive(Remote, Default, Debug)]
#[remote(singleton, name = "lobby.Chat")]
pub struct Chat {
    #[remote(skip)]
    pub(super) commands: Commands,
}

#[farcall::methods]
impl Chat {
    /// Writes to everyone on the server.
    #[rpc(to = server, from = anyone)]
    pub fn say(&mut self, cx: &mut ServerCx<Self>, text: String) -> Result<(), ChatError> {
        self.submit(cx, Ok(Audience::All), &text)
    }

    /// Writes to the caller's lobby.
    #[rpc(to = server, from = anyone)]
    pub fn say_to_lobby(&mut self, cx: &mut ServerCx<Self>, text: String) -> Result<(), ChatError> {
        let audience = lobby::of(cx, cx.caller()).map(Audience::Lobby).ok_or(ChatError::NotInLobby);
        self.submit(cx, audience, &text)
    }

    /// Writes to one peer. The caller gets a copy, and the server keeps none.
    #[rpc(to = server, from = anyone)]
    pub fn whisper(&mut self, cx: &mut ServerCx<Self>, to: PeerId, text: String) -> Result<(), ChatError> {
        let audience = delivery::only(cx, to).ok_or(ChatError::NoSuchPlayer);
        self.submit(cx, audience, &text)
    }

    /// A message has reached this client: live, from the history, or from the server itself.
    #[rpc(to = peer, event = Received)]
    pub fn receive(&self, message: Message) {
        let _ = message;
    }

    /// A message went to all or to a lobby. Only the server hears this, for its console or log.
    #[rpc(to = server, from = server, event = Posted)]
    pub fn posted(&self, message: Message) {
        let _ = message;
    }
}

impl Chat {
    fn submit(
        &mut self,
        cx: &mut ServerCx<Self>,
        to: Result<Audience, ChatError>,
        text: &str,
    ) -> Result<(), ChatError> {
        let caller = cx.caller();
        let outcome = screen(cx, text).and_then(|text| match text.strip_prefix('/') {
            Some(line) if !line.starts_with('/') => self.commands.run(cx, caller, line),
            unslashed => {
                let sender = cx.peer_name(caller).map(|name| Sender { peer: caller, name: name.to_owned() });
                to.map(|audience| delivery::post(cx, sender, audience, unslashed.unwrap_or(text)))
            }
        });
        outcome.inspect_err(|error| delivery::notify(cx, caller, error))
    }
}

fn screen<'t>(cx: &mut ServerCx<Chat>, text: &'t str) -> Result<&'t str, ChatError> {
    let (caller, now) = (cx.caller(), cx.server_time());
    let state = cx.state::<State>();
    if !state.throttle.allows(&caller, now) {
        return Err(ChatError::TooFast);
    }
    state.throttle.spend(caller, now);
    plain_text::check(text, state.max_length.into()).map_err(|flaw| match flaw {
        Flaw::Empty => ChatError::Empty,
        Flaw::TooLong => ChatError::TooLong { most: state.max_length },
        Flaw::Control => ChatError::ControlCharacter,
    })
}
