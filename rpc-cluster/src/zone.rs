//! `Zone`, the server that a game uses in place of `Server`.

use std::{
    any::Any,
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    thread,
    time::{Duration, Instant},
};

use farcall::{Result, Server};
use parking_lot::Mutex;

use crate::{World, health::Health, zone_runtime::ZoneRuntime};

/// A server that is one part of a larger world. It derefs to its `World`, to which [`InZone`](crate::InZone) adds more
/// methods.
///
/// Each frame, call [`poll`](Self::poll), then the game's own code, then [`flush`](Self::flush).
///
/// A durable object that a player owns belongs to the player's account, and comes and goes with the player. Any other
/// durable object belongs to the zone.
///
/// Dropping a zone does the same as [`close`](Self::close). If the thread is panicking, though, nothing more is saved.
pub struct Zone {
    server: Server,
    /// The mutex is here to make `Zone` `Sync`.
    runtime: Mutex<ZoneRuntime>,
    /// When the zone next has work to do, even if nothing arrives.
    next_deadline: Option<Instant>,
    is_new: bool,
}

impl Zone {
    pub(crate) fn new(server: Server, runtime: ZoneRuntime, is_new: bool) -> Self {
        Self { server, runtime: runtime.into(), next_deadline: None, is_new }
    }

    fn parts(&mut self) -> (&mut Server, &mut ZoneRuntime) {
        (&mut self.server, self.runtime.get_mut())
    }

    /// Returns whether nothing had been saved for this zone when it started. Spawn the zone's first durable objects
    /// only if this is true.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Runs everything that has arrived from players and from other zones, and starts a commit if one is due.
    ///
    /// This fails if another process has taken the zone over, if the watchdog has given it up, or if an object cannot be
    /// saved. Every later `poll` then fails too. The players are disconnected and look for the zone again, and this
    /// process should end.
    pub fn poll(&mut self) -> Result<()> {
        self.poll_by(Server::poll)
    }

    /// Like [`poll`](Self::poll), but lends the game's own data to handlers and listeners, as `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) -> Result<()> {
        self.poll_by(|server| server.poll_with(state))
    }

    fn poll_by(&mut self, poll: impl FnOnce(&mut Server)) -> Result<()> {
        let (server, runtime) = self.parts();
        runtime.poll(server, poll)?;
        self.next_deadline = runtime.next_deadline();
        Ok(())
    }

    /// Sends everything that was called or changed, to players and to other zones. It does not block.
    pub fn flush(&mut self) {
        let (server, runtime) = self.parts();
        runtime.flush(server, Server::flush);
    }

    /// Like [`flush`](Self::flush), and says which moment the changes belong to, as [`Server::flush_at`] does.
    pub fn flush_at(&mut self, moment: Duration) {
        let (server, runtime) = self.parts();
        runtime.flush(server, |server| server.flush_at(moment));
    }

    /// Sleeps until there is something to `poll` or `flush`, or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        let idle = self.next_deadline.map_or(timeout, |deadline| deadline.saturating_duration_since(Instant::now()));
        self.server.wait(idle.min(timeout));
    }

    /// Returns the text that a player joins with. The invite of any zone leads the player to the zone that holds the
    /// player's account.
    pub fn invite(&self) -> String {
        self.server.invite()
    }

    /// Works like [`invite`](Self::invite), for a browser. It is `None` if the zone accepts no browsers.
    pub fn web_invite(&self) -> Option<String> {
        self.server.web_invite()
    }

    /// Returns the address that the zone listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.server.local_addr()
    }

    /// Returns how old the last commit is, and what is wrong with the ledger or the bus.
    pub fn health(&self) -> Health {
        self.runtime.lock().health()
    }

    /// Removes the players and runs their `Left` listeners. Then it saves everything, lets a standby take over at once,
    /// and stops the zone. The players keep looking for the zone until it is back.
    ///
    /// This waits up to 10 s for the ledger, and 1 s more for each 100 kB that it stores.
    pub fn close(self) -> Result<()> {
        self.close_by(None)
    }

    /// Like [`close`](Self::close), but lends the game's own data to the listeners, as [`poll_with`](Self::poll_with)
    /// does.
    pub fn close_with<R: 'static>(self, state: &mut R) -> Result<()> {
        self.close_by(Some(state))
    }

    fn close_by(mut self, state: Option<&mut dyn Any>) -> Result<()> {
        let (server, runtime) = self.parts();
        runtime.close(server, state)
    }
}

impl Deref for Zone {
    type Target = World;

    fn deref(&self) -> &World {
        &self.server
    }
}

impl DerefMut for Zone {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.server
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        let (server, runtime) = self.parts();
        // Nothing is saved during a panic, because the frame loop may have stopped in the middle of a trade.
        if runtime.is_running()
            && !thread::panicking()
            && let Err(error) = runtime.close(server, None)
        {
            tracing::error!("the zone closed without its last commit: {error}");
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone").field("name", &self.server.status().name).finish_non_exhaustive()
    }
}
