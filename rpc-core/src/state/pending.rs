//! Replies that have not ended yet.

use std::{
    collections::hash_map::Entry,
    mem,
    sync::{Arc, Mutex},
    task::{Wake, Waker},
    time::Duration,
};

use rustc_hash::FxHashMap;
use sync_wrapper::SyncWrapper;

use super::reply::Slot;
use crate::{
    vocabulary::{id::PeerId, lock},
    wire::link::Bell,
};

pub(crate) struct Asked {
    pub(crate) slot: Arc<Slot>,
    /// Who must answer.
    pub(crate) peer: PeerId,
    pub(crate) deadline: Duration,
}

/// The calls of this machine that await an answer, by request number.
#[derive(Default)]
pub(crate) struct Requests {
    open: FxHashMap<u64, Asked>,
    per_peer: FxHashMap<PeerId, usize>,
    last: u64,
    /// No deadline is earlier.
    earliest: Option<Duration>,
}

impl Requests {
    pub(crate) fn open(&mut self, asked: Asked) -> u64 {
        self.last += 1;
        self.earliest = Some(self.earliest.map_or(asked.deadline, |earliest| earliest.min(asked.deadline)));
        *self.per_peer.entry(asked.peer).or_default() += 1;
        self.open.insert(self.last, asked);
        self.last
    }

    /// Only the peer that was asked can answer.
    pub(crate) fn close(&mut self, request: u64, by: PeerId) -> Option<Asked> {
        let Entry::Occupied(asked) = self.open.entry(request) else { return None };
        if asked.get().peer != by {
            return None;
        }
        if let Entry::Occupied(mut count) = self.per_peer.entry(by) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        Some(asked.remove())
    }

    pub(crate) fn close_all_to(&mut self, peer: PeerId) -> Vec<Asked> {
        if self.count_to(peer) == 0 { Vec::new() } else { self.close_where(|asked| asked.peer == peer) }
    }

    pub(crate) fn close_overdue(&mut self, now: Duration) -> Vec<Asked> {
        if self.earliest.is_none_or(|earliest| now < earliest) {
            return Vec::new();
        }
        let overdue = self.close_where(|asked| asked.deadline <= now);
        self.earliest = self.open.values().map(|asked| asked.deadline).min();
        overdue
    }

    /// In the order in which they were made.
    pub(crate) fn close_where(&mut self, test: impl Fn(&Asked) -> bool) -> Vec<Asked> {
        let chosen = self.open.iter().filter(|(_, asked)| test(asked));
        let mut chosen: Vec<_> = chosen.map(|(&request, asked)| (request, asked.peer)).collect();
        chosen.sort_unstable();
        chosen.into_iter().filter_map(|(request, peer)| self.close(request, peer)).collect()
    }

    #[inline]
    pub(crate) fn count_to(&self, peer: PeerId) -> usize {
        self.per_peer.get(&peer).copied().unwrap_or(0)
    }

    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.earliest
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }
}

/// Things to do when slots end, which may happen on any thread.
pub(crate) struct Watchlist<V> {
    waiting: FxHashMap<u64, SyncWrapper<V>>,
    ended: Arc<Ended>,
    last: u64,
}

struct Ended {
    keys: Mutex<Vec<u64>>,
    bell: Arc<Bell>,
}

struct Watch {
    key: u64,
    ended: Arc<Ended>,
}

impl Wake for Watch {
    fn wake(self: Arc<Self>) {
        lock(&self.ended.keys).push(self.key);
        self.ended.bell.ring();
    }
}

impl<V> Watchlist<V> {
    pub(crate) fn new(bell: Arc<Bell>) -> Self {
        Self { waiting: FxHashMap::default(), ended: Arc::new(Ended { keys: Mutex::default(), bell }), last: 0 }
    }

    pub(crate) fn watch(&mut self, slot: &Slot, then: V) {
        self.last += 1;
        self.waiting.insert(self.last, SyncWrapper::new(then));
        slot.wake_at_end(Waker::from(Arc::new(Watch { key: self.last, ended: self.ended.clone() })));
    }

    #[inline]
    pub(crate) fn take_ended(&mut self) -> Vec<V> {
        if self.waiting.is_empty() {
            return Vec::new();
        }
        let keys = mem::take(&mut *lock(&self.ended.keys));
        keys.iter().filter_map(|key| self.waiting.remove(key)).map(SyncWrapper::into_inner).collect()
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.waiting.retain(|_, then| keep(then.get_mut()));
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }
}
