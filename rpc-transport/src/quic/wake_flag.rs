//! Tells a task which of its event sources woke it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Wake, Waker},
};

/// A waker that sets a flag before it wakes its task. With one flag for each event source, the task polls only the
/// sources that have something. This matters because an empty poll of quinn costs about as much as reading a packet.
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
    /// Creates a flag that is already set, so that the source is polled once and can register the waker.
    pub(super) fn new(task: &Waker) -> Self {
        let inner = Arc::new(Inner { is_set: AtomicBool::new(true), task: task.clone() });
        Self { waker: inner.clone().into(), inner }
    }

    /// Clears the flag, and returns whether it was set.
    pub(super) fn take(&self) -> bool {
        self.inner.is_set.swap(false, Ordering::Acquire)
    }

    /// Returns the context to poll the source with, so that the source's wake-up sets this flag.
    pub(super) fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }
}
