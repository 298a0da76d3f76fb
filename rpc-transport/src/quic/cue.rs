//! Tells a task which of the things that it waits for has woken it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Wake, Waker},
};

/// Asking QUIC for news that it does not have costs about as much as taking a packet.
pub(super) struct Cue {
    signal: Arc<Signal>,
    waker: Waker,
}

struct Signal {
    is_raised: AtomicBool,
    task: Waker,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_raised.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

impl Cue {
    /// It starts raised.
    pub(super) fn new(task: &Waker) -> Self {
        let signal = Arc::new(Signal { is_raised: AtomicBool::new(true), task: task.clone() });
        Self { waker: signal.clone().into(), signal }
    }

    /// Whether it has been woken since the last time.
    pub(super) fn take(&self) -> bool {
        self.signal.is_raised.swap(false, Ordering::Acquire)
    }

    /// What to poll with, so that a wake-up raises it.
    pub(super) fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }
}
