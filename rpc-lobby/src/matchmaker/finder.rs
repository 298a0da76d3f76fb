//! `Finder`: a player's connection to the matchmaker.

use std::{collections::VecDeque, fmt, mem};

use farcall::{Address, LeaveReason, Result, prelude::*};

use super::{
    Assignment, Filter, MatchmakerError, Page, Party, check,
    reconnecting_client::{ReconnectingClient, connector},
    wire::{Build, MatchmakerRpc, Notice, PlayerStatus, QueueKey, RequestResult},
};

/// What happened to a player.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FinderEvent {
    /// The player, or its party, is in the queue.
    Queued,
    /// The player has left the queue without a match: someone cancelled, or the party changed or was lost.
    Unqueued,
    /// A server holds a seat for the player. The player has left the queue, and stays in its party.
    Matched(Box<Assignment>),
    /// [`Finder::party`] has changed.
    PartyChanged,
    /// A request was refused.
    Refused(MatchmakerError),
    /// The connection to the matchmaker failed or was lost. The finder reconnects by itself. If the player was queued
    /// without a party, the finder queues the player again.
    Disconnected(LeaveReason),
}

enum Request {
    Queue(QueueKey),
    Cancel,
    CreateParty,
    JoinParty(String),
    LeaveParty,
}

/// One player's connection to a matchmaker. Requests wait until the matchmaker is reached, and are sent in order.
pub struct Finder {
    connection: ReconnectingClient,
    build: Build,
    status: PlayerStatus,
    /// The number of matches that have arrived on this connection.
    matches: u64,
    waiting: VecDeque<Request>,
    sent: Option<(Request, Reply<RequestResult>)>,
}

impl Finder {
    /// Starts to connect, for a player of this game and version. Fails if the address cannot be used.
    pub fn connect(matchmaker: impl Address, game: impl Into<String>, version: impl Into<String>) -> Result<Self> {
        Self::connect_with(connector(matchmaker), game, version)
    }

    /// Like [`connect`](Self::connect), but `dial` creates the client for each connection. Use it to set other
    /// `ClientOptions`, or to test with `sim`.
    pub fn connect_with(
        dial: impl FnMut() -> Result<Client> + Send + Sync + 'static,
        game: impl Into<String>,
        version: impl Into<String>,
    ) -> Result<Self> {
        Ok(Self {
            connection: ReconnectingClient::open(dial)?,
            build: Build { game: game.into(), version: version.into() },
            status: PlayerStatus::default(),
            matches: 0,
            waiting: VecDeque::new(),
            sent: None,
        })
    }

    /// Asks for a page of servers. The matchmaker allows 10 such requests a second. The reply fails if the matchmaker
    /// cannot be reached.
    pub fn browse(&mut self, filter: Filter) -> Reply<Result<Page, MatchmakerError>> {
        self.connection.client.at(MatchmakerRpc::ID).browse(filter)
    }

    /// Queues the player, or the party that the player leads, for a match of `size` players. This replaces any earlier
    /// request to queue.
    pub fn queue(&mut self, mode: impl Into<String>, size: u32) {
        self.waiting.retain(|request| !matches!(request, Request::Queue(_)));
        self.waiting.push_back(Request::Queue(QueueKey { mode: mode.into(), size }));
    }

    /// Takes the player, with its party, out of the queue. A match that was already made still arrives.
    pub fn cancel(&mut self) {
        self.waiting.retain(|request| !matches!(request, Request::Queue(_)));
        self.waiting.push_back(Request::Cancel);
    }

    /// Leaves any party and queue, and creates a new party with this player as its leader.
    pub fn create_party(&mut self) {
        self.waiting.push_back(Request::CreateParty);
    }

    /// Leaves any party and queue, and joins the party with this code. Case and outer spaces do not matter.
    pub fn join_party(&mut self, code: impl Into<String>) {
        self.waiting.push_back(Request::JoinParty(code.into()));
    }

    /// Leaves the player's party. This also takes the party out of the queue.
    pub fn leave_party(&mut self) {
        self.waiting.push_back(Request::LeaveParty);
    }

    /// Returns the party that the player is in.
    pub fn party(&self) -> Option<&Party> {
        self.status.party.as_ref()
    }

    /// Receives, sends and reconnects as needed, and returns what happened. Call it once a frame.
    pub fn update(&mut self) -> Vec<FinderEvent> {
        let polled = self.connection.poll();
        let mut events = Vec::new();
        for notice in polled.notices {
            match notice {
                Notice::Status(status) => self.handle_status(status, &mut events),
                Notice::Matched(assignment) => self.handle_match(assignment, &mut events),
                _ => {}
            }
        }
        if let Some(outcome) = self.sent.as_ref().and_then(|(_, reply)| reply.try_take())
            && (outcome.is_ok() || polled.lost.is_none())
        {
            self.sent = None;
            let result = outcome.unwrap_or_else(|error| Err(MatchmakerError::Failed(error.to_string())));
            if let Err(error) = result {
                events.push(FinderEvent::Refused(error));
            }
        }
        if let Some(reason) = polled.lost {
            events.push(FinderEvent::Disconnected(reason));
            self.reset(&mut events);
        }
        if self.sent.is_none() && self.connection.is_connected() {
            self.send_next();
        }
        self.connection.client.flush();
        events
    }

    fn handle_status(&mut self, status: PlayerStatus, events: &mut Vec<FinderEvent>) {
        let before = mem::replace(&mut self.status, status);
        if before.party != self.status.party {
            events.push(FinderEvent::PartyChanged);
        }
        if before.queued != self.status.queued {
            events.push(if self.status.queued.is_some() { FinderEvent::Queued } else { FinderEvent::Unqueued });
        }
    }

    fn handle_match(&mut self, assignment: Box<Assignment>, events: &mut Vec<FinderEvent>) {
        self.matches += 1;
        self.status.queued = None;
        self.drop_queue_requests();
        if check::is_seat_at(&assignment.invite, &assignment.server.status.invite) {
            events.push(FinderEvent::Matched(assignment));
        } else {
            events.extend([FinderEvent::Refused(MatchmakerError::BadInvite), FinderEvent::Unqueued]);
        }
    }

    /// Drops the requests to queue that have no answer yet, and returns whether there were any.
    fn drop_queue_requests(&mut self) -> bool {
        let is_queue = |request: &Request| matches!(request, Request::Queue(_));
        let before = self.waiting.len();
        self.waiting.retain(|request| !is_queue(request));
        self.sent.take_if(|(request, _)| is_queue(request)).is_some() || self.waiting.len() < before
    }

    /// Handles a lost connection, after which the matchmaker has forgotten this player. A player without a party is
    /// queued again. A party cannot be restored, so the game is told that it has gone.
    fn reset(&mut self, events: &mut Vec<FinderEvent>) {
        self.matches = 0;
        if let Some((request, _)) = self.sent.take() {
            self.waiting.push_front(request);
        }
        let PlayerStatus { party, queued } = mem::take(&mut self.status);
        if party.is_some() {
            events.push(FinderEvent::PartyChanged);
            if self.drop_queue_requests() || queued.is_some() {
                events.push(FinderEvent::Unqueued);
            }
        } else if let Some(key) = queued {
            self.waiting.push_front(Request::Queue(key));
        }
    }

    fn send_next(&mut self) {
        let Some(request) = self.waiting.pop_front() else { return };
        let matchmaker = self.connection.client.at(MatchmakerRpc::ID);
        let build = self.build.clone();
        let reply = match &request {
            Request::Queue(key) => matchmaker.queue(build, key.clone(), self.matches),
            Request::Cancel => matchmaker.cancel(),
            Request::CreateParty => matchmaker.create_party(build),
            Request::JoinParty(code) => matchmaker.join_party(build, code.clone()),
            Request::LeaveParty => matchmaker.leave_party(),
        };
        self.sent = Some((request, reply));
    }
}

impl fmt::Debug for Finder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finder").field("client", &self.connection.client).finish_non_exhaustive()
    }
}
