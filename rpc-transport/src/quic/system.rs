//! The system's clock, randomness and sleep.

use std::{
    sync::{Arc, LazyLock, Weak},
    task::{Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant, SystemTime},
};

use farcall_core::{
    Error, ErrorKind, Result,
    internal::link::{Platform, ThreadBody, ThreadJoiner, WakeSignal},
};
use ring::rand::SystemRandom;

use super::{driver::Driver, timers};

/// Returns the platform that uses the real clock, the system's randomness, and real sleep.
pub fn system_platform() -> Arc<dyn Platform> {
    Arc::new(System(Weak::new()))
}

pub(super) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// The real platform. While a thread waits, it drives the I/O of this driver, if there is one. The reference is weak,
/// because a local client may outlive its server, and must not keep the server's port open.
pub(super) struct System(pub(super) Weak<Driver>);

impl Platform for System {
    fn now(&self) -> Duration {
        now()
    }

    fn unix_time(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn random(&self) -> u64 {
        u64::from_le_bytes(ring::rand::generate(&SystemRandom::new()).expect("the system has no randomness").expose())
    }

    fn thread_token(&self) -> u64 {
        crate::thread::token()
    }

    fn is_panicking(&self) -> bool {
        thread::panicking()
    }

    fn park(&self, wake_signal: &WakeSignal, timeout: Duration) {
        if self.0.upgrade().is_some_and(|driver| driver.drive_until(wake_signal, timeout)) {
            return;
        }
        thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
        let start = Instant::now();
        while !WAKER.with(|waker| wake_signal.poll_notified(waker)) {
            let Some(left) = timeout.checked_sub(start.elapsed()) else { return };
            thread::park_timeout(left);
        }
    }

    fn notify_after(&self, wake_signal: &Arc<WakeSignal>, delay: Duration) {
        // If no thread can be started for the timer, the caller is woken at once. Waking too early is safe, but never
        // waking is not.
        let Ok(driver) = Driver::shared() else { return wake_signal.notify() };
        timers::notify_after(&driver.handle, wake_signal, delay);
    }

    fn spawn_thread(&self, body: ThreadBody) -> Result<ThreadJoiner> {
        // The game's futures may need its tokio runtime. The thread enters that only while game code runs, because a
        // thread that is inside a runtime cannot drive the I/O.
        let runtime = tokio::runtime::Handle::try_current().ok();
        let in_runtime = move |run: &mut dyn FnMut()| {
            let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);
            run();
        };
        let started = thread::Builder::new().name("farcall-poll".into()).spawn(move || body(&in_runtime));
        let thread = started.map_err(|error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}")))?;
        Ok(Box::new(move || {
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }))
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
