//! Tells the polling thread which of its many waiting things have been woken, from any thread.

use std::{
    hash::Hash,
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    task::{Wake, Waker},
};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::types::lock;

/// The keys that have been woken since they were last taken, each once, in order.
pub(crate) struct WakeList<K> {
    keys: Mutex<IndexSet<K, FxBuildHasher>>,
    /// Lets a poll that has nothing to do skip the lock.
    has_keys: AtomicBool,
    /// Ends the `wait` of the thread that takes the keys.
    poller: Waker,
}

impl<K: Copy + Eq + Hash + Send + Sync + 'static> WakeList<K> {
    pub(crate) fn new(poller: Waker) -> Arc<Self> {
        Arc::new(Self { keys: Mutex::default(), has_keys: AtomicBool::new(false), poller })
    }

    pub(crate) fn push(&self, key: K) {
        lock(&self.keys).insert(key);
        self.has_keys.store(true, Ordering::SeqCst);
        self.poller.wake_by_ref();
    }

    /// Returns a waker that pushes `key`.
    pub(crate) fn waker(self: &Arc<Self>, key: K) -> Waker {
        Arc::new(KeyWaker { list: self.clone(), key }).into()
    }

    #[inline]
    pub(crate) fn has_keys(&self) -> bool {
        self.has_keys.load(Ordering::SeqCst)
    }

    pub(crate) fn take(&self) -> IndexSet<K, FxBuildHasher> {
        self.has_keys.store(false, Ordering::SeqCst);
        mem::take(&mut *lock(&self.keys))
    }
}

struct KeyWaker<K> {
    list: Arc<WakeList<K>>,
    key: K,
}

impl<K: Copy + Eq + Hash + Send + Sync + 'static> Wake for KeyWaker<K> {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.list.push(self.key);
    }
}
