//! A background thread that shares one value with its handle, and stops when the handle is dropped.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use farcall_core::Result;

/// The longest that dropping a [`Worker`] waits for its thread to clean up.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Worker<T>(Arc<Shared<T>>);

#[derive(Debug)]
pub(super) struct Shared<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

#[derive(Debug)]
struct State<T> {
    value: T,
    is_stopped: bool,
    must_clean_up: bool,
}

impl<T: Send + 'static> Worker<T> {
    pub(super) fn spawn(name: &str, value: T, run: impl FnOnce(&Shared<T>) + Send + 'static) -> Result<Self> {
        let state = Mutex::new(State { value, is_stopped: false, must_clean_up: false });
        let shared = Arc::new(Shared { state, changed: Condvar::new() });
        let worker = Self(shared.clone());
        thread::Builder::new().name(name.into()).spawn(move || {
            run(&shared);
            shared.lock().must_clean_up = false;
            shared.changed.notify_all();
        })?;
        Ok(worker)
    }

    pub(super) fn with<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        self.0.with(visit)
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.is_stopped = true;
        self.0.changed.notify_all();
        drop(self.0.changed.wait_timeout_while(state, CLEAN_UP_TIME, |state| state.must_clean_up));
    }
}

impl<T> Shared<T> {
    pub(super) fn with<R>(&self, visit: impl FnOnce(&mut T) -> R) -> R {
        visit(&mut self.lock().value)
    }

    /// Makes dropping the [`Worker`] wait for the thread to end. Returns false if the worker has already been dropped,
    /// in which case the thread must not start anything that needs cleaning up.
    pub(super) fn require_clean_up(&self) -> bool {
        let mut state = self.lock();
        state.must_clean_up = true;
        !state.is_stopped
    }

    /// Sleeps for `time`, and returns true. Returns false as soon as the [`Worker`] is dropped.
    pub(super) fn sleep(&self, time: Duration) -> bool {
        let woken = self.changed.wait_timeout_while(self.lock(), time, |state| !state.is_stopped);
        !woken.unwrap_or_else(PoisonError::into_inner).0.is_stopped
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
