//! What players and game servers are told of parties and matches.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Listing;

/// Names one quick match, the same for its players and its server.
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
    /// Its id.
    pub id: MatchId,
    /// One of the modes that the server listed.
    pub mode: String,
    /// How many players each party has. One who queued alone is a party of one.
    pub parties: Vec<u32>,
}

/// Where a peer of a game server belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Placement {
    /// Its match.
    pub match_id: MatchId,
    /// Its party, as an index into [`Match::parties`].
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
    /// The match.
    pub fn match_id(&self) -> MatchId {
        self.match_id
    }

    /// The invite that takes the seat, once. Treat it as a secret.
    pub fn invite(&self) -> &str {
        &self.invite
    }

    /// The server that holds the seat.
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
    /// What a friend gives [`Finder::join_party`](super::Finder::join_party). Anyone who has it can join.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// How many players it has.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Whether this player is the one who queues it: the one who has been in it longest.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}

impl fmt::Debug for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Party").field("size", &self.size).field("is_leader", &self.is_leader).finish_non_exhaustive()
    }
}
