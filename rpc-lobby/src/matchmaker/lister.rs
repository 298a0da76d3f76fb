//! `Lister`: a game server's connection to the matchmaker.

use std::{fmt, time::Duration};

use farcall::{Address, Inbox, LeaveReason, Result, ServerSide, World, prelude::*};

use super::{
    Listing, Match, MatchmakerError, Placement,
    reconnecting_client::{ReconnectingClient, connector},
    seating::Seating,
    wire::{MatchmakerRpc, Notice, RequestResult},
};

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(2);
/// How often the listing is checked for a change.
const REFRESH_PERIOD: Duration = Duration::from_millis(250);

/// What happened to a listed server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListerEvent {
    /// The server is on the list.
    Listed,
    /// The matchmaker refused to list the server. The lister keeps trying, and reports each reason once.
    Refused(MatchmakerError),
    /// The server holds the seats of a match, and its players are on their way. Some of them may never arrive.
    Matched(Match),
    /// The connection to the matchmaker failed or was lost. The lister reconnects by itself.
    Disconnected(LeaveReason),
}

/// How to list a game server. The listing takes the name, game, version and player limit from the server's
/// `ServerOptions`.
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
    /// Creates the default options: no tags, no secret and no quick matches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tag that players can read and filter by.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.listing.tags.insert(key.into(), value.into());
        self
    }

    /// Adds a mode for which the server accepts quick matches. The server must set `max_players`. The players of a
    /// quick match do not need the server's password.
    pub fn quick_match(mut self, mode: impl Into<String>) -> Self {
        self.listing.modes.insert(mode.into());
        self
    }

    /// Sets how long a matched player has to take its seat. The default is 30 s.
    pub fn seat_time(mut self, time: Duration) -> Self {
        self.seat_time = time;
        self
    }

    /// Sets the secret that the matchmaker requires from servers.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secret = Some(secret.into());
        self
    }

    /// Starts to connect. Fails if the address cannot be used.
    pub fn connect(self, matchmaker: impl Address) -> Result<Lister> {
        self.connect_with(connector(matchmaker))
    }

    /// Like [`connect`](Self::connect), but `dial` creates the client for each connection. Use it to set other
    /// `ClientOptions`, or to test with `sim`.
    pub fn connect_with(self, dial: impl FnMut() -> Result<Client> + Send + Sync + 'static) -> Result<Lister> {
        let connection = ReconnectingClient::open(dial)?;
        let seating = Seating::default();
        Ok(Lister {
            options: self,
            connection,
            seating,
            accepts_matches: true,
            peers: None,
            heartbeat: Heartbeat::default(),
        })
    }
}

// This leaves out the secret.
impl fmt::Debug for ListerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListerOptions").field("tags", &self.listing.tags).finish_non_exhaustive()
    }
}

/// The state of the heartbeat on one connection. A heartbeat sends the listing again.
#[derive(Default)]
struct Heartbeat {
    sent: Option<Listing>,
    next_refresh: Duration,
    next_send: Duration,
    replies: Vec<Reply<RequestResult>>,
    last_result: Option<RequestResult>,
}

/// Keeps one game server on a matchmaker's list, until it is dropped or no longer updated.
pub struct Lister {
    options: ListerOptions,
    connection: ReconnectingClient,
    seating: Seating,
    accepts_matches: bool,
    peers: Option<Inbox<PeerEvent>>,
    heartbeat: Heartbeat,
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

    /// Stops or resumes accepting quick matches, for example during a round or before a shutdown. The server stays
    /// listed.
    pub fn set_taking_matches(&mut self, is_taking: bool) {
        self.accepts_matches = is_taking;
    }

    /// Returns the match and the party of a peer that took a seat of a quick match. This works up to and including the
    /// frame in which the server reports that the peer has left.
    pub fn placement(&self, server: &World<ServerSide>, peer: PeerId) -> Option<Placement> {
        self.seating.placement(&server.seat_of(peer)?)
    }

    /// Sends heartbeats, holds seats and reconnects as needed, and returns what happened.
    ///
    /// Call it after each `poll` of the same server. A match is then reported no later than the frame in which its
    /// first player joins.
    pub fn update(&mut self, server: &mut World<ServerSide>) -> Vec<ListerEvent> {
        let polled = self.connection.poll();
        let mut events = Vec::new();
        self.handle_peer_events(server, &mut events);
        let mut answers = Vec::new();
        for notice in polled.notices {
            match notice {
                Notice::Hold(planned) if self.accepts_matches && self.options.listing.modes.contains(&planned.mode) => {
                    answers.push((planned.id, self.seating.hold(server, planned, self.options.seat_time)));
                }
                Notice::Hold(planned) => answers.push((planned.id, Vec::new())),
                Notice::Confirm(id) => events.extend(self.seating.confirm(id).map(ListerEvent::Matched)),
                Notice::Release(id) => self.seating.release(server, id),
                _ => {}
            }
        }
        if let Some(reason) = polled.lost {
            // Unconfirmed seats stay held until their time is up, because players may already have their invites.
            self.heartbeat = Heartbeat::default();
            events.push(ListerEvent::Disconnected(reason));
        } else if self.connection.is_connected() {
            self.handle_replies(&mut events);
            // The listing with the new count of seats is sent first, so that the matchmaker never counts these seats as
            // free.
            self.send_listing(server, !answers.is_empty());
            for (id, invites) in answers {
                self.connection.client.at(MatchmakerRpc::ID).held(id, invites);
            }
        }
        self.connection.client.flush();
        events
    }

    fn handle_peer_events(&mut self, server: &mut World<ServerSide>, events: &mut Vec<ListerEvent>) {
        let mut left = Vec::new();
        for heard in self.peers.get_or_insert_with(|| server.inbox()).drain() {
            let Some(seat) = server.seat_of(heard.target) else { continue };
            // A player's arrival also confirms the match. The player may arrive before the matchmaker's confirmation,
            // or after the matchmaker has gone.
            let confirmed = self.seating.placement(&seat).and_then(|place| self.seating.confirm(place.match_id));
            if let Some(confirmed) = confirmed {
                events.push(ListerEvent::Matched(confirmed));
            }
            if let PeerEvent::Left { .. } = heard.event {
                left.push(seat);
            }
        }
        self.seating.sweep(server, left);
    }

    fn handle_replies(&mut self, events: &mut Vec<ListerEvent>) {
        self.heartbeat.replies.retain(|reply| {
            let Some(outcome) = reply.try_take() else { return true };
            let result = outcome.unwrap_or_else(|error| Err(MatchmakerError::Failed(error.to_string())));
            if self.heartbeat.last_result.replace(result.clone()).as_ref() != Some(&result) {
                events.push(result.map_or_else(ListerEvent::Refused, |()| ListerEvent::Listed));
            }
            false
        });
    }

    fn send_listing(&mut self, server: &World<ServerSide>, is_urgent: bool) {
        let now = self.connection.client.local_time();
        let heartbeat = &mut self.heartbeat;
        if now < heartbeat.next_refresh && !is_urgent {
            return;
        }
        heartbeat.next_refresh = now + REFRESH_PERIOD;
        let mut listing = Listing { status: server.status(), ..self.options.listing.clone() };
        if !self.accepts_matches {
            listing.modes.clear();
        }
        if now >= heartbeat.next_send || heartbeat.sent.as_ref() != Some(&listing) {
            heartbeat
                .replies
                .push(self.connection.client.at(MatchmakerRpc::ID).list(listing.clone(), self.options.secret.clone()));
            heartbeat.sent = Some(listing);
            heartbeat.next_send = now + HEARTBEAT_PERIOD;
        }
    }
}

impl fmt::Debug for Lister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lister").field("client", &self.connection.client).finish_non_exhaustive()
    }
}
