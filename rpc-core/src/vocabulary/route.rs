//! Where a call goes, who may make it and how it travels; and who holds a field.

use serde::{Deserialize, Serialize};

/// Where a method runs: its `to =`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunsOn {
    /// On the server.
    Server,
    /// On the server, then on each client that sees the object.
    All,
    /// On one client.
    Peer,
}

/// Who may call a method: its `from =`. The server always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Callers {
    /// No client.
    Server,
    /// The object's owner.
    Owner,
    /// Any client that sees the object.
    Anyone,
}

/// What is promised of a call's arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// Once and in order, on the main log or on a channel.
    Reliable,
    /// At most once.
    Unreliable,
    /// The newest wins, and the last one always arrives.
    Latest,
}

/// Who holds a field's value. All others hold what the type's `Default` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Holders {
    /// The server and every client that sees the object.
    Everyone,
    /// The server and the owner.
    Owner,
    /// The server.
    Server,
}
