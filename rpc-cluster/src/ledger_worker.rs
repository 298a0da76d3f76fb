//! The thread that talks to the ledger, so that the game's thread never waits for the database. It handles one request
//! at a time, in order.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread,
    time::{Duration, Instant},
};

use farcall_core::internal::zone::{WakeSignal, ZoneTarget};
use parking_lot::Mutex;

use crate::{
    directory::Directory,
    ledger::{
        Database, Outcome,
        accounts::{self, AccountLocation},
        commits::{self, Commit},
        leases::{self, Candidate, Fenced, Lease},
        retirement,
    },
    watchdog::Watchdog,
};

pub(crate) const HEARTBEATS_PER_LEASE: u32 = 6;
/// It is far below the shortest time-out of a watchdog.
const WAIT_STEP: Duration = Duration::from_millis(20);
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
    /// Marks the zone as down, or deletes it if it is an instance. Then the thread ends.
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
    Located(ZoneTarget, Outcome<Option<String>>),
    Directory(Directory),
    /// `Some` says that the ledger has stopped answering, and why. `None` says that it answers again.
    Outage(Option<String>),
    /// An operator asks the zone to move its players to the zone of this name.
    Drain(String),
    Stopped(Stop),
    Released,
}

/// Why the ledger's thread has ended by itself. It writes nothing more.
#[derive(Clone, Copy, thiserror::Error, Debug)]
pub(crate) enum Stop {
    #[error("another process has taken this zone over, or the ledger has lost a commit; stop this one")]
    Fenced,
    #[error("the game called no `poll` for {0:?}, so the watchdog gave the zone up; stop this process")]
    Hung(Duration),
}

impl From<Fenced> for Stop {
    fn from(_: Fenced) -> Self {
        Self::Fenced
    }
}

pub(crate) struct WorkerSettings {
    pub(crate) lease: Lease,
    pub(crate) own: Candidate,
    pub(crate) watchdog: Option<Watchdog>,
}

/// The game thread's handle to the ledger's thread. Dropping it stops that thread, which then writes nothing more.
pub(crate) struct LedgerHandle {
    requests: Sender<LedgerRequest>,
    events: Receiver<LedgerEvent>,
    peeked: Option<LedgerEvent>,
    shared: Arc<ThreadShared>,
    lease_time: Duration,
}

struct ThreadShared {
    players: AtomicU32,
    invite: Mutex<String>,
    /// It rises whenever the game's thread shows that it does not hang.
    polls: AtomicU64,
    /// When the ledger last answered a query, even with an error.
    last_answer: Mutex<Instant>,
    is_dropped: AtomicBool,
}

impl LedgerHandle {
    pub(crate) fn start(
        database: Database,
        settings: WorkerSettings,
        wake_signal: Arc<WakeSignal>,
    ) -> std::io::Result<Self> {
        let (requests, request_receiver) = channel();
        let (event_sender, events) = channel();
        let WorkerSettings { lease, own, watchdog } = settings;
        let now = Instant::now();
        let shared = Arc::new(ThreadShared {
            players: 0.into(),
            invite: own.invite.clone().into(),
            polls: 0.into(),
            last_answer: now.into(),
            is_dropped: false.into(),
        });
        let lease_time = own.lease_time;
        let poll_period = watchdog.as_ref().map_or(lease_time, |watchdog| watchdog.timeout() / 4);
        // A watchdog that is shorter than the lease needs more frequent heartbeats, because it counts them.
        let heartbeat_period = poll_period.min(lease_time / HEARTBEATS_PER_LEASE);
        let mut worker = LedgerWorker {
            database,
            lease,
            own,
            watchdog,
            event_sender,
            wake_signal,
            shared: shared.clone(),
            heartbeat_period,
            next_heartbeat: now + heartbeat_period,
            next_directory_read: now,
            is_failing: false,
        };
        thread::Builder::new().name("farcall-ledger".into()).spawn(move || {
            if let Err(stop) = worker.run(&request_receiver) {
                worker.emit(LedgerEvent::Stopped(stop));
            }
        })?;
        Ok(Self { requests, events, peeked: None, shared, lease_time })
    }

    pub(crate) fn send(&self, request: LedgerRequest) {
        let _ = self.requests.send(request);
    }

    pub(crate) fn poll_event(&mut self) -> Option<LedgerEvent> {
        self.peeked.take().or_else(|| self.events.try_recv().ok())
    }

    /// Blocks until there is an event. The watchdog does not take this wait for a hang.
    pub(crate) fn wait_for_event(&mut self, deadline: Instant) -> Option<LedgerEvent> {
        loop {
            self.note_poll();
            let left = deadline.checked_duration_since(Instant::now())?;
            match self.peeked.take().map_or_else(|| self.events.recv_timeout(left.min(WAIT_STEP)), Ok) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
    }

    pub(crate) fn has_events(&mut self) -> bool {
        self.peeked = self.poll_event();
        self.peeked.is_some()
    }

    pub(crate) fn set_players(&self, players: usize) {
        self.shared.players.store(players as u32, Relaxed);
    }

    pub(crate) fn set_invite(&self, invite: String) {
        *self.shared.invite.lock() = invite;
    }

    pub(crate) fn note_poll(&self) {
        self.shared.polls.fetch_add(1, Relaxed);
    }

    /// Returns for how long the ledger has not answered, if that is longer than the lease.
    pub(crate) fn stalled_for(&self) -> Option<Duration> {
        Some(self.shared.last_answer.lock().elapsed()).filter(|silence| *silence > self.lease_time)
    }
}

impl Drop for LedgerHandle {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Relaxed);
    }
}

/// The state of the ledger's thread.
struct LedgerWorker {
    database: Database,
    lease: Lease,
    own: Candidate,
    watchdog: Option<Watchdog>,
    event_sender: Sender<LedgerEvent>,
    wake_signal: Arc<WakeSignal>,
    shared: Arc<ThreadShared>,
    heartbeat_period: Duration,
    next_heartbeat: Instant,
    next_directory_read: Instant,
    is_failing: bool,
}

impl LedgerWorker {
    fn run(&mut self, requests: &Receiver<LedgerRequest>) -> Result<(), Stop> {
        loop {
            match requests.recv_timeout(self.next_heartbeat.saturating_duration_since(Instant::now())) {
                _ if self.shared.is_dropped.load(Relaxed) => return Ok(()),
                Ok(LedgerRequest::Commit(commit)) => self.commit(&commit)?,
                Ok(LedgerRequest::LogIn { login, account }) => self.log_in(login, account)?,
                Ok(LedgerRequest::Locate(to)) => self.locate(to),
                Ok(LedgerRequest::Release) => {
                    self.release();
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.heartbeat_if_due()?;
        }
    }

    fn emit(&self, event: LedgerEvent) {
        let _ = self.event_sender.send(event);
        self.wake_signal.notify();
    }

    /// Reports an outage when the ledger starts to fail, and again when it recovers. Returns the value, if there is
    /// one.
    fn track_outage<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        *self.shared.last_answer.lock() = Instant::now();
        if std::mem::replace(&mut self.is_failing, outcome.is_err()) != outcome.is_err() {
            let why = outcome.as_ref().err().map(|why| format!("the ledger {} fails: {why}", self.database));
            self.emit(LedgerEvent::Outage(why));
        }
        outcome.ok()
    }

    /// Retries a commit until it is known to be stored, or known to be refused for good. No other request is handled
    /// meanwhile.
    fn commit(&mut self, commit: &Commit) -> Result<(), Stop> {
        while !self.shared.is_dropped.load(Relaxed) {
            let outcome = commits::store(&mut self.database, &self.lease, commit);
            if let Some(stored) = self.track_outage(outcome) {
                stored?;
                self.emit(LedgerEvent::Committed);
                return Ok(());
            }
            thread::sleep(RETRY_DELAY);
            // The commit may fail for a reason that would stop a standby too, such as a locked table.
            if Instant::now() >= self.next_heartbeat {
                self.write_heartbeat().unwrap_or(Ok(()))?;
            }
        }
        Ok(())
    }

    /// Retries until the zone has been marked as down, or its handle has been dropped.
    fn release(&mut self) {
        while !self.shared.is_dropped.load(Relaxed) {
            let outcome = match &self.own.fallback {
                Some(fallback) => retirement::end_instance(&mut self.database, &self.lease, fallback),
                None => leases::release(&mut self.database, &self.lease),
            };
            if self.track_outage(outcome).is_some() {
                return self.emit(LedgerEvent::Released);
            }
            thread::sleep(RETRY_DELAY);
        }
    }

    fn log_in(&mut self, login: u64, account: String) -> Result<(), Stop> {
        let outcome = accounts::log_in(&mut self.database, &self.lease, &account, !self.own.info.is_service);
        let found = self.track_outage(outcome).transpose()?;
        if matches!(found, Some(AccountLocation::Elsewhere(_) | AccountLocation::Nowhere)) {
            self.read_directory();
        }
        self.emit(LedgerEvent::LoggedIn { login, account, found });
        Ok(())
    }

    fn locate(&mut self, to: ZoneTarget) {
        let zone = match &to {
            ZoneTarget::Account(account) => accounts::locate(&mut self.database, account),
            ZoneTarget::Zone(_) | ZoneTarget::AllZones => {
                self.read_directory();
                Ok(None)
            }
        };
        self.emit(LedgerEvent::Located(to, zone));
    }

    fn heartbeat_if_due(&mut self) -> Result<(), Stop> {
        if Instant::now() < self.next_heartbeat {
            return Ok(());
        }
        self.check_watchdog()?;
        let outcome = self.write_heartbeat();
        if self.track_outage(outcome).transpose()?.is_some() && Instant::now() >= self.next_directory_read {
            self.read_directory();
        }
        // An idle game sleeps in `wait`, and must poll to show that it does not hang.
        if self.watchdog.is_some() {
            self.wake_signal.notify();
        }
        Ok(())
    }

    fn write_heartbeat(&mut self) -> Outcome<Result<(), Fenced>> {
        let players = self.shared.players.load(Relaxed);
        let invite = self.shared.invite.lock().clone();
        let outcome = leases::heartbeat(&mut self.database, &self.lease, players, &invite);
        self.next_heartbeat = Instant::now() + self.heartbeat_period;
        outcome
    }

    fn check_watchdog(&mut self) -> Result<(), Stop> {
        let Some(watchdog) = &mut self.watchdog else { return Ok(()) };
        if !watchdog.has_expired(self.shared.polls.load(Relaxed), self.heartbeat_period) {
            return Ok(());
        }
        let stop = Stop::Hung(watchdog.timeout());
        tracing::error!(zone = self.lease.zone, "{stop}");
        watchdog.disconnect_players();
        // If this fails, the lease runs out by itself.
        let _ = leases::release(&mut self.database, &self.lease);
        Err(stop)
    }

    fn read_directory(&mut self) {
        let outcome = leases::read_directory(&mut self.database);
        let Some(directory) = self.track_outage(outcome) else { return };
        self.next_directory_read = Instant::now() + DIRECTORY_DELAY_PER_ZONE * directory.0.len() as u32;
        let own = directory.find(&self.lease.zone).filter(|own| own.epoch == self.lease.epoch);
        let drain_to = own.and_then(|own| own.drain_to.clone());
        self.emit(LedgerEvent::Directory(directory));
        if let Some(to) = drain_to
            && leases::request_drain(&mut self.database, &self.lease.zone, "").is_ok()
        {
            self.emit(LedgerEvent::Drain(to));
        }
    }
}
