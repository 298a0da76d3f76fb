//! `Zone`, and the order in which it does its work before and after each `poll` of its server.

use std::{
    fmt,
    net::SocketAddr,
    ops::{Deref, DerefMut},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use farcall::{AnyId, Error, ErrorKind, LeaveReason, PeerId, Reason, Result, Server};
use farcall_core::internal::zone::ZoneHooks;

use crate::{
    World,
    bus_message::{BusMessage, Envelope, HandOffError},
    bus_router::BusRouter,
    commit_scheduler::CommitScheduler,
    hand_offs::{self, HandOffs},
    ledger::Stored,
    ledger_worker::{LedgerEvent, LedgerHandle, LedgerRequest},
    logins::Logins,
    shared::zone_shared,
};

/// How long closing waits for the ledger.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const FENCED: &str = "another process has taken this zone over, or the ledger has lost a commit; stop this one";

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
    /// This mutex is never locked. It is only here to make `Zone` `Sync`.
    runtime: Mutex<ZoneRuntime>,
    /// When the zone next has work to do, even if nothing arrives.
    next_deadline: Option<Instant>,
    is_new: bool,
}

/// Everything that a zone has besides its server.
struct ZoneRuntime {
    ledger: LedgerHandle,
    router: BusRouter,
    scheduler: CommitScheduler,
    logins: Logins,
    hand_offs: HandOffs,
    is_ledger_down: bool,
    /// The objects that `start` could not read. They are reported in the first `poll`, when the game has its listeners.
    unreadable: Vec<(AnyId, String)>,
    stopped: Option<(ErrorKind, String)>,
}

impl Zone {
    pub(crate) fn new(
        mut server: Server,
        ledger: LedgerHandle,
        router: BusRouter,
        scheduler: CommitScheduler,
        mut logins: Logins,
        is_new: bool,
    ) -> Self {
        logins.update_fallback_invites(&mut server);
        let hand_offs = HandOffs::default();
        let runtime = ZoneRuntime {
            ledger,
            router,
            scheduler,
            logins,
            hand_offs,
            is_ledger_down: false,
            unreadable: vec![],
            stopped: None,
        };
        Self { server, runtime: runtime.into(), next_deadline: None, is_new }
    }

    fn parts(&mut self) -> (&mut Server, &mut ZoneRuntime) {
        (&mut self.server, self.runtime.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    pub(crate) fn load(mut self, objects: Stored) -> Result<Self> {
        let (server, runtime) = self.parts();
        for (id, bytes) in objects {
            match ZoneHooks(server).restore(id, &bytes, PeerId::SERVER) {
                Ok(()) => {}
                // Without the singleton, the game would spawn a new one with the same id, and overwrite the stored one.
                Err(why) if id.is_singleton() => return Err(Error::new(ErrorKind::Invalid, why)),
                Err(why) => runtime.unreadable.push((id, why)),
            }
        }
        Ok(self)
    }

    /// Returns whether nothing had been saved for this zone when it started. Spawn the zone's first durable objects
    /// only if this is true.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Runs everything that has arrived from players and from other zones, and starts a commit if one is due.
    ///
    /// This fails if another process has taken the zone over, or if an object cannot be saved. Every later `poll` then
    /// fails too. The players are disconnected and look for the zone again, and this process should end.
    pub fn poll(&mut self) -> Result<()> {
        self.poll_by(Server::poll)
    }

    /// Like [`poll`](Self::poll), but lends the game's own data to handlers and listeners, as `state::<R>()`.
    pub fn poll_with<R: 'static>(&mut self, state: &mut R) -> Result<()> {
        self.poll_by(|server| server.poll_with(state))
    }

    fn poll_by(&mut self, poll: impl FnOnce(&mut Server)) -> Result<()> {
        let (server, runtime) = self.parts();
        runtime.handle_ledger_events(server);
        if runtime.stopped.is_none() {
            runtime.handle_messages(server);
            poll(server);
            runtime.after_poll(server);
        }
        if let Some((kind, why)) = runtime.stopped.clone() {
            runtime.scheduler.fail_waiters(server);
            for peer in server.peers() {
                ZoneHooks(server).disconnect(peer, LeaveReason::ServerClosed);
            }
            server.flush();
            return Err(Error::new(kind, why));
        }
        self.next_deadline =
            runtime.scheduler.next_deadline().into_iter().chain(runtime.hand_offs.next_deadline()).min();
        Ok(())
    }

    /// Sends everything that was called or changed, to players and to other zones. It does not block.
    pub fn flush(&mut self) {
        let (server, runtime) = self.parts();
        if runtime.stopped.is_none() {
            runtime.router.send_calls(server, &runtime.ledger);
            server.flush();
        }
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

    /// Returns the address that the zone listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.server.local_addr()
    }

    /// Runs the `Left` listeners for every player, saves everything, lets a standby take over at once, and stops the
    /// zone. This waits up to 10 s for the ledger. The zone's players keep looking for the zone until it is back.
    pub fn close(mut self) -> Result<()> {
        let (server, runtime) = self.parts();
        runtime.close(server)
    }
}

impl ZoneRuntime {
    fn stop(&mut self, kind: ErrorKind, why: String) {
        self.stopped.get_or_insert((kind, why));
    }

    fn handle_ledger_events(&mut self, world: &mut World) {
        for (id, why) in self.unreadable.drain(..) {
            ZoneHooks(world).fault("load".into(), Some(id), Reason::Storage(why));
        }
        while let Some(event) = self.ledger.poll_event() {
            match event {
                LedgerEvent::Committed => self.scheduler.finish(),
                LedgerEvent::LoggedIn { login, account, found } => {
                    self.logins.handle_loaded(world, login, account, found)
                }
                LedgerEvent::Located(to, zone) => self.router.handle_located(world, &to, zone.as_deref()),
                LedgerEvent::Directory(directory) => {
                    zone_shared(world).directory = directory;
                    self.logins.update_fallback_invites(world);
                }
                LedgerEvent::Outage(why) => {
                    self.is_ledger_down = why.is_some();
                    if let Some(why) = why {
                        ZoneHooks(world).fault("ledger".into(), None, Reason::Storage(why));
                    }
                }
                LedgerEvent::Fenced => self.stop(ErrorKind::Fenced, FENCED.into()),
                LedgerEvent::Released => {}
            }
        }
    }

    fn handle_messages(&mut self, world: &mut World) {
        for Envelope { from, message } in self.router.drain_received() {
            match message {
                BusMessage::Call { request, account, call } => {
                    self.router.handle_call(world, from, request, account, &call)
                }
                BusMessage::Answer { request, outcome } => ZoneHooks(world).handle_answer(request, outcome),
                BusMessage::Reserve { number, name } => {
                    let outcome = hand_offs::reserve(world, name.as_deref());
                    let _ = self.router.sender.send(&from, &BusMessage::Reserved { number, outcome });
                }
                BusMessage::Reserved { number, outcome } => {
                    let seat = if self.is_ledger_down { Err(HandOffError::NotSaving) } else { outcome };
                    self.hand_offs.handle_reserved(world, number, seat, &self.logins, &mut self.scheduler);
                }
            }
        }
    }

    /// Does the zone's work after the server's `poll`. No handler is running and no call is queued, so a commit that
    /// starts here cannot hold half of a trade.
    fn after_poll(&mut self, world: &mut World) {
        self.logins.handle_leavers(world, &mut self.scheduler);
        if let Err(why) = self.scheduler.commit_if_due(world, &self.ledger) {
            return self.stop(ErrorKind::Invalid, format!("the zone stops at its last commit, because {why}"));
        }
        self.logins.advance(world, &self.scheduler, &self.ledger);
        self.hand_offs.advance(world, &mut self.router, &self.ledger);
        self.router.send_calls(world, &self.ledger);
        self.ledger.set_players(zone_shared(world).players.len());
        // The server's `poll` has reset the wake signal. An event or a message that arrived just before that would not
        // end the next `wait`, so the signal is set again.
        if self.ledger.has_events() || self.router.has_messages() {
            zone_shared(world).wake_signal.notify();
        }
    }

    fn close(&mut self, world: &mut World) -> Result<()> {
        if let Some((kind, why)) = self.stopped.replace((ErrorKind::Disconnected, "the zone has closed".into())) {
            return Err(Error::new(kind, why));
        }
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        ZoneHooks(world).finish_jobs(None);
        // The first commit answers the players who wait for `committed`, while they are still connected.
        let saved = self.save_all(world, deadline).and_then(|()| {
            ZoneHooks(world).close_peers(None);
            self.save_all(world, deadline)
        });
        self.scheduler.fail_waiters(world);
        if saved.is_ok() {
            self.ledger.send(LedgerRequest::Release);
            while self.ledger.wait_for_event(deadline).is_some_and(|event| !matches!(event, LedgerEvent::Released)) {}
        }
        saved
    }

    fn save_all(&mut self, world: &mut World, deadline: Instant) -> Result<()> {
        self.router.send_calls(world, &self.ledger);
        self.await_commit(deadline)?;
        self.scheduler.commit(world, &self.ledger).map_err(|why| Error::new(ErrorKind::Invalid, why))?;
        self.await_commit(deadline)
    }

    fn await_commit(&mut self, deadline: Instant) -> Result<()> {
        while self.scheduler.is_in_flight() {
            match self.ledger.wait_for_event(deadline) {
                Some(LedgerEvent::Committed) => self.scheduler.finish(),
                Some(LedgerEvent::Fenced) => return Err(Error::new(ErrorKind::Fenced, FENCED)),
                Some(_) => {}
                None => return Err(Error::new(ErrorKind::Cluster, "the ledger did not take the last commit in time")),
            }
        }
        Ok(())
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
        if runtime.stopped.is_none()
            && !thread::panicking()
            && let Err(error) = runtime.close(server)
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
