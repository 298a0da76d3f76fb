//! A client that waits to join a zone.

use crate::{
    codec::Value,
    server::{admission::PendingJoin, connections::ConnectionKey},
};

/// A client that the game has approved. It waits until the zone has loaded its saved objects.
pub struct PendingLogin {
    pub(super) connection: ConnectionKey,
    /// The account that the game's approval, or the client's pass, gave it.
    pub account: Option<String>,
    /// The secret that the client chose.
    pub player_key: Option<String>,
    /// The name that it will have.
    pub name: Option<String>,
    /// The pass that it showed in place of being approved.
    pub pass: Option<Value>,
    /// Whether it has a seat even if the server is full.
    pub has_seat: bool,
}

impl PendingLogin {
    pub(super) fn new(connection: ConnectionKey, PendingJoin { hello, approval, .. }: &PendingJoin) -> Self {
        Self {
            connection,
            account: approval.account.clone(),
            player_key: hello.player_key.clone(),
            name: approval.name.clone().or_else(|| hello.name.clone()),
            pass: hello.pass.clone(),
            has_seat: hello.ticket.is_some(),
        }
    }
}
