//! The options for lobbies, and how a server opens its lobbies.

use std::{net::IpAddr, time::Duration};

use farcall::{ServerSide, World, prelude::*};

use super::{Lobbies, rejoin, settings::Settings};
use crate::throttle::Throttle;

const GUESS_BURST: u32 = 5;
const GUESS_INTERVAL: Duration = Duration::from_secs(2);

/// How a server runs its lobbies.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until `open`"]
pub struct LobbyService {
    pub(super) max_lobbies: usize,
    pub(super) max_seats: u8,
    pub(super) rejoin_grace: Duration,
    pub(super) settings: Settings,
}

/// The server's state while lobbies are open.
pub(super) struct State {
    pub(super) service: LobbyService,
    pub(super) wrong_guesses: Throttle<Option<IpAddr>>,
    /// Whether a task is waiting to give up the seats whose grace period is over.
    pub(super) is_expiry_scheduled: bool,
}

impl Default for LobbyService {
    fn default() -> Self {
        Self { max_lobbies: 1024, max_seats: 16, rejoin_grace: Duration::from_secs(120), settings: Settings::NONE }
    }
}

impl LobbyService {
    /// Creates a service with the defaults: up to 1,024 lobbies of up to 16 seats, with no settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses a client's `create` once there are this many lobbies. With zero, only the server can create lobbies.
    pub fn max_lobbies(mut self, most: usize) -> Self {
        self.max_lobbies = most;
        self
    }

    /// Sets the maximum number of seats that a client may ask for.
    pub fn max_seats(mut self, most: u8) -> Self {
        self.max_seats = most;
        self
    }

    /// Sets how long a started lobby holds the seats of a member that crashed. The time counts from the moment when that
    /// peer leaves the server. The default is two minutes. With zero, no seat is held.
    pub fn rejoin_grace(mut self, time: Duration) -> Self {
        self.rejoin_grace = time;
        self
    }

    /// Attaches a default `S` to each lobby, as a part with the id `lobby.cast::<S>()`. The host owns the part, so only
    /// the host may call its `to = server` methods. Any change to the part clears every player's `ready`.
    pub fn settings<S: Remote + Default + Clone + PartialEq>(mut self) -> Self {
        self.settings = Settings::new::<S>();
        self
    }

    /// Spawns [`Lobbies`], for clients to call.
    ///
    /// # Panics
    /// If this server's lobbies are open already.
    #[track_caller]
    pub fn open(self, world: &mut World<ServerSide>) {
        assert!(world.try_state::<State>().is_none(), "this server's lobbies are open already");
        (self.settings.watch)(world);
        let wrong_guesses = Throttle::new(GUESS_BURST, GUESS_INTERVAL);
        world.insert_state(State { service: self, wrong_guesses, is_expiry_scheduled: false });
        world.spawn_singleton(Lobbies::default());
        // A leaving peer's objects are despawned after this event. So a lobby gets its new host before it would be
        // despawned with the old one.
        world.on_any::<PeerEvent>(|world, heard| match heard.event {
            PeerEvent::Joined { .. } => rejoin::restore_seats(world, heard.target),
            PeerEvent::Left { reason, .. } => rejoin::handle_left(world, heard.target, &reason),
            _ => {}
        });
    }
}
