//! The answers that this machine's handlers have promised for later.

use std::{
    collections::{BTreeSet, VecDeque, hash_map::Entry},
    sync::{Arc, Weak},
    task::Waker,
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{completion::CompletionQueue, incoming::DeferredAnswer};
use crate::{invoke::ReplyCell, types::PeerId};

pub(crate) struct DeferredAnswers {
    /// Each answer comes with its key in the queue.
    queue: CompletionQueue<(u64, DeferredAnswer)>,
    /// The request number and the key of each answer that a peer waits for.
    by_peer: FxHashMap<PeerId, BTreeSet<(u64, u64)>>,
    /// The answers whose callers have left, each with the time at which it is cancelled.
    abandoned: VecDeque<(Duration, Weak<ReplyCell>)>,
}

impl DeferredAnswers {
    pub(super) fn new(poller: Waker) -> Self {
        Self { queue: CompletionQueue::new(poller), by_peer: FxHashMap::default(), abandoned: VecDeque::new() }
    }

    pub(crate) fn add(&mut self, answer: DeferredAnswer) {
        let key = self.queue.next_key();
        self.by_peer.entry(answer.to.peer).or_default().insert((answer.to.request, key));
        self.queue.watch(&answer.cell.clone(), (key, answer));
    }

    /// Returns the answers that have been given since the last time.
    #[inline]
    pub(crate) fn poll_given(&mut self) -> Vec<DeferredAnswer> {
        let answers = self.queue.poll_ended();
        for (key, answer) in &answers {
            self.forget(answer.to.peer, (answer.to.request, *key));
        }
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    fn forget(&mut self, peer: PeerId, entry: (u64, u64)) {
        if let Entry::Occupied(mut entries) = self.by_peer.entry(peer) {
            entries.get_mut().remove(&entry);
            if entries.get().is_empty() {
                entries.remove();
            }
        }
    }

    pub(super) fn cancel(&mut self, peer: PeerId, request: u64) {
        let found = self.by_peer.get(&peer).and_then(|all| all.range((request, 0)..=(request, u64::MAX)).next());
        let Some(&(_, key)) = found else { return };
        self.forget(peer, (request, key));
        if let Some((_, answer)) = self.queue.remove(key) {
            answer.cell.cancel();
        }
    }

    /// Forgets the answers that a leaver was to get. Their work may go on until `deadline`, because a program may well
    /// make a call and then leave at once.
    pub(super) fn abandon(&mut self, peer: PeerId, deadline: Duration) {
        for (_, key) in self.by_peer.remove(&peer).unwrap_or_default() {
            if let Some((_, DeferredAnswer { cell, .. })) = self.queue.remove(key) {
                cell.abandon();
                self.abandoned.push_back((deadline, Arc::downgrade(&cell)));
            }
        }
    }

    /// Cancels the abandoned answers whose time is up.
    pub(super) fn cancel_overdue(&mut self, now: Duration) {
        let overdue = self.abandoned.partition_point(|&(deadline, _)| deadline <= now);
        for cell in self.abandoned.drain(..overdue).filter_map(|(_, cell)| cell.upgrade()) {
            cell.cancel();
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.abandoned.front().map(|&(deadline, _)| deadline)
    }

    #[inline]
    pub(super) fn count_for(&self, peer: PeerId) -> usize {
        self.by_peer.get(&peer).map_or(0, BTreeSet::len)
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.by_peer.len()
    }
}
