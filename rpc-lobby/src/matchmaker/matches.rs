//! What players and game servers are told of parties and matches.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Listing;

/// The id of one quick match. Its players and its server get the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MatchId(pub(super) u64);

impl fmt::Display for MatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A quick match, as its server learns of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Match {
    /// The id of the match.
    pub id: MatchId,
    /// One of the modes that the server listed.
    pub mode: String,
    /// How many players each party has. A player who queued alone counts as a party of one.
    pub parties: Vec<u32>,
}

/// The match and the party that a peer of a game server belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Placement {
    /// The peer's match.
    pub match_id: MatchId,
    /// The peer's party, as an index into [`Match::parties`].
    pub party: usize,
}

/// One player's seat in a quick match.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub(super) match_id: MatchId,
    pub(super) invite: String,
    pub(super) server: Listing,
}

impl Assignment {
    /// Returns the id of the match.
    pub fn match_id(&self) -> MatchId {
        self.match_id
    }

    /// Returns the invite with which the player takes the seat. It works only once. Treat it as a secret.
    pub fn invite(&self) -> &str {
        &self.invite
    }

    /// Returns the server that holds the seat.
    pub fn server(&self) -> &Listing {
        &self.server
    }
}

impl fmt::Debug for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assignment").field("match_id", &self.match_id).finish_non_exhaustive()
    }
}

/// A party, as one of its members sees it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    pub(super) code: String,
    pub(super) size: u32,
    pub(super) is_leader: bool,
}

impl Party {
    /// Returns the code that a friend passes to [`Finder::join_party`](super::Finder::join_party). Anyone who has the
    /// code can join.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Returns how many players the party has.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Returns whether this player is the leader, who alone may queue the party. The leader is the member who has been
    /// in the party longest.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}

impl fmt::Debug for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Party").field("size", &self.size).field("is_leader", &self.is_leader).finish_non_exhaustive()
    }
}
