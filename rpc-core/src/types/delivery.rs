//! The rules of delivery: where a method runs, who may call it, how the call travels, and who holds a field.

use serde::{Deserialize, Serialize};

/// Where a method runs: its `to =`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunsOn {
    /// The method runs on the server.
    Server,
    /// The method runs on the server, and then on each client that sees the object.
    All,
    /// The method runs on one client.
    Peer,
}

/// Who may call a method: its `from =`. The server always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Callers {
    /// Only the server may call the method.
    Server,
    /// The client that owns the object may call the method.
    Owner,
    /// Any client that sees the object may call the method.
    Anyone,
}

/// What farcall guarantees about the arrival of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// The call runs once and in order. It travels on the connection's main reliable stream, or on a channel.
    Reliable,
    /// The call runs at most once, and can be lost.
    Unreliable,
    /// A newer call replaces an older one, and the final call always arrives.
    Latest,
}

/// Which machines hold a field's real value. On all others, the field keeps the value from the type's `Default`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Holders {
    /// The server and every client that sees the object hold the value.
    Everyone,
    /// The server and the object's owner hold the value.
    Owner,
    /// Only the server holds the value.
    Server,
    /// The server and the clients in the object's group hold the value.
    Group,
}

/// The number of ordered streams that a connection may have in each direction: the main log and the channels.
pub const LANES: usize = 16;

/// An ordered stream of bytes within a connection, numbered below [`LANES`]. Lane 0 is the main log.
pub type Lane = u8;
