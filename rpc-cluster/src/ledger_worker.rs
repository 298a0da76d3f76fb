//! The thread that talks to the ledger, so that the game's thread never waits for the database. It handles one request
//! at a time, in order.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread,
    time::{Duration, Instant},
};

use farcall_core::internal::zone::{WakeSignal, ZoneTarget};

use crate::{
    directory::Directory,
    ledger::{AccountLocation, Commit, Fenced, Lease, Ledger, Outcome},
};

pub(crate) const HEARTBEATS_PER_LEASE: u32 = 6;
const RETRY_DELAY: Duration = Duration::from_millis(100);
/// How much each listed zone adds to the time between two reads of the directory. Every zone reads the whole directory,
/// so a larger one is read less often.
const DIRECTORY_DELAY_PER_ZONE: Duration = Duration::from_millis(5);

pub(crate) enum LedgerRequest {
    Commit(Commit),
    LogIn {
        login: u64,
        account: String,
    },
    /// Looks up the target of a message: finds the zone of an account, or else reads the directory again.
    Locate(ZoneTarget),
    /// Marks the zone as down, and ends the thread.
    Release,
}

pub(crate) enum LedgerEvent {
    Committed,
    /// Answers `LogIn`. `found` is `None` if the ledger failed.
    LoggedIn {
        login: u64,
        account: String,
        found: Option<AccountLocation>,
    },
    /// Answers `Locate`. If the target is an account, the second value is the zone that holds it.
    Located(ZoneTarget, Option<String>),
    Directory(Directory),
    /// `Some` says that the ledger has stopped answering, and why. `None` says that it answers again.
    Outage(Option<String>),
    Fenced,
    Released,
}

/// The game thread's handle to the ledger's thread. Dropping it stops that thread, which then writes nothing more.
pub(crate) struct LedgerHandle {
    requests: Sender<LedgerRequest>,
    events: Receiver<LedgerEvent>,
    peeked: Option<LedgerEvent>,
    shared: Arc<ThreadShared>,
}

#[derive(Default)]
struct ThreadShared {
    players: AtomicU32,
    is_dropped: AtomicBool,
}

impl LedgerHandle {
    pub(crate) fn start(
        ledger: Ledger,
        lease: Lease,
        lease_time: Duration,
        accepts_players: bool,
        wake_signal: Arc<WakeSignal>,
    ) -> std::io::Result<Self> {
        let (requests, request_receiver) = channel();
        let (event_sender, events) = channel();
        let shared = Arc::<ThreadShared>::default();
        let heartbeat_period = lease_time / HEARTBEATS_PER_LEASE;
        let now = Instant::now();
        let mut worker = LedgerWorker {
            ledger,
            lease,
            accepts_players,
            event_sender,
            wake_signal,
            shared: shared.clone(),
            heartbeat_period,
            next_heartbeat: now + heartbeat_period,
            next_directory_read: now,
            is_failing: false,
        };
        thread::Builder::new().name("farcall-ledger".into()).spawn(move || {
            if let Err(Fenced) = worker.run(&request_receiver) {
                worker.emit(LedgerEvent::Fenced);
            }
        })?;
        Ok(Self { requests, events, peeked: None, shared })
    }

    pub(crate) fn send(&self, request: LedgerRequest) {
        let _ = self.requests.send(request);
    }

    pub(crate) fn poll_event(&mut self) -> Option<LedgerEvent> {
        self.peeked.take().or_else(|| self.events.try_recv().ok())
    }

    pub(crate) fn wait_for_event(&mut self, deadline: Instant) -> Option<LedgerEvent> {
        self.poll_event().or_else(|| self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok())
    }

    pub(crate) fn has_events(&mut self) -> bool {
        self.peeked = self.poll_event();
        self.peeked.is_some()
    }

    pub(crate) fn set_players(&self, players: usize) {
        self.shared.players.store(players as u32, Relaxed);
    }
}

impl Drop for LedgerHandle {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Relaxed);
    }
}

/// The state of the ledger's thread.
struct LedgerWorker {
    ledger: Ledger,
    lease: Lease,
    accepts_players: bool,
    event_sender: Sender<LedgerEvent>,
    wake_signal: Arc<WakeSignal>,
    shared: Arc<ThreadShared>,
    heartbeat_period: Duration,
    next_heartbeat: Instant,
    next_directory_read: Instant,
    is_failing: bool,
}

impl LedgerWorker {
    fn run(&mut self, requests: &Receiver<LedgerRequest>) -> Result<(), Fenced> {
        loop {
            match requests.recv_timeout(self.next_heartbeat.saturating_duration_since(Instant::now())) {
                _ if self.shared.is_dropped.load(Relaxed) => return Ok(()),
                Ok(LedgerRequest::Commit(commit)) => self.commit(&commit)?,
                Ok(LedgerRequest::LogIn { login, account }) => self.log_in(login, account)?,
                Ok(LedgerRequest::Locate(to)) => self.locate(to),
                Ok(LedgerRequest::Release) => {
                    let _ = self.ledger.release(&self.lease);
                    self.emit(LedgerEvent::Released);
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            if Instant::now() >= self.next_heartbeat {
                self.heartbeat()?;
            }
        }
    }

    fn emit(&self, event: LedgerEvent) {
        let _ = self.event_sender.send(event);
        self.wake_signal.notify();
    }

    /// Reports an outage when the ledger starts to fail, and again when it recovers. Returns the value, if there is
    /// one.
    fn track_outage<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        if std::mem::replace(&mut self.is_failing, outcome.is_err()) != outcome.is_err() {
            let why = outcome.as_ref().err().map(|why| format!("the ledger {} fails: {why}", self.ledger.name()));
            self.emit(LedgerEvent::Outage(why));
        }
        outcome.ok()
    }

    /// Retries a commit until it is known to be stored, or known to be refused for good. No other request is handled
    /// meanwhile.
    fn commit(&mut self, commit: &Commit) -> Result<(), Fenced> {
        while !self.shared.is_dropped.load(Relaxed) {
            let outcome = self.ledger.commit(&self.lease, commit);
            if let Some(stored) = self.track_outage(outcome) {
                stored?;
                self.emit(LedgerEvent::Committed);
                return Ok(());
            }
            thread::sleep(RETRY_DELAY);
        }
        Ok(())
    }

    fn log_in(&mut self, login: u64, account: String) -> Result<(), Fenced> {
        let outcome = self.ledger.log_in(&self.lease, &account, self.accepts_players);
        let found = self.track_outage(outcome).transpose()?;
        if matches!(found, Some(AccountLocation::Elsewhere(_) | AccountLocation::Nowhere)) {
            self.read_directory();
        }
        self.emit(LedgerEvent::LoggedIn { login, account, found });
        Ok(())
    }

    fn locate(&mut self, to: ZoneTarget) {
        let zone = match &to {
            ZoneTarget::Account(account) => self.ledger.zone_of(account),
            ZoneTarget::Zone(_) | ZoneTarget::AllZones => {
                self.read_directory();
                Ok(None)
            }
        };
        self.emit(LedgerEvent::Located(to, zone.ok().flatten()));
    }

    fn heartbeat(&mut self) -> Result<(), Fenced> {
        let outcome = self.ledger.heartbeat(&self.lease, self.shared.players.load(Relaxed));
        self.next_heartbeat = Instant::now() + self.heartbeat_period;
        if self.track_outage(outcome).transpose()?.is_some() && Instant::now() >= self.next_directory_read {
            self.read_directory();
        }
        Ok(())
    }

    fn read_directory(&mut self) {
        let outcome = self.ledger.directory();
        if let Some(entries) = self.track_outage(outcome) {
            self.next_directory_read = Instant::now() + DIRECTORY_DELAY_PER_ZONE * entries.len() as u32;
            self.emit(LedgerEvent::Directory(Directory(entries)));
        }
    }
}
