//! When a commit is taken. At most one is under way; meanwhile changes gather for the next.

use std::{
    collections::HashSet,
    mem,
    time::{Duration, Instant},
};

use farcall::{LeaveReason, Reason};
use farcall_core::zone::Backstage;

use crate::{
    World,
    desk::{Waiter, desk},
    ledger::Commit,
    scribe::{Scribe, Task},
};

pub(crate) struct Saving {
    period: Duration,
    taken_at: Instant,
    commits: i64,
    /// Those who wait for the commit that is under way.
    under_way: Option<Vec<Waiter>>,
    /// The accounts that have left since the last commit was taken. What the ledger has of them is out of date.
    leavers: HashSet<String>,
    moves: Vec<(String, String)>,
}

impl Saving {
    pub(crate) fn new(period: Duration, commits: i64) -> Self {
        Self { period, taken_at: Instant::now(), commits, under_way: None, leavers: HashSet::new(), moves: Vec::new() }
    }

    pub(crate) fn note_leaver(&mut self, account: String) {
        self.leavers.insert(account);
    }

    /// The player must leave the world before the next commit is taken.
    pub(crate) fn note_move(&mut self, account: String, to: String) {
        self.moves.push((account, to));
    }

    pub(crate) fn is_unsaved(&self, account: &str) -> bool {
        self.leavers.contains(account)
    }

    pub(crate) fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }

    /// `None` while the scribe's news will end any wait.
    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.taken_at.checked_add(self.period).filter(|_| !self.is_under_way())
    }

    /// Fails with why the changes cannot be saved.
    pub(crate) fn commit_if_due(&mut self, world: &mut World, scribe: &Scribe) -> Result<(), String> {
        let is_urgent = !self.leavers.is_empty() || !desk(world).waiters.is_empty();
        let is_due = !self.is_under_way() && (is_urgent || self.taken_at.elapsed() >= self.period);
        if is_due { self.commit(world, scribe) } else { Ok(()) }
    }

    /// None may be under way.
    pub(crate) fn commit(&mut self, world: &mut World, scribe: &Scribe) -> Result<(), String> {
        let changes = Backstage(world).take_changes()?;
        let (waiters, moves) = (mem::take(&mut desk(world).waiters), mem::take(&mut self.moves));
        self.taken_at = Instant::now();
        self.leavers.clear();
        if !(changes.written.is_empty() && changes.removed.is_empty() && moves.is_empty() && waiters.is_empty()) {
            self.commits += 1;
            scribe.ask(Task::Commit(Commit { number: self.commits, changes, moves }));
            self.under_way = Some(waiters);
        }
        Ok(())
    }

    pub(crate) fn finish(&mut self) {
        self.under_way.take().into_iter().flatten().for_each(|waiter| waiter(Ok(())));
    }

    /// The zone has stopped.
    pub(crate) fn give_up(&mut self, world: &mut World) {
        let waiters = self.under_way.take().into_iter().flatten().chain(desk(world).waiters.drain(..));
        waiters.for_each(|waiter| waiter(Err(Reason::Disconnected(LeaveReason::ServerClosed))));
    }
}
