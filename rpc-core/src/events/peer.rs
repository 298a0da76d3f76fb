//! The events of a client that joins, loses its connection or leaves.

use super::event::{Event, EventRecord, Payload, Topic};
use crate::types::{LeaveReason, PeerId};

/// A change in a client's connection. A server gets this event for every client, and a client gets it only for itself.
///
/// A client that was never accepted gets only `Left`, with [`PeerId::SERVER`] as the target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeerEvent {
    /// The client was accepted, and has joined the game.
    #[non_exhaustive]
    Joined {
        /// The player's name.
        name: String,
    },
    /// The client's connection was lost. The client stays in the game while it tries to reconnect.
    Interrupted,
    /// The client has reconnected, and is receiving what it missed.
    Resumed,
    /// The client is moving to another zone. Its objects are removed, and `Joined` or `Left` follows. Only the client
    /// gets this event.
    #[non_exhaustive]
    Moving {
        /// The name of the new zone. It is `None` if the client lost its zone, and is looking for the server that has
        /// taken over.
        to: Option<String>,
    },
    /// The client has left, and will not resume.
    #[non_exhaustive]
    Left {
        /// The player's name.
        name: String,
        /// Why the client left.
        reason: LeaveReason,
    },
}

impl Event for PeerEvent {
    type Target = PeerId;

    fn topic() -> Topic {
        Topic::PEERS
    }

    fn from_record(record: &EventRecord) -> Option<Self> {
        if let Payload::Peer(event) = &record.payload { Some(event.clone()) } else { None }
    }
}
