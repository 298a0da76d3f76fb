//! Why the matchmaker refused a request.

use farcall::Escaped;
use serde::{Deserialize, Serialize};

/// Why the matchmaker refused a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatchmakerError {
    /// A text, a list or a number is over its limit.
    #[error("`{}` is over its limit of {most}", Escaped(.what))]
    #[non_exhaustive]
    OverLimit {
        /// The name of the value, such as `name`, `tags` or `listings_per_address`.
        what: String,
        /// The limit. For a text, it is in bytes.
        most: u32,
    },
    /// The text with this name has a control character.
    #[error("`{}` holds a control character", Escaped(.0))]
    ControlCharacter(String),
    /// The text or number with this name is empty or zero.
    #[error("`{}` must be given", Escaped(.0))]
    Missing(String),
    /// A listing's invite is malformed, or holds the ticket of a seat.
    #[error("the server's invite does not look like one")]
    BadInvite,
    /// The matchmaker requires a secret from servers, and this server did not give the right one.
    #[error("this matchmaker lists only servers that give its secret")]
    WrongSecret,
    /// No party of this game and version has that code.
    #[error("no party of this game and version has that code")]
    NoSuchParty,
    /// Only a party's leader may put the party in a queue.
    #[error("only the party's leader may queue it")]
    NotLeader,
    /// The party has more players than the match.
    #[error("the party has more players than the match")]
    PartyLargerThanMatch,
    /// The request failed in the network or in the matchmaker. The text says why.
    #[error("{}", Escaped(.0))]
    Failed(String),
}
