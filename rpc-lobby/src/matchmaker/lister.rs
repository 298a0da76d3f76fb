//! A game server's handle.

use std::{fmt, time::Duration};

use farcall::{Address, Inbox, LeaveReason, Result, ServerSide, World, prelude::*};

use super::{
    Listing, Match, MatchmakerError, Placement,
    line::{Line, dialler},
    seating::Seating,
    wire::{Desk, Notice, Verdict},
};

const HEARTBEAT: Duration = Duration::from_secs(2);
/// How often the listing is looked at for a change.
const REFRESH: Duration = Duration::from_millis(250);

/// What happened to a listed server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListerEvent {
    /// It is on the list.
    Listed,
    /// It is not on the list. The lister keeps asking, and says each reason once.
    Refused(MatchmakerError),
    /// A match's seats are held and its players are on their way. Not all of them need come.
    Matched(Match),
    /// The matchmaker was lost, or not reached. The lister tries again.
    Disconnected(LeaveReason),
}

/// How to list a game server. Its name, game, version and cap are those of its `ServerOptions`.
#[derive(Clone)]
#[must_use = "it does nothing until `connect`"]
pub struct ListerOptions {
    listing: Listing,
    secret: Option<String>,
    seat_time: Duration,
}

impl Default for ListerOptions {
    fn default() -> Self {
        Self { listing: Listing::default(), secret: None, seat_time: Duration::from_secs(30) }
    }
}

impl ListerOptions {
    /// The defaults: no tags, no secret and no quick matches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tag that players can read and filter by.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.listing.tags.insert(key.into(), value.into());
        self
    }

    /// Takes quick matches of this mode too. The server needs `max_players`, and their players need no password.
    pub fn quick_match(mut self, mode: impl Into<String>) -> Self {
        self.listing.modes.insert(mode.into());
        self
    }

    /// How long a matched player has to take its seat. The default is 30 s.
    pub fn seat_time(mut self, time: Duration) -> Self {
        self.seat_time = time;
        self
    }

    /// The secret that the matchmaker asks of servers.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secret = Some(secret.into());
        self
    }

    /// Starts to connect. It fails if the address cannot be used.
    pub fn connect(self, matchmaker: impl Address) -> Result<Lister> {
        self.connect_with(dialler(matchmaker))
    }

    /// The same, with a closure that makes each client: for other `ClientOptions`, or for `sim`.
    pub fn connect_with(self, dial: impl FnMut() -> Result<Client> + Send + Sync + 'static) -> Result<Lister> {
        let (line, seating) = (Line::open(dial)?, Seating::default());
        Ok(Lister { options: self, line, seating, is_open: true, peers: None, beat: Beat::default() })
    }
}

// It holds a secret.
impl fmt::Debug for ListerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListerOptions").field("tags", &self.listing.tags).finish_non_exhaustive()
    }
}

/// The heartbeat of one connection.
#[derive(Default)]
struct Beat {
    sent: Option<Listing>,
    next_look: Duration,
    next_beat: Duration,
    replies: Vec<Reply<Verdict>>,
    verdict: Option<Verdict>,
}

/// Keeps one game server on a matchmaker's list, until it is dropped or no longer updated.
pub struct Lister {
    options: ListerOptions,
    line: Line,
    seating: Seating,
    is_open: bool,
    peers: Option<Inbox<PeerEvent>>,
    beat: Beat,
}

impl Lister {
    /// Sets or replaces a tag.
    pub fn set_tag(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.options.listing.tags.insert(key.into(), value.into());
    }

    /// Removes a tag.
    pub fn remove_tag(&mut self, key: &str) {
        self.options.listing.tags.remove(key);
    }

    /// Stops or resumes taking quick matches, as during a round or before a shutdown. The server stays listed.
    pub fn set_taking_matches(&mut self, is_taking: bool) {
        self.is_open = is_taking;
    }

    /// The match and party of a peer who took a quick match's seat, up to the frame that hears it leave.
    pub fn placement(&self, server: &World<ServerSide>, peer: PeerId) -> Option<Placement> {
        self.seating.placement(&server.seat_of(peer)?)
    }

    /// Beats, holds seats and reconnects, and gives what happened. Call it after each `poll` of the same server:
    /// a match then comes no later than the frame in which its first player joins.
    pub fn update(&mut self, server: &mut World<ServerSide>) -> Vec<ListerEvent> {
        let (arrivals, mut events) = (self.line.poll(), Vec::new());
        self.follow_peers(server, &mut events);
        let mut answers = Vec::new();
        for notice in arrivals.notices {
            match notice {
                Notice::Hold(planned) if self.is_open && self.options.listing.modes.contains(&planned.mode) => {
                    answers.push((planned.id, self.seating.hold(server, planned, self.options.seat_time)));
                }
                Notice::Hold(planned) => answers.push((planned.id, Vec::new())),
                Notice::Confirm(id) => events.extend(self.seating.confirm(id).map(ListerEvent::Matched)),
                Notice::Release(id) => self.seating.release(server, id),
                _ => {}
            }
        }
        if let Some(reason) = arrivals.lost {
            // Unconfirmed seats stay until their time is up: their invites may have gone out.
            self.beat = Beat::default();
            events.push(ListerEvent::Disconnected(reason));
        } else if self.line.is_up() {
            self.read_verdicts(&mut events);
            // The new count goes first, so that the matchmaker never takes these seats for free.
            self.send_listing(server, !answers.is_empty());
            answers.into_iter().for_each(|(id, invites)| self.line.client.at(Desk::ID).held(id, invites));
        }
        self.line.client.flush();
        events
    }

    fn follow_peers(&mut self, server: &mut World<ServerSide>, events: &mut Vec<ListerEvent>) {
        let mut left = Vec::new();
        for heard in self.peers.get_or_insert_with(|| server.inbox()).drain() {
            let Some(seat) = server.seat_of(heard.target) else { continue };
            // A player can outrun the matchmaker's confirmation, or outlive the matchmaker.
            let confirmed = self.seating.placement(&seat).and_then(|place| self.seating.confirm(place.match_id));
            events.extend(confirmed.map(ListerEvent::Matched));
            if let PeerEvent::Left { .. } = heard.event {
                left.push(seat);
            }
        }
        self.seating.sweep(server, left);
    }

    fn read_verdicts(&mut self, events: &mut Vec<ListerEvent>) {
        self.beat.replies.retain(|reply| {
            let Some(outcome) = reply.try_take() else { return true };
            let verdict = outcome.unwrap_or_else(|error| Err(MatchmakerError::Failed(error.to_string())));
            if self.beat.verdict.replace(verdict.clone()).as_ref() != Some(&verdict) {
                events.push(verdict.map_or_else(ListerEvent::Refused, |()| ListerEvent::Listed));
            }
            false
        });
    }

    fn send_listing(&mut self, server: &World<ServerSide>, is_urgent: bool) {
        let (now, beat) = (self.line.client.local_time(), &mut self.beat);
        if now < beat.next_look && !is_urgent {
            return;
        }
        beat.next_look = now + REFRESH;
        let mut listing = Listing { status: server.status(), ..self.options.listing.clone() };
        if !self.is_open {
            listing.modes.clear();
        }
        if now >= beat.next_beat || beat.sent.as_ref() != Some(&listing) {
            beat.replies.push(self.line.client.at(Desk::ID).list(listing.clone(), self.options.secret.clone()));
            (beat.sent, beat.next_beat) = (Some(listing), now + HEARTBEAT);
        }
    }
}

impl fmt::Debug for Lister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lister").field("client", &self.line.client).finish_non_exhaustive()
    }
}
