//! The chat's remote methods, and the checks on the text that clients send.

use farcall::prelude::*;

use super::{Audience, ChatError, Message, Sender, command::Commands, delivery, service::State};
use crate::{
    lobby,
    plain_text::{self, TextError},
};

/// The singleton that clients call to chat: `client.at(Chat::ID)`.
///
/// A text that starts with `/` is a command, whichever method sends it. To send a text that starts with a slash, write
/// `//`.
///
/// If the server refuses a message, the caller gets the reason both as the reply and as a notice. So a client may drop
/// the reply.
#[derive(Remote, Default, Debug)]
#[remote(singleton, name = "lobby.Chat")]
pub struct Chat {
    #[remote(skip)]
    pub(super) commands: Commands,
}

#[farcall::methods]
impl Chat {
    /// Sends a message to everyone on the server.
    #[rpc(to = server, from = anyone)]
    pub fn say(&mut self, cx: &mut ServerCx<Self>, text: String) -> Result<(), ChatError> {
        self.submit(cx, Ok(Audience::All), &text)
    }

    /// Sends a message to the caller's lobby.
    #[rpc(to = server, from = anyone)]
    pub fn say_to_lobby(&mut self, cx: &mut ServerCx<Self>, text: String) -> Result<(), ChatError> {
        let audience = lobby::of(cx, cx.caller()).map(Audience::Lobby).ok_or(ChatError::NotInLobby);
        self.submit(cx, audience, &text)
    }

    /// Sends a message to one peer. The caller gets a copy, and the server does not keep the message.
    #[rpc(to = server, from = anyone)]
    pub fn whisper(&mut self, cx: &mut ServerCx<Self>, to: PeerId, text: String) -> Result<(), ChatError> {
        let audience = delivery::whisper_audience(cx, to).ok_or(ChatError::NoSuchPlayer);
        self.submit(cx, audience, &text)
    }

    /// Delivers a message to this client. It may be a new message, one from the history, or a notice from the server.
    #[rpc(to = peer, event = Received)]
    pub fn receive(&self, message: Message) {
        let _ = message;
    }

    /// Reports a message that was sent to everyone or to a lobby. Only the server gets this event, for its console or
    /// log.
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
        let outcome = validate(cx, text).and_then(|text| match text.strip_prefix('/') {
            Some(line) if !line.starts_with('/') => self.commands.run(cx, caller, line),
            after_slash => {
                let sender = cx.peer_name(caller).map(|name| Sender { peer: caller, name: name.to_owned() });
                to.map(|audience| delivery::deliver(cx, sender, audience, after_slash.unwrap_or(text)))
            }
        });
        outcome.inspect_err(|error| delivery::notify(cx, caller, error))
    }
}

/// Checks the caller's rate and the text, and returns the text without its outer spaces.
fn validate<'t>(cx: &mut ServerCx<Chat>, text: &'t str) -> Result<&'t str, ChatError> {
    let caller = cx.caller();
    let now = cx.server_time();
    let state = cx.state::<State>();
    if !state.throttle.allows(&caller, now) {
        return Err(ChatError::TooFast);
    }
    state.throttle.spend(caller, now);
    plain_text::check(text, state.max_length.into()).map_err(|error| match error {
        TextError::Empty => ChatError::Empty,
        TextError::TooLong => ChatError::TooLong { most: state.max_length },
        TextError::Control => ChatError::ControlCharacter,
    })
}
