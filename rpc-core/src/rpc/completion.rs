//! Waits for replies to end, which may happen on any thread.

use std::{sync::Arc, task::Waker};

use rustc_hash::FxHashMap;
use sync_wrapper::SyncWrapper;

use crate::invoke::{ReplyCell, WakeList};

/// Holds one value for each reply that it watches, and hands the value back once that reply has ended.
pub(crate) struct CompletionQueue<V> {
    waiting: FxHashMap<u64, SyncWrapper<V>>,
    ended: Arc<WakeList<u64>>,
    last: u64,
}

impl<V> CompletionQueue<V> {
    pub(crate) fn new(poller: Waker) -> Self {
        Self { waiting: FxHashMap::default(), ended: WakeList::new(poller), last: 0 }
    }

    /// Returns the key that the next watched value will get.
    pub(crate) fn next_key(&self) -> u64 {
        self.last + 1
    }

    pub(crate) fn watch(&mut self, cell: &ReplyCell, value: V) {
        self.last += 1;
        self.waiting.insert(self.last, SyncWrapper::new(value));
        cell.wake_at_end(self.ended.waker(self.last));
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.ended.has_keys()
    }

    /// Removes and returns the values whose replies have ended, in the order in which they ended.
    #[inline]
    pub(crate) fn poll_ended(&mut self) -> Vec<V> {
        if !self.has_ended() {
            return Vec::new();
        }
        self.ended.take().into_iter().filter_map(|key| self.remove(key)).collect()
    }

    pub(crate) fn remove(&mut self, key: u64) -> Option<V> {
        self.waiting.remove(&key).map(SyncWrapper::into_inner)
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }
}
