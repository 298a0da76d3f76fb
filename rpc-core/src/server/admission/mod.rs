//! Decides who may join. A new connection sends its hello, passes the built-in checks in `handshake.rs`, and is
//! approved by the game. Until then it sees nothing and can call nothing. `resume.rs` checks a client that comes back.

mod approval;
mod bans;
mod handshake;
mod resume;
mod seats;

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use sync_wrapper::SyncWrapper;

pub use self::{
    approval::JoinRequest,
    bans::{Ban, BanStore, Banned},
    seats::Seat,
};
use self::{
    approval::{Approval, ApprovalQueue, Approver},
    seats::Seats,
};
pub(super) use self::{bans::Bans, resume::ResumeDecision};
use super::{
    config::ServerConfig,
    connections::{ConnectionKey, Connections},
    peers::Peers,
    timers::Timers,
};
use crate::{
    codec::Value,
    link::LinkEvent,
    session::MessageBuffer,
    types::{LeaveReason, Limit, Refusal, Result, lock},
    wire::{HandshakeResponse, Hello, Resume, Status, write_goodbye},
    world::Env,
};

/// Returns the account and the name on a zone's pass, if the pass is genuine and has not expired.
pub type PassReader = Box<dyn Fn(&Value) -> Option<(String, Option<String>)> + Send + Sync>;

/// What the admission needs from the rest of the server.
pub(super) struct AdmissionContext<'a> {
    pub(super) config: &'a ServerConfig,
    pub(super) connections: &'a mut Connections,
    pub(super) peers: &'a Peers,
    /// Set if the server is a zone.
    pub(super) read_pass: Option<&'a PassReader>,
    pub(super) env: &'a Env,
}

/// A connection that is not a peer yet.
enum PendingConnection {
    AwaitingHello(MessageBuffer),
    /// Its hello has arrived during this poll.
    HelloReceived(Box<Hello>),
    /// It waits for the game, or in a zone for its saved objects.
    AwaitingApproval(Box<PendingJoin>),
}

/// A client that has passed the built-in checks.
pub(super) struct PendingJoin {
    pub(super) hello: Hello,
    /// The server is full. The client got this far only because it may replace a player who is in.
    pub(super) is_over_capacity: bool,
    pub(super) approval: Approval,
}

/// What the server must do next about a connection.
pub(super) enum Decision {
    /// Run the game's approver, and then pass it to [`Admission::return_approver`].
    AskGame(Approver, JoinRequest),
    /// The client is approved. Pass it to [`Admission::check_player`], or to [`Admission::keep_waiting`].
    Admit(ConnectionKey, PendingJoin),
    /// The client wants to continue its session. Pass it to [`Admission::check_resume`].
    Resume(ConnectionKey, Resume),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Hello(ConnectionKey),
    Approval(ConnectionKey),
    Seat(u128),
    RecentDisconnect(u128),
}

pub(super) struct Admission {
    pending: IndexMap<ConnectionKey, PendingConnection, FxBuildHasher>,
    /// The connections that are in the state `HelloReceived`, oldest first.
    hellos: VecDeque<ConnectionKey>,
    /// The number of connections that are in the state `AwaitingApproval`.
    awaiting_approval: usize,
    approver: SyncWrapper<Option<Approver>>,
    approvals: ApprovalQueue,
    seats: Seats,
    bans: Bans,
    /// Why each recent leaver was disconnected, by its resume token.
    recent_disconnects: HashMap<u128, LeaveReason>,
    timers: Timers<Timer>,
    /// The number in the last default name. No name is tried twice, however many players have chosen such names.
    last_default_name: u64,
}

impl Admission {
    pub(super) fn new(bans: Bans) -> Self {
        Self {
            pending: IndexMap::default(),
            hellos: VecDeque::new(),
            awaiting_approval: 0,
            approver: SyncWrapper::default(),
            approvals: ApprovalQueue::default(),
            seats: Seats::default(),
            bans,
            recent_disconnects: HashMap::new(),
            timers: Timers::new(),
            last_default_name: 0,
        }
    }

    pub(super) fn bans(&self) -> &Bans {
        &self.bans
    }

    pub(super) fn bans_mut(&mut self) -> &mut Bans {
        &mut self.bans
    }

    pub(super) fn set_approver(&mut self, approver: Approver) {
        *self.approver.get_mut() = Some(approver);
    }

    /// Takes the approver back after it has run, unless it has set another one meanwhile.
    pub(super) fn return_approver(&mut self, approver: Approver) {
        self.approver.get_mut().get_or_insert(approver);
    }

    pub(super) fn status(&self, config: &ServerConfig, peers: &Peers, connections: &Connections) -> Status {
        Status {
            name: config.name.clone(),
            game: config.game.clone(),
            version: config.version.clone(),
            players: peers.len() as u32,
            held_seats: (self.awaiting_approval + self.seats.held_count()) as u32,
            max_players: config.max_players,
            has_password: config.password.is_some(),
            invite: connections.main_link().invite(None),
        }
    }

    fn is_full(&self, cx: &AdmissionContext<'_>) -> bool {
        let taken = cx.peers.len() + self.awaiting_approval + self.seats.held_count();
        cx.config.max_players.is_some_and(|max| taken >= max as usize)
    }

    /// Holds a seat for `time`. Returns `None` if the server is full.
    pub(super) fn hold_seat(&mut self, cx: &AdmissionContext<'_>, time: Duration) -> Option<Seat> {
        let ticket = (!self.is_full(cx)).then(|| cx.env.random_secret())?;
        self.seats.hold(ticket);
        self.timers.set(cx.env.now().saturating_add(time), Timer::Seat(ticket));
        Some(Seat::new(ticket, cx.connections))
    }

    pub(super) fn release_seat(&mut self, seat: &Seat) -> bool {
        self.seats.release(seat.ticket())
    }

    /// Handles an event of a connection that is not a peer.
    pub(super) fn handle_link_event(
        &mut self,
        cx: &mut AdmissionContext<'_>,
        connection: ConnectionKey,
        event: LinkEvent,
    ) {
        let result = match event {
            LinkEvent::Opened(_) => self.handle_opened(cx, connection),
            LinkEvent::Stream(_, lane, bytes) => self.read_hello(connection, lane, bytes, cx.env.options()),
            LinkEvent::Closed(..) => return self.forget(cx.connections, connection),
            LinkEvent::Datagram(..) | LinkEvent::Seeking(_) => return,
        };
        if let Err(reason) = result {
            self.reject(cx.connections, connection, reason);
        }
    }

    fn handle_opened(&mut self, cx: &mut AdmissionContext<'_>, connection: ConnectionKey) -> Result<(), LeaveReason> {
        cx.connections.add(connection, cx.env.limits()).map_err(LeaveReason::OverLimit)?;
        self.pending.insert(connection, PendingConnection::AwaitingHello(MessageBuffer::default()));
        self.timers.set(cx.env.now() + cx.env.limits().hello_timeout, Timer::Hello(connection));
        Ok(())
    }

    /// Works through the hellos that have arrived and the game's decisions, until the server has something to do.
    pub(super) fn poll(&mut self, cx: &mut AdmissionContext<'_>) -> Option<Decision> {
        while let Some(connection) = self.hellos.pop_front() {
            let Some(PendingConnection::HelloReceived(hello)) = self.remove(connection) else { continue };
            match self.handle_hello(cx, connection, *hello) {
                Ok(Some(decision)) => return Some(decision),
                Ok(None) => {}
                Err(refusal) => self.reject(cx.connections, connection, LeaveReason::Refused(refusal)),
            }
        }
        loop {
            let (connection, decision) = lock(&self.approvals).pop_front()?;
            let Some(join) = self.take_waiting(connection) else { continue };
            match decision {
                Ok(approval) => return Some(Decision::Admit(connection, PendingJoin { approval, ..join })),
                Err(text) => self.reject(cx.connections, connection, LeaveReason::Refused(Refusal::Denied(text))),
            }
        }
    }

    /// Keeps a client waiting, for `approval_timeout` at most. It counts against `max_players` meanwhile.
    pub(super) fn keep_waiting(&mut self, connection: ConnectionKey, join: PendingJoin, env: &Env) {
        self.pending.insert(connection, PendingConnection::AwaitingApproval(Box::new(join)));
        self.awaiting_approval += 1;
        self.timers.set(env.now() + env.limits().approval_timeout, Timer::Approval(connection));
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = (ConnectionKey, &PendingJoin)> {
        self.pending.iter().filter_map(|(&connection, pending)| match pending {
            PendingConnection::AwaitingApproval(join) => Some((connection, &**join)),
            _ => None,
        })
    }

    /// Ends the wait of [`keep_waiting`](Self::keep_waiting). Returns `None` if the client has gone meanwhile.
    pub(super) fn take_waiting(&mut self, connection: ConnectionKey) -> Option<PendingJoin> {
        if let PendingConnection::AwaitingApproval(join) = self.remove(connection)? { Some(*join) } else { None }
    }

    fn remove(&mut self, connection: ConnectionKey) -> Option<PendingConnection> {
        let pending = self.pending.swap_remove(&connection)?;
        self.awaiting_approval -= usize::from(matches!(pending, PendingConnection::AwaitingApproval(_)));
        Some(pending)
    }

    /// Forgets a connection whose client will not join.
    fn forget(&mut self, connections: &mut Connections, connection: ConnectionKey) {
        self.remove(connection);
        self.seats.give_back(connection);
        connections.remove(connection);
    }

    /// Tells a client why it cannot join, and closes its connection.
    pub(super) fn reject(&mut self, connections: &mut Connections, connection: ConnectionKey, reason: LeaveReason) {
        tracing::debug!(address = ?connections.address(connection), "turned a client away: {reason}");
        metrics::counter!("farcall_turned_away_total", "reason" => reason.label()).increment(1);
        self.respond_and_close(connections, connection, &HandshakeResponse::Goodbye(reason.clone()), &reason);
    }

    pub(super) fn reject_all(&mut self, connections: &mut Connections) {
        while let Some((&connection, _)) = self.pending.last() {
            self.reject(connections, connection, LeaveReason::ServerClosed);
        }
    }

    pub(super) fn respond_and_close(
        &mut self,
        connections: &mut Connections,
        connection: ConnectionKey,
        response: &HandshakeResponse,
        reason: &LeaveReason,
    ) {
        // A client that is sent on comes back without its ticket. The zone holds a new seat for its account instead.
        if let HandshakeResponse::Redirect { .. } = response {
            self.seats.occupy(connection);
        }
        self.forget(connections, connection);
        connections.respond(connection, response);
        connections.link_mut(connection.link).close(connection.conn, write_goodbye(reason), true);
    }

    pub(super) fn run_timers(&mut self, connections: &mut Connections, now: Duration) {
        while let Some(timer) = self.timers.poll(now) {
            match timer {
                Timer::Hello(connection) => {
                    if let Some(PendingConnection::AwaitingHello(_)) = self.pending.get(&connection) {
                        self.reject(connections, connection, LeaveReason::OverLimit(Limit::HelloTimeout));
                    }
                }
                Timer::Approval(connection) => {
                    if let Some(PendingConnection::AwaitingApproval(_)) = self.pending.get(&connection) {
                        self.reject(connections, connection, LeaveReason::OverLimit(Limit::ApprovalTimeout));
                    }
                }
                Timer::Seat(ticket) => _ = self.seats.release(ticket),
                Timer::RecentDisconnect(token) => _ = self.recent_disconnects.remove(&token),
            }
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.timers.next_deadline().into_iter().chain(self.bans.next_reload()).min()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.pending.len() + self.awaiting_approval + self.seats.table_entries() + self.recent_disconnects.len()
    }
}

#[cfg(test)]
mod tests;
