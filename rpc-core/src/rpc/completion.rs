//! Waits for replies to end, which may happen on any thread.

use std::{
    mem,
    sync::{Arc, Mutex},
    task::{Wake, Waker},
};

use rustc_hash::FxHashMap;
use sync_wrapper::SyncWrapper;

use crate::{invoke::ReplyCell, link::WakeSignal, types::lock};

/// Holds one value for each reply that it watches, and hands the value back once that reply has ended.
pub(crate) struct CompletionQueue<V> {
    waiting: FxHashMap<u64, SyncWrapper<V>>,
    ended: Arc<Ended>,
    last: u64,
}

/// The keys of the replies that have ended since the last poll. The wakers share it with the queue.
struct Ended {
    keys: Mutex<Vec<u64>>,
    wake: Arc<WakeSignal>,
}

struct CompletionWaker {
    key: u64,
    ended: Arc<Ended>,
}

impl Wake for CompletionWaker {
    fn wake(self: Arc<Self>) {
        lock(&self.ended.keys).push(self.key);
        self.ended.wake.notify();
    }
}

impl<V> CompletionQueue<V> {
    pub(crate) fn new(wake: Arc<WakeSignal>) -> Self {
        Self { waiting: FxHashMap::default(), ended: Arc::new(Ended { keys: Mutex::default(), wake }), last: 0 }
    }

    /// Returns the key that the next watched value will get.
    pub(crate) fn next_key(&self) -> u64 {
        self.last + 1
    }

    pub(crate) fn watch(&mut self, cell: &ReplyCell, value: V) {
        self.last += 1;
        self.waiting.insert(self.last, SyncWrapper::new(value));
        cell.wake_at_end(Waker::from(Arc::new(CompletionWaker { key: self.last, ended: self.ended.clone() })));
    }

    /// Removes and returns the values whose replies have ended, in the order in which they ended.
    #[inline]
    pub(crate) fn poll_ended(&mut self) -> Vec<V> {
        if self.waiting.is_empty() {
            return Vec::new();
        }
        let keys = mem::take(&mut *lock(&self.ended.keys));
        keys.iter().filter_map(|key| self.waiting.remove(key)).map(SyncWrapper::into_inner).collect()
    }

    pub(crate) fn remove(&mut self, key: u64) {
        self.waiting.remove(&key);
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }
}
