//! Time, randomness and sleep. The core never takes them from the system itself, so tests can simulate them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Wake, Waker},
    time::Duration,
};

use atomic_waker::AtomicWaker;

use crate::types::{Error, ErrorKind, Result};

/// Runs a closure inside the async runtime that the game was using when it started a thread, if there was one.
pub(crate) type InRuntime = dyn Fn(&mut dyn FnMut());
/// What a new thread runs.
pub type ThreadBody = Box<dyn FnOnce(&InRuntime) + Send>;
/// Waits for a thread to end. On that thread itself, it returns at once.
pub type ThreadJoiner = Box<dyn FnOnce() + Send + Sync>;

/// The clock and the threads that a server or a client runs on.
pub trait Platform: Send + Sync {
    /// The monotonic time since some fixed start.
    fn now(&self) -> Duration;
    /// The calendar time, since the Unix epoch.
    fn unix_time(&self) -> Duration;
    /// Random bits that no peer can guess.
    fn random(&self) -> u64;
    /// A number that differs between any two threads.
    fn thread_token(&self) -> u64;
    /// Whether this thread is unwinding from a panic.
    fn is_panicking(&self) -> bool {
        false
    }
    /// Whether a thread may call [`park`](Self::park). That of a web page may not.
    fn can_block(&self) -> bool {
        true
    }
    /// Blocks until the signal has been notified or the time has passed. It does not reset the signal.
    fn park(&self, wake: &WakeSignal, timeout: Duration);
    /// Notifies the signal once `delay` has passed.
    fn notify_after(&self, wake: &Arc<WakeSignal>, delay: Duration);
    /// Starts a thread. Only a platform whose clock runs by itself can.
    fn spawn_thread(&self, _body: ThreadBody) -> Result<ThreadJoiner> {
        let message = "a simulated network or a replay cannot be polled in the background; use `new_handle`, and poll";
        Err(Error::new(ErrorKind::Invalid, message))
    }
}

/// What a server or a client shares with all of its links.
#[derive(Clone)]
pub struct LinkContext {
    /// The clock that the links' arrival times come from.
    pub platform: Arc<dyn Platform>,
    /// The signal that each link notifies when something has arrived.
    pub wake: Arc<WakeSignal>,
}

impl LinkContext {
    /// A context with a new wake signal.
    pub fn new(platform: Arc<dyn Platform>) -> Self {
        Self { platform, wake: Arc::default() }
    }
}

/// A flag that says "there is work", and wakes the thread or task that waits for it.
#[derive(Debug, Default)]
pub struct WakeSignal {
    is_notified: AtomicBool,
    waker: AtomicWaker,
}

impl Wake for WakeSignal {
    fn wake(self: Arc<Self>) {
        self.notify();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.notify();
    }
}

impl WakeSignal {
    /// Sets the flag and wakes the waiter.
    pub fn notify(&self) {
        if !self.is_notified.swap(true, Ordering::SeqCst) {
            self.waker.wake();
        }
    }

    /// Whether the flag is set.
    pub fn is_notified(&self) -> bool {
        self.is_notified.load(Ordering::SeqCst)
    }

    /// Whether the flag is set. If it is not, the next `notify` wakes `waker`.
    pub fn poll_notified(&self, waker: &Waker) -> bool {
        self.waker.register(waker);
        self.is_notified()
    }

    /// Clears the flag. Call it before looking for work, so that no notification is missed.
    pub fn reset(&self) {
        self.is_notified.store(false, Ordering::SeqCst);
    }
}
