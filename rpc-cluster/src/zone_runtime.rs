//! The order in which a zone does its work before and after each `poll` of its server, and when it closes.

use std::{
    any::Any,
    time::{Duration, Instant},
};

use farcall::{AnyId, Error, ErrorKind, LeaveReason, PeerId, Reason, Result, Server};
use farcall_core::internal::zone::ZoneHooks;

use crate::{
    World,
    bus_message::{BusMessage, Envelope, HandOffError},
    bus_router::BusRouter,
    commit_scheduler::CommitScheduler,
    drain::Drainer,
    hand_offs::{self, HandOffs},
    health::{Health, HealthReporter},
    in_zone::InZone,
    ledger::objects::Stored,
    ledger_worker::{LedgerEvent, LedgerHandle, LedgerRequest},
    logins::Logins,
    shared::zone_shared,
};

/// How long closing waits for the ledger, besides the time for uploading.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
/// The slowest upload that closing waits for.
const MIN_BYTES_PER_SECOND: f64 = 100_000.0;

/// Everything that a zone has besides its server.
pub(crate) struct ZoneRuntime {
    ledger: LedgerHandle,
    router: BusRouter,
    scheduler: CommitScheduler,
    logins: Logins,
    hand_offs: HandOffs,
    drainer: Drainer,
    reporter: HealthReporter,
    /// The ledger's last error, until it works again.
    ledger_error: Option<String>,
    /// The objects that `start` could not read. They are reported in the first `poll`, when the game has its listeners.
    unreadable: Vec<(AnyId, String)>,
    stopped: Option<(ErrorKind, String)>,
}

impl ZoneRuntime {
    pub(crate) fn new(
        world: &mut World,
        ledger: LedgerHandle,
        router: BusRouter,
        scheduler: CommitScheduler,
        mut logins: Logins,
    ) -> Self {
        logins.update_fallback_invites(world);
        Self {
            ledger,
            router,
            scheduler,
            logins,
            hand_offs: HandOffs::default(),
            drainer: Drainer::default(),
            reporter: HealthReporter::new(),
            ledger_error: None,
            unreadable: Vec::new(),
            stopped: None,
        }
    }

    pub(crate) fn load(&mut self, world: &mut World, objects: Stored) {
        for (id, bytes) in objects {
            self.ledger.note_poll();
            if let Err(why) = ZoneHooks(world).restore(id, &bytes, PeerId::SERVER) {
                self.unreadable.push((id, why));
            }
        }
        ZoneHooks(world).finish_restoring();
    }

    pub(crate) fn is_running(&self) -> bool {
        self.stopped.is_none()
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let deadlines = self.scheduler.next_deadline().into_iter().chain(self.hand_offs.next_deadline());
        deadlines.chain([self.reporter.next_deadline()]).min()
    }

    pub(crate) fn health(&self) -> Health {
        Health {
            commit_age: self.scheduler.commit_age(),
            ledger_problem: self.ledger_problem(),
            bus_problem: self.router.problem(),
        }
    }

    fn ledger_problem(&self) -> Option<String> {
        let stopped = self.stopped.as_ref().map(|(_, why)| why.clone());
        let stall = || self.ledger.stalled_for().map(|time| format!("the ledger has not answered for {time:.1?}"));
        stopped.or_else(|| self.ledger_error.clone()).or_else(stall)
    }

    pub(crate) fn poll(&mut self, server: &mut Server, poll_server: impl FnOnce(&mut Server)) -> Result<()> {
        self.ledger.note_poll();
        let had_error = self.ledger_error.is_some();
        self.handle_ledger_events(server);
        if self.is_running() {
            self.handle_messages(server);
            poll_server(server);
            self.after_poll(server);
        }
        if had_error != self.ledger_error.is_some() || Instant::now() >= self.reporter.next_deadline() {
            let health = self.health();
            self.reporter.report(&zone_shared(server).zone, &health);
            self.ledger.set_invite(server.invite());
        }
        let Some((kind, why)) = self.stopped.clone() else { return Ok(()) };
        self.scheduler.fail_waiters(server);
        for peer in server.peers() {
            ZoneHooks(server).disconnect(peer, LeaveReason::ServerClosed);
        }
        server.flush();
        Err(Error::new(kind, why))
    }

    pub(crate) fn flush(&mut self, server: &mut Server, flush_server: impl FnOnce(&mut Server)) {
        if self.is_running() {
            self.router.send_calls(server, &self.ledger);
            flush_server(server);
        }
    }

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
                    self.logins.handle_loaded(world, login, account, found, &mut self.scheduler);
                }
                LedgerEvent::Located(to, zone) => self.router.handle_located(world, &to, &zone),
                LedgerEvent::Directory(directory) => {
                    zone_shared(world).directory = directory;
                    self.logins.update_fallback_invites(world);
                }
                LedgerEvent::Outage(why) => {
                    self.ledger_error.clone_from(&why);
                    if let Some(why) = why {
                        ZoneHooks(world).fault("ledger".into(), None, Reason::Storage(why));
                    }
                }
                LedgerEvent::Drain(to) => drop(world.drain(&to)),
                LedgerEvent::Stopped(stop) => self.stop(ErrorKind::Fenced, stop.to_string()),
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
                BusMessage::Reserve { number, name, needs } => {
                    let is_draining = self.drainer.is_draining();
                    let outcome = if is_draining {
                        Err(HandOffError::Full)
                    } else {
                        hand_offs::reserve(world, name.as_deref(), &needs)
                    };
                    let _ = self.router.sender.send(&from, &BusMessage::Reserved { number, outcome });
                }
                BusMessage::Reserved { number, outcome } => {
                    let seat = if self.ledger_problem().is_some() { Err(HandOffError::NotSaving) } else { outcome };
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
        self.drainer.advance(world, &self.hand_offs);
        self.router.send_calls(world, &self.ledger);
        self.ledger.set_players(zone_shared(world).players.len());
        // The server's `poll` has reset the wake signal. An event or a message that arrived just before that would not
        // end the next `wait`, so the signal is set again.
        if self.ledger.has_events() || self.router.has_messages() {
            zone_shared(world).wake_signal.notify();
        }
    }

    pub(crate) fn close(&mut self, world: &mut World, mut state: Option<&mut dyn Any>) -> Result<()> {
        if let Some((kind, why)) = self.stopped.replace((ErrorKind::Disconnected, "the zone has closed".into())) {
            return Err(Error::new(kind, why));
        }
        let mut deadline = Instant::now() + CLOSE_TIMEOUT;
        ZoneHooks(world).finish_jobs(state.as_deref_mut());
        // The first commit answers the players who wait for `committed`, while they are still connected.
        let saved = self.save_all(world, &mut deadline).and_then(|()| {
            self.logins.redirect_to_standby(world);
            ZoneHooks(world).close_peers(state);
            self.save_all(world, &mut deadline)
        });
        self.scheduler.fail_waiters(world);
        saved?;
        self.ledger.send(LedgerRequest::Release);
        while let Some(event) = self.ledger.wait_for_event(deadline) {
            if let LedgerEvent::Released = event {
                tracing::info!(zone = zone_shared(world).zone, "the zone has saved everything, and has closed");
                return Ok(());
            }
        }
        let shared = zone_shared(world);
        if shared.directory.find(&shared.zone).is_some_and(|own| own.info.is_instance) {
            let why = "everything is saved, but the instance could not be deleted; run `farcall ledger retire`";
            return Err(Error::new(ErrorKind::Cluster, why));
        }
        tracing::warn!(zone = shared.zone, "the zone has saved everything, but could not give up its lease");
        Ok(())
    }

    fn save_all(&mut self, world: &mut World, deadline: &mut Instant) -> Result<()> {
        self.router.send_calls(world, &self.ledger);
        self.await_commit(deadline)?;
        self.scheduler.commit(world, &self.ledger).map_err(|why| Error::new(ErrorKind::Invalid, why))?;
        self.await_commit(deadline)
    }

    fn await_commit(&mut self, deadline: &mut Instant) -> Result<()> {
        *deadline += Duration::from_secs_f64(self.scheduler.bytes_in_flight() as f64 / MIN_BYTES_PER_SECOND);
        while self.scheduler.is_in_flight() {
            match self.ledger.wait_for_event(*deadline) {
                Some(LedgerEvent::Committed) => self.scheduler.finish(),
                Some(LedgerEvent::Stopped(stop)) => return Err(Error::new(ErrorKind::Fenced, stop)),
                Some(_) => {}
                None => return Err(Error::new(ErrorKind::Cluster, "the ledger did not take the last commit in time")),
            }
        }
        Ok(())
    }
}
