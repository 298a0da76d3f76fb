//! A simulated network with a virtual clock and no threads. The same seed and the same steps give the same run.

mod end;
mod lifecycle;
mod link;
mod state;
mod traffic;

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use farcall_core::{
    Limits,
    internal::link::{Platform, WakeSignal, lock},
};
use state::{Event, State};

use crate::{Conditions, thread};
pub use link::SimLink;

/// The calendar time at which every run starts: the first second of 2030.
const START_DATE: Duration = Duration::from_secs(1_893_456_000);

/// A simulated network with one server and any number of clients. All clones refer to the same network.
#[derive(Clone)]
pub struct Network(Arc<Mutex<State>>);

impl Network {
    /// Creates a network with no delay and no loss, at time zero.
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State::new(seed))))
    }

    /// Starts the server, which always has the same address. Only one server runs at a time: if one is still running,
    /// it crashes.
    pub fn listen(&self, limits: &Limits) -> SimLink {
        self.listen_with(limits, Arc::default())
    }

    /// Like [`listen`](Self::listen), for a server that has other links too, and so has a wake signal already.
    pub fn listen_with(&self, limits: &Limits, wake_signal: Arc<WakeSignal>) -> SimLink {
        let node = self.state().add_server(limits, wake_signal);
        SimLink::new(self.clone(), node)
    }

    /// Returns whether a server is running.
    pub fn is_listening(&self) -> bool {
        self.state().server.is_some()
    }

    /// Starts a client with an IP address of its own.
    pub fn dial(&self, limits: &Limits) -> SimLink {
        let node = self.state().add_client(None, limits);
        SimLink::new(self.clone(), node)
    }

    /// Starts a client at `ip`, with a port of its own.
    pub fn dial_from(&self, ip: IpAddr, limits: &Limits) -> SimLink {
        let node = self.state().add_client(Some(ip), limits);
        SimLink::new(self.clone(), node)
    }

    /// Sets the conditions of every client that has none of its own.
    pub fn set_conditions(&self, conditions: Conditions) {
        let mut state = self.state();
        state.conditions = conditions;
        state.update_idle_timers(None);
    }

    /// Sets the conditions of the client at this address, in both directions. They also apply to its later connections.
    pub fn set_conditions_for(&self, client: SocketAddr, conditions: Conditions) {
        let mut state = self.state();
        if let Some(&node) = state.addresses.get(&client) {
            state.nodes[node].conditions = Some(conditions);
            state.update_idle_timers(Some(node));
        }
    }

    /// Crashes the client or server at this address. It sends nothing more, not even a close.
    pub fn crash(&self, address: SocketAddr) {
        let mut state = self.state();
        if let Some(&node) = state.addresses.get(&address) {
            state.crash(node);
        }
    }

    /// Advances the virtual clock, and delivers the packets that are due.
    pub fn advance(&self, time: Duration) {
        self.state().run_for(time, || false);
    }

    /// Returns the virtual time since the network was created.
    pub fn now(&self) -> Duration {
        self.state().now
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("now", &self.now()).finish_non_exhaustive()
    }
}

impl Platform for Network {
    fn now(&self) -> Duration {
        self.state().now
    }

    fn unix_time(&self) -> Duration {
        START_DATE + self.state().now
    }

    fn random(&self) -> u64 {
        self.state().game_rng.u64(..)
    }

    fn thread_token(&self) -> u64 {
        thread::token()
    }

    fn is_panicking(&self) -> bool {
        std::thread::panicking()
    }

    fn park(&self, wake_signal: &WakeSignal, timeout: Duration) {
        self.state().run_for(timeout, || wake_signal.is_notified());
    }

    fn notify_after(&self, wake_signal: &Arc<WakeSignal>, delay: Duration) {
        let mut state = self.state();
        state.schedule(delay, Event::Wake(Arc::downgrade(wake_signal)));
        state.run_due();
    }
}
