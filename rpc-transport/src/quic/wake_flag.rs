//! Tells a task which of the things that it waits for has woken it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Wake, Waker},
};

/// Asking QUIC for news that it does not have costs about as much as taking a packet.
pub(super) struct WakeFlag {
    inner: Arc<Inner>,
    waker: Waker,
}

struct Inner {
    is_set: AtomicBool,
    task: Waker,
}

impl Wake for Inner {
    fn wake(self: Arc<Self>) {
        self.is_set.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

impl WakeFlag {
    /// It starts raised.
    pub(super) fn new(task: &Waker) -> Self {
        let inner = Arc::new(Inner { is_set: AtomicBool::new(true), task: task.clone() });
        Self { waker: inner.clone().into(), inner }
    }

    /// Whether it has been woken since the last time.
    pub(super) fn take(&self) -> bool {
        self.inner.is_set.swap(false, Ordering::Acquire)
    }

    /// What to poll with, so that a wake-up raises it.
    pub(super) fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }
}
