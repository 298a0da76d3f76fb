//! Why a message was refused.

use farcall::Escaped;
use serde::{Deserialize, Serialize};

/// Why a message was refused. Its `Display` is written for the player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum ChatError {
    /// The message is empty, or has only spaces.
    #[error("there is nothing to send")]
    Empty,
    /// The message is longer than the server allows.
    #[error("a message may have at most {most} characters")]
    #[non_exhaustive]
    TooLong {
        /// The limit, in characters.
        most: u16,
    },
    /// The message has a character that breaks or reorders a line, or that controls a terminal.
    #[error("a message may not hold control characters")]
    ControlCharacter,
    /// The sender is sending faster than the server allows.
    #[error("you are sending too fast; wait a moment")]
    TooFast,
    /// The sender is in no lobby.
    #[error("you are not in a lobby")]
    NotInLobby,
    /// The whisper's recipient has left.
    #[error("that player is not here")]
    NoSuchPlayer,
    /// No command has this name.
    #[error("there is no command /{}; try /help", Escaped(.0))]
    UnknownCommand(String),
    /// The sender may not use the command with this name.
    #[error("you may not use /{}", Escaped(.0))]
    NotAllowed(String),
    /// The command ran, and failed with this text.
    #[error("{}", Escaped(.0))]
    CommandFailed(String),
}
