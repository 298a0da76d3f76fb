//! A player's handle.

use std::{collections::VecDeque, fmt, mem};

use farcall::{Address, LeaveReason, Result, prelude::*};

use super::{
    Assignment, Filter, MatchmakerError, Page, Party, check,
    line::{Line, dialler},
    wire::{Build, Desk, Notice, Standing, Verdict, Wish},
};

/// What happened to a player.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FinderEvent {
    /// The player, or its party, is in the queue.
    Queued,
    /// It is out of the queue with no match: someone cancelled, or the party changed or was lost.
    Unqueued,
    /// A seat is held. The player is out of the queue, and stays in its party.
    Matched(Box<Assignment>),
    /// [`Finder::party`] has changed.
    PartyChanged,
    /// A request was refused.
    Refused(MatchmakerError),
    /// The matchmaker was lost, or not reached. The finder tries again, and queues a lone player again.
    Disconnected(LeaveReason),
}

enum Request {
    Queue(Wish),
    Cancel,
    CreateParty,
    JoinParty(String),
    LeaveParty,
}

/// One player's connection to a matchmaker. Requests wait until it is reached, and go in order.
pub struct Finder {
    line: Line,
    build: Build,
    standing: Standing,
    /// The matches heard of on this connection.
    matches: u64,
    waiting: VecDeque<Request>,
    sent: Option<(Request, Reply<Verdict>)>,
}

impl Finder {
    /// Starts to connect, for a player of this game and version. It fails if the address cannot be used.
    pub fn connect(matchmaker: impl Address, game: impl Into<String>, version: impl Into<String>) -> Result<Self> {
        Self::connect_with(dialler(matchmaker), game, version)
    }

    /// The same, with a closure that makes each client: for other `ClientOptions`, or for `sim`.
    pub fn connect_with(
        dial: impl FnMut() -> Result<Client> + Send + Sync + 'static,
        game: impl Into<String>,
        version: impl Into<String>,
    ) -> Result<Self> {
        Ok(Self {
            line: Line::open(dial)?,
            build: Build { game: game.into(), version: version.into() },
            standing: Standing::default(),
            matches: 0,
            waiting: VecDeque::new(),
            sent: None,
        })
    }

    /// Asks for a page of servers, up to 10 times a second. The reply fails if the matchmaker is not reached.
    pub fn browse(&mut self, filter: Filter) -> Reply<Result<Page, MatchmakerError>> {
        self.line.client.at(Desk::ID).browse(filter)
    }

    /// Queues the player, or the party that it leads, for a match of `size` players, in place of any other.
    pub fn queue(&mut self, mode: impl Into<String>, size: u32) {
        self.waiting.retain(|request| !matches!(request, Request::Queue(_)));
        self.waiting.push_back(Request::Queue(Wish { mode: mode.into(), size }));
    }

    /// Takes the player, with its party, out of the queue. A match that was already made still arrives.
    pub fn cancel(&mut self) {
        self.waiting.retain(|request| !matches!(request, Request::Queue(_)));
        self.waiting.push_back(Request::Cancel);
    }

    /// Leaves any party and queue, and leads a new party.
    pub fn create_party(&mut self) {
        self.waiting.push_back(Request::CreateParty);
    }

    /// Leaves any party and queue, and joins the party with this code. Case and outer spaces do not matter.
    pub fn join_party(&mut self, code: impl Into<String>) {
        self.waiting.push_back(Request::JoinParty(code.into()));
    }

    /// Leaves its party, which takes the party out of the queue.
    pub fn leave_party(&mut self) {
        self.waiting.push_back(Request::LeaveParty);
    }

    /// The party that the player is in.
    pub fn party(&self) -> Option<&Party> {
        self.standing.party.as_ref()
    }

    /// Receives, sends and reconnects, and gives what happened. Call it once a frame.
    pub fn update(&mut self) -> Vec<FinderEvent> {
        let (arrivals, mut events) = (self.line.poll(), Vec::new());
        for notice in arrivals.notices {
            match notice {
                Notice::Standing(standing) => self.take_standing(standing, &mut events),
                Notice::Matched(assignment) => self.take_match(assignment, &mut events),
                _ => {}
            }
        }
        if let Some(outcome) = self.sent.as_ref().and_then(|(_, reply)| reply.try_take())
            && (outcome.is_ok() || arrivals.lost.is_none())
        {
            self.sent = None;
            let verdict = outcome.unwrap_or_else(|error| Err(MatchmakerError::Failed(error.to_string())));
            events.extend(verdict.err().map(FinderEvent::Refused));
        }
        if let Some(reason) = arrivals.lost {
            events.push(FinderEvent::Disconnected(reason));
            self.start_over(&mut events);
        }
        if self.sent.is_none() && self.line.is_up() {
            self.send_next();
        }
        self.line.client.flush();
        events
    }

    fn take_standing(&mut self, standing: Standing, events: &mut Vec<FinderEvent>) {
        let before = mem::replace(&mut self.standing, standing);
        if before.party != self.standing.party {
            events.push(FinderEvent::PartyChanged);
        }
        if before.queued != self.standing.queued {
            events.push(if self.standing.queued.is_some() { FinderEvent::Queued } else { FinderEvent::Unqueued });
        }
    }

    fn take_match(&mut self, assignment: Box<Assignment>, events: &mut Vec<FinderEvent>) {
        self.matches += 1;
        self.standing.queued = None;
        self.forget_queueing();
        if check::is_seat_at(&assignment.invite, &assignment.server.status.invite) {
            events.push(FinderEvent::Matched(assignment));
        } else {
            events.extend([FinderEvent::Refused(MatchmakerError::BadInvite), FinderEvent::Unqueued]);
        }
    }

    /// Drops the requests to queue that are not yet answered, and says whether there were any.
    fn forget_queueing(&mut self) -> bool {
        let (is_queue, before) = (|request: &Request| matches!(request, Request::Queue(_)), self.waiting.len());
        self.waiting.retain(|request| !is_queue(request));
        self.sent.take_if(|(request, _)| is_queue(request)).is_some() || self.waiting.len() < before
    }

    /// The matchmaker has forgotten this player. A party cannot be put together again, so its members are told.
    fn start_over(&mut self, events: &mut Vec<FinderEvent>) {
        self.matches = 0;
        if let Some((request, _)) = self.sent.take() {
            self.waiting.push_front(request);
        }
        let Standing { party, queued } = mem::take(&mut self.standing);
        if party.is_some() {
            events.push(FinderEvent::PartyChanged);
            if self.forget_queueing() || queued.is_some() {
                events.push(FinderEvent::Unqueued);
            }
        } else if let Some(wish) = queued {
            self.waiting.push_front(Request::Queue(wish));
        }
    }

    fn send_next(&mut self) {
        let Some(request) = self.waiting.pop_front() else { return };
        let (desk, build) = (self.line.client.at(Desk::ID), self.build.clone());
        let reply = match &request {
            Request::Queue(wish) => desk.queue(build, wish.clone(), self.matches),
            Request::Cancel => desk.cancel(),
            Request::CreateParty => desk.create_party(build),
            Request::JoinParty(code) => desk.join_party(build, code.clone()),
            Request::LeaveParty => desk.leave_party(),
        };
        self.sent = Some((request, reply));
    }
}

impl fmt::Debug for Finder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finder").field("client", &self.line.client).finish_non_exhaustive()
    }
}
