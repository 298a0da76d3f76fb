//! One line of chat.

use std::{fmt, time::Duration};

use farcall::{Escaped, Id, PeerId};
use serde::{Deserialize, Serialize};

use crate::lobby::Lobby;

/// One line of chat. Its `Display` is ready for a terminal: `[lobby] Ada: hello`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote the message. It is `None` for the server's notices, answers and refusals.
    pub sender: Option<Sender>,
    /// Who the message is for.
    pub audience: Audience,
    /// The text of the message.
    pub text: String,
    /// When the server accepted the message, on the server's clock.
    pub time: Duration,
}

/// The writer of a message, as the server knows them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sender {
    /// The writer's peer, which may have left since.
    pub peer: PeerId,
    /// The writer's name.
    pub name: String,
}

/// Who a message is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Audience {
    /// Everyone on the server.
    All,
    /// The members of one lobby.
    Lobby(Id<Lobby>),
    /// One peer, and the sender.
    #[non_exhaustive]
    One {
        /// The recipient.
        peer: PeerId,
        /// The recipient's name.
        name: String,
    },
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A player's line always has a tag, so that no name can make it look like a notice.
        let text = Escaped(&self.text);
        let Some(sender) = &self.sender else { return write!(f, "* {text}") };
        match &self.audience {
            Audience::All => f.write_str("[all]")?,
            Audience::Lobby(_) => f.write_str("[lobby]")?,
            Audience::One { name, .. } => write!(f, "[to {}]", Escaped(name))?,
        }
        write!(f, " {}: {text}", Escaped(&sender.name))
    }
}
