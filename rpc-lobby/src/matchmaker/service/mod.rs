//! The matchmaker service: its options, its state, and its work in each frame.

mod matching;
mod parties;
mod queue;
mod server_list;

use std::{
    collections::{BTreeMap, HashMap},
    fmt, mem,
    net::IpAddr,
    time::Duration,
};

use farcall::{Result, prelude::*};
use subtle::ConstantTimeEq;

use self::{
    matching::{Hold, Ticket},
    parties::{PartyState, Player},
    queue::Queue,
    server_list::ServerList,
};
use super::{
    Listing, MatchId, MatchmakerError, check,
    wire::{Build, MatchmakerRpc, Notice, QueueKey, RequestResult},
};

/// The time between two rounds of matching.
const ROUND_PERIOD: Duration = Duration::from_millis(100);

/// How to run a matchmaker.
#[derive(Clone)]
#[must_use = "it does nothing until `install`"]
pub struct MatchmakerOptions {
    secret: Option<String>,
    listings: usize,
    listings_per_address: usize,
    party_size: usize,
    queue_entries: usize,
}

impl Default for MatchmakerOptions {
    fn default() -> Self {
        Self { secret: None, listings: 10_000, listings_per_address: 64, party_size: 16, queue_entries: 16_384 }
    }
}

impl MatchmakerOptions {
    /// Creates the default options. With them, anyone may list a server.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only the servers that give this secret. Players do not need it.
    pub fn listing_secret(mut self, secret: impl Into<String>) -> Self {
        self.secret = Some(secret.into());
        self
    }

    /// Sets the maximum number of servers that may be listed. The default is 10,000.
    pub fn listings(mut self, most: usize) -> Self {
        self.listings = most;
        self
    }

    /// Sets the maximum number of servers that may be listed from one IPv4 address or one IPv6 /64. The default is 64.
    pub fn listings_per_address(mut self, most: usize) -> Self {
        self.listings_per_address = most;
        self
    }

    /// Sets the maximum number of players that a party may have. The default is 16.
    pub fn party_size(mut self, most: usize) -> Self {
        self.party_size = most;
        self
    }

    /// Sets the maximum number of entries in all queues together. An entry is a party, or a player without one. The
    /// default is 16,384.
    pub fn queue_entries(mut self, most: usize) -> Self {
        self.queue_entries = most;
        self
    }

    /// Makes `server` a matchmaker. It fails if the system gives no random numbers.
    ///
    /// # Panics
    /// If `server` is already a matchmaker.
    #[track_caller]
    pub fn install(self, server: &mut Server) -> Result<Matchmaker> {
        assert!(server.try_state::<State>().is_none(), "this server is a matchmaker already");
        // Match ids count up from a random start, so that a game server does not get the same id from two runs of the
        // matchmaker.
        let random = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?;
        server.insert_state(State { options: self, last_match: (random >> 2) | (1 << 62), ..State::default() });
        server.spawn_singleton(MatchmakerRpc);
        server.on_any::<PeerEvent>(|world, heard| {
            if matches!(heard.event, PeerEvent::Interrupted | PeerEvent::Left { .. }) {
                world.state::<State>().remove_peer(heard.target);
            }
        });
        Ok(Matchmaker { next_round: Duration::ZERO })
    }
}

// This leaves out the secret.
impl fmt::Debug for MatchmakerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatchmakerOptions").field("listings", &self.listings).finish_non_exhaustive()
    }
}

/// The matchmaker service. It can have a server of its own, or share one with anything else.
/// [`MatchmakerOptions::install`] creates it.
#[derive(Debug)]
pub struct Matchmaker {
    next_round: Duration,
}

impl Matchmaker {
    /// Unlists the servers whose heartbeats have stopped, makes matches, and notifies players and servers. Call it
    /// between `poll` and `flush`, at least about ten times a second.
    ///
    /// # Panics
    /// If `server` is not a matchmaker.
    #[track_caller]
    pub fn update(&mut self, server: &mut Server) {
        let now = server.server_time();
        let state = server.state::<State>();
        if now >= self.next_round {
            self.next_round = now + ROUND_PERIOD;
            for peer in state.servers.timed_out(now) {
                state.unlist(peer);
            }
            state.time_out_holds(now);
            state.make_matches(now);
        }
        for (peer, notice) in mem::take(&mut state.outbox) {
            if server.has_peer(peer) {
                notice.send(server, peer);
            }
        }
    }
}

/// The whole state of the service. It reads no clock and sends nothing: it is given the time, and puts its calls in
/// `outbox`.
#[derive(Default)]
pub(super) struct State {
    options: MatchmakerOptions,
    pub(super) servers: ServerList,
    players: HashMap<PeerId, Player>,
    parties: HashMap<String, PartyState>,
    /// The tickets, by number. A lower number arrived earlier.
    tickets: HashMap<u64, Ticket>,
    queues: HashMap<(Build, QueueKey), Queue>,
    holds: BTreeMap<MatchId, Hold>,
    last_ticket: u64,
    last_match: u64,
    outbox: Vec<(PeerId, Notice)>,
}

impl State {
    pub(super) fn list(
        &mut self,
        peer: PeerId,
        address: Option<IpAddr>,
        listing: Listing,
        secret: Option<&str>,
        now: Duration,
    ) -> RequestResult {
        let is_wrong = |ours: &String| ours.as_bytes().ct_ne(secret.unwrap_or_default().as_bytes()).into();
        let result = if self.options.secret.as_ref().is_some_and(is_wrong) {
            Err(MatchmakerError::WrongSecret)
        } else {
            check::listing(&listing).and_then(|()| self.servers.put(peer, address, listing, &self.options, now))
        };
        result.inspect_err(|_| self.unlist(peer))
    }

    fn unlist(&mut self, peer: PeerId) {
        for id in self.servers.remove(peer) {
            self.abandon(id);
        }
    }

    fn remove_peer(&mut self, peer: PeerId) {
        self.unlist(peer);
        self.cancel(peer);
        self.leave_party(peer);
        self.players.remove(&peer);
    }
}
