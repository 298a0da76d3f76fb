//! Notices from the ledger's thread that the game's thread has stopped polling.

use std::time::Duration;

use farcall_core::internal::link::LinkCloser;

pub(crate) struct Watchdog {
    timeout: Duration,
    /// The count of polls at the last heartbeat.
    polls: u64,
    idle: Duration,
    link_closers: Vec<LinkCloser>,
}

impl Watchdog {
    pub(crate) fn new(timeout: Duration, link_closers: Vec<LinkCloser>) -> Self {
        Self { timeout, polls: 0, idle: Duration::ZERO, link_closers }
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Returns whether the game hangs. Call it at each heartbeat. It adds up heartbeat periods and reads no clock, so a
    /// pause of the whole process does not count.
    pub(crate) fn has_expired(&mut self, polls: u64, heartbeat_period: Duration) -> bool {
        self.idle = if polls == self.polls { self.idle + heartbeat_period } else { Duration::ZERO };
        self.polls = polls;
        self.idle >= self.timeout
    }

    /// Ends all connections. The network's thread would otherwise keep the players connected to a game that hangs.
    pub(crate) fn disconnect_players(&mut self) {
        for close in self.link_closers.drain(..) {
            close();
        }
    }
}
