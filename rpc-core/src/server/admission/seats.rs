//! Seats that the server holds for players who are on their way.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use crate::server::connections::{ConnectionKey, Connections};

/// A place that a server holds for one player. Two are equal if they are the same seat.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Seat {
    ticket: u128,
    invite: String,
    web_invite: Option<String>,
}

impl Seat {
    pub(in crate::server) fn new(ticket: u128, connections: &Connections) -> Self {
        let link = connections.main_link();
        Self { ticket, invite: link.invite(Some(ticket)), web_invite: link.web_invite(Some(ticket)) }
    }

    /// The invite with which one player takes the seat, with no password. Treat it as a secret.
    pub fn invite(&self) -> &str {
        &self.invite
    }

    /// The same invite for a browser. It is `None` if the server accepts no browsers.
    pub fn web_invite(&self) -> Option<&str> {
        self.web_invite.as_deref()
    }

    pub(super) fn ticket(&self) -> u128 {
        self.ticket
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seat").finish_non_exhaustive()
    }
}

/// A seat is held until a hello claims it. It is used up if that client joins, and is held again if it does not.
#[derive(Default)]
pub(super) struct Seats {
    held: HashSet<u128>,
    claimed: HashMap<ConnectionKey, u128>,
    /// The reverse of `claimed`.
    claimants: HashMap<u128, ConnectionKey>,
}

impl Seats {
    pub(super) fn hold(&mut self, ticket: u128) {
        self.held.insert(ticket);
    }

    /// Ends a seat for good. Returns whether it was still held, and not claimed.
    pub(super) fn release(&mut self, ticket: u128) -> bool {
        if let Some(connection) = self.claimants.remove(&ticket) {
            self.claimed.remove(&connection);
        }
        self.held.remove(&ticket)
    }

    /// Reserves a seat for a connection. Returns false if the seat is not held.
    pub(super) fn claim(&mut self, connection: ConnectionKey, ticket: u128) -> bool {
        let is_held = self.held.remove(&ticket);
        if is_held {
            self.claimed.insert(connection, ticket);
            self.claimants.insert(ticket, connection);
        }
        is_held
    }

    /// Uses up the seat that a connection has claimed, if any.
    pub(super) fn occupy(&mut self, connection: ConnectionKey) {
        self.end_claim(connection);
    }

    fn end_claim(&mut self, connection: ConnectionKey) -> Option<u128> {
        let ticket = self.claimed.remove(&connection)?;
        self.claimants.remove(&ticket);
        Some(ticket)
    }

    /// Holds the seat that a connection has claimed again, if any.
    pub(super) fn give_back(&mut self, connection: ConnectionKey) {
        if let Some(ticket) = self.end_claim(connection) {
            self.held.insert(ticket);
        }
    }

    /// The number of held seats. A claimed seat is not among them, because its client is counted instead.
    pub(super) fn held_count(&self) -> usize {
        self.held.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.held.len() + self.claimed.len() + self.claimants.len()
    }
}
