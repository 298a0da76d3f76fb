//! The service: its options, its state and its frame.

mod board;
mod matching;
mod parties;
mod queue;

use std::{
    collections::{BTreeMap, HashMap},
    fmt, mem,
    net::IpAddr,
    time::Duration,
};

use farcall::{Result, prelude::*};
use subtle::ConstantTimeEq;

use self::{
    board::Board,
    matching::{Hold, Ticket},
    parties::{Group, Player},
    queue::Queue,
};
use super::{
    Listing, MatchId, MatchmakerError, check,
    wire::{Build, Desk, Notice, Verdict, Wish},
};

/// The time between two rounds of matching.
const ROUND: Duration = Duration::from_millis(100);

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
    /// The defaults: anyone may list a server.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only servers that give this secret. Players need none.
    pub fn listing_secret(mut self, secret: impl Into<String>) -> Self {
        self.secret = Some(secret.into());
        self
    }

    /// The most listed servers. The default is 10,000.
    pub fn listings(mut self, most: usize) -> Self {
        self.listings = most;
        self
    }

    /// The most listed from one IPv4 address or IPv6 /64. The default is 64.
    pub fn listings_per_address(mut self, most: usize) -> Self {
        self.listings_per_address = most;
        self
    }

    /// The most players in a party. The default is 16.
    pub fn party_size(mut self, most: usize) -> Self {
        self.party_size = most;
        self
    }

    /// The most parties and lone players in all queues. The default is 16,384.
    pub fn queue_entries(mut self, most: usize) -> Self {
        self.queue_entries = most;
        self
    }

    /// Makes `server` a matchmaker. It fails if the system gives no random numbers.
    ///
    /// # Panics
    /// If it is one already.
    #[track_caller]
    pub fn install(self, server: &mut Server) -> Result<Matchmaker> {
        assert!(server.try_state::<State>().is_none(), "this server is a matchmaker already");
        // Match ids count up from a random start, so those of two runs do not meet on a game server.
        let random = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?;
        server.insert_state(State { options: self, last_match: (random >> 2) | (1 << 62), ..State::default() });
        server.spawn_singleton(Desk);
        server.on_any::<PeerEvent>(|world, heard| {
            if matches!(heard.event, PeerEvent::Interrupted | PeerEvent::Left { .. }) {
                world.state::<State>().forget(heard.target);
            }
        });
        Ok(Matchmaker { next_round: Duration::ZERO })
    }
}

// It holds a secret.
impl fmt::Debug for MatchmakerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatchmakerOptions").field("listings", &self.listings).finish_non_exhaustive()
    }
}

/// The service, on a server of its own or beside anything else. [`MatchmakerOptions::install`] makes it.
#[derive(Debug)]
pub struct Matchmaker {
    next_round: Duration,
}

impl Matchmaker {
    /// Drops silent servers, makes matches and tells everyone. Call it between `poll` and `flush`, about ten
    /// times a second or more.
    ///
    /// # Panics
    /// If `server` is not a matchmaker.
    #[track_caller]
    pub fn update(&mut self, server: &mut Server) {
        let now = server.server_time();
        let state = server.state::<State>();
        if now >= self.next_round {
            self.next_round = now + ROUND;
            state.board.silent(now).into_iter().for_each(|peer| state.unlist(peer));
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

/// All that the service holds. It is handed the time, and its calls go by `outbox`.
#[derive(Default)]
pub(super) struct State {
    options: MatchmakerOptions,
    pub(super) board: Board,
    players: HashMap<PeerId, Player>,
    parties: HashMap<String, Group>,
    /// By number, which is also their order of arrival.
    tickets: HashMap<u64, Ticket>,
    queues: HashMap<(Build, Wish), Queue>,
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
    ) -> Verdict {
        let is_wrong = |ours: &String| ours.as_bytes().ct_ne(secret.unwrap_or_default().as_bytes()).into();
        let verdict = if self.options.secret.as_ref().is_some_and(is_wrong) {
            Err(MatchmakerError::WrongSecret)
        } else {
            check::listing(&listing).and_then(|()| self.board.put(peer, address, listing, &self.options, now))
        };
        verdict.inspect_err(|_| self.unlist(peer))
    }

    fn unlist(&mut self, peer: PeerId) {
        self.board.remove(peer).into_iter().for_each(|id| self.abandon(id));
    }

    fn forget(&mut self, peer: PeerId) {
        self.unlist(peer);
        self.cancel(peer);
        self.leave_party(peer);
        self.players.remove(&peer);
    }
}
