//! Why the matchmaker said no.

use farcall::Escaped;
use serde::{Deserialize, Serialize};

/// Why the matchmaker said no.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatchmakerError {
    /// A text, a list or a number is over its bound.
    #[error("`{}` is over its limit of {most}", Escaped(.what))]
    #[non_exhaustive]
    OverLimit {
        /// Which one, such as `name`, `tags` or `listings_per_address`.
        what: String,
        /// The bound: in bytes for a text.
        most: u32,
    },
    /// The text of this name holds a control character.
    #[error("`{}` holds a control character", Escaped(.0))]
    ControlCharacter(String),
    /// The text or number of this name is empty or zero.
    #[error("`{}` must be given", Escaped(.0))]
    Missing(String),
    /// A listing's invite does not look like one, or holds a seat's ticket.
    #[error("the server's invite does not look like one")]
    BadInvite,
    /// Listing takes a secret, and this was not it.
    #[error("this matchmaker lists only servers that give its secret")]
    WrongSecret,
    /// No party of this game and version has that code.
    #[error("no party of this game and version has that code")]
    NoSuchParty,
    /// Only a party's leader queues it.
    #[error("only the party's leader may queue it")]
    NotLeader,
    /// The party has more players than the match.
    #[error("the party has more players than the match")]
    PartyLargerThanMatch,
    /// The request failed on its way or in the matchmaker. The text says why.
    #[error("{}", Escaped(.0))]
    Failed(String),
}
