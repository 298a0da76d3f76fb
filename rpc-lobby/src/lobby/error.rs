//! The error of a lobby request.

use serde::{Deserialize, Serialize};

/// Why a lobby refused a request. Its `Display` is written for the player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum LobbyError {
    /// The server has not called `LobbyService::open`.
    #[error("this server has not opened its lobbies")]
    NotOpen,
    /// The code is wrong, the lobby has gone, or it is private and was asked for by id.
    #[error("there is no such lobby; check the code")]
    NoSuchLobby,
    /// Too many wrong codes came from this address.
    #[error("too many wrong codes; wait a few seconds")]
    TooManyGuesses,
    /// The server has as many lobbies as it allows.
    #[error("this server allows no more lobbies; join one instead")]
    TooManyLobbies,
    /// The name of a lobby or a player is empty, invisible or too long, or has a control character.
    #[error("a name needs 1 to {} visible characters, and no control characters", super::options::MAX_NAME_LENGTH)]
    BadName,
    /// The number of seats or teams is out of range.
    #[error("a lobby needs 1 to {most_seats} seats, and from one team to one for each seat")]
    #[non_exhaustive]
    BadSize {
        /// The maximum number of seats allowed.
        most_seats: u8,
    },
    /// The peer is already in a lobby, and may be in only one.
    #[error("you are in a lobby already; leave it first")]
    AlreadyInLobby,
    /// The caller is in no lobby.
    #[error("you are not in a lobby")]
    NotInLobby,
    /// The seat is empty, or the peer is not there.
    #[error("there is no such player")]
    NoSuchPlayer,
    /// The seat belongs to another machine.
    #[error("that player is not on your machine")]
    NotYourPlayer,
    /// The team's number is too high.
    #[error("there is no such team")]
    NoSuchTeam,
    /// Every seat is taken.
    #[error("the lobby is full")]
    Full,
    /// The team already has its full share of the seats.
    #[error("that team is full")]
    TeamFull,
    /// The caller is not the host.
    #[error("only the host may do that")]
    NotHost,
    /// The host removed the caller from this lobby.
    #[error("the host removed you from that lobby")]
    Removed,
    /// The caller agreed to an older revision.
    #[error("the settings or the teams have just changed; look again")]
    Outdated,
    /// A player is not ready, or the lobby is empty.
    #[error("not everyone is ready")]
    NotReady,
    /// The match has begun.
    #[error("the match has started already")]
    AlreadyStarted,
}
