//! Decides when to commit. At most one commit is in flight. Changes that are made meanwhile go into the next one.

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    time::{Duration, Instant},
};

use farcall::{LeaveReason, Reason};
use farcall_core::internal::zone::ZoneHooks;

use crate::{
    World,
    ledger::commits::Commit,
    ledger_worker::{LedgerHandle, LedgerRequest},
    shared::{CommitWaiter, zone_shared},
};

/// A commit that the ledger's thread is storing.
struct InFlight {
    started: Instant,
    bytes: usize,
    waiters: Vec<CommitWaiter>,
}

pub(crate) struct CommitScheduler {
    period: Duration,
    last_started: Instant,
    /// The ledger holds the world as it was at this time.
    saved_until: Instant,
    commits: i64,
    in_flight: Option<InFlight>,
    /// The accounts that have left since the last commit was started. The ledger's copy of their objects is out of
    /// date.
    leavers: HashSet<String>,
    moves: BTreeMap<String, Vec<String>>,
}

impl CommitScheduler {
    pub(crate) fn new(period: Duration, commits: i64) -> Self {
        Self {
            period,
            last_started: Instant::now(),
            saved_until: Instant::now(),
            commits,
            in_flight: None,
            leavers: HashSet::new(),
            moves: BTreeMap::new(),
        }
    }

    /// Ends the account's session with the next commit. The account must not be in the world.
    pub(crate) fn record_leaver(&mut self, account: String) {
        self.leavers.insert(account);
    }

    /// Records a hand-off for the next commit. The player must leave the world before that commit is started.
    pub(crate) fn record_move(&mut self, account: String, to: String) {
        self.moves.entry(to).or_default().push(account);
    }

    pub(crate) fn is_unsaved(&self, account: &str) -> bool {
        self.leavers.contains(account)
    }

    pub(crate) fn is_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub(crate) fn bytes_in_flight(&self) -> usize {
        self.in_flight.as_ref().map_or(0, |commit| commit.bytes)
    }

    /// Returns how much play a crash would lose now.
    pub(crate) fn commit_age(&self) -> Duration {
        self.saved_until.elapsed()
    }

    /// Returns when the next periodic commit is due. Returns `None` while a commit is in flight, because the ledger's
    /// thread wakes the zone when that commit ends.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.last_started.checked_add(self.period).filter(|_| !self.is_in_flight())
    }

    /// Starts a commit if one is due. The error says why the changes cannot be saved.
    pub(crate) fn commit_if_due(&mut self, world: &mut World, ledger: &LedgerHandle) -> Result<(), String> {
        let is_urgent = !self.leavers.is_empty() || !zone_shared(world).waiters.is_empty();
        let is_due = !self.is_in_flight() && (is_urgent || self.last_started.elapsed() >= self.period);
        if is_due { self.commit(world, ledger) } else { Ok(()) }
    }

    /// Starts a commit, unless there is nothing to store and nobody waits. No other commit may be in flight.
    pub(crate) fn commit(&mut self, world: &mut World, ledger: &LedgerHandle) -> Result<(), String> {
        let changes = ZoneHooks(world).take_changes()?;
        let waiters = mem::take(&mut zone_shared(world).waiters);
        let moves = mem::take(&mut self.moves);
        self.last_started = Instant::now();
        let leavers: Vec<String> = self.leavers.drain().collect();
        let has_changes = !(changes.written.is_empty() && changes.removed.is_empty());
        if has_changes || !leavers.is_empty() || !moves.is_empty() || !waiters.is_empty() {
            self.commits += 1;
            self.in_flight = Some(InFlight { started: self.last_started, bytes: changes.bytes.len(), waiters });
            ledger.send(LedgerRequest::Commit(Commit { number: self.commits, changes, leavers, moves }));
        } else {
            self.saved_until = self.last_started;
        }
        Ok(())
    }

    /// Tells the waiting callbacks that the commit in flight has been stored.
    pub(crate) fn finish(&mut self) {
        let Some(InFlight { started, waiters, .. }) = self.in_flight.take() else { return };
        self.saved_until = started;
        for waiter in waiters {
            waiter(Ok(()));
        }
    }

    /// Fails every callback that waits for a commit, because the zone has stopped.
    pub(crate) fn fail_waiters(&mut self, world: &mut World) {
        let in_flight = self.in_flight.take().map(|commit| commit.waiters).unwrap_or_default();
        for waiter in in_flight.into_iter().chain(zone_shared(world).waiters.drain(..)) {
            waiter(Err(Reason::Disconnected(LeaveReason::ServerClosed)));
        }
    }
}
