//! Who drives the I/O, and the system's clock.

use std::{
    io,
    sync::{Arc, LazyLock, Mutex, mpsc},
    task::{Wake, Waker},
    thread::{self, JoinHandle, Thread},
    time::{Duration, Instant, SystemTime},
};

use farcall_core::link::{Bell, Platform, lock};
use ring::rand::SystemRandom;
use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot,
};

/// A runtime on a thread of its own, which keeps connections alive while the game stalls.
/// Dropping it ends every task, and so closes their sockets.
pub(super) struct Driver {
    pub(super) runtime: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Driver {
    pub(super) fn start(name: &str) -> io::Result<Arc<Self>> {
        let (stop, stopped) = oneshot::channel();
        let (report, started) = mpsc::channel();
        // The runtime lives and dies on its thread, since the caller may be inside another, where a drop panics.
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = report.send(Ok(runtime.handle().clone()));
                    let _ = runtime.block_on(stopped);
                }
                Err(error) => drop(report.send(Err(error))),
            }
        })?;
        let runtime = started.recv().map_err(io::Error::other)??;
        Ok(Arc::new(Self { runtime, running: Some((stop, thread)) }))
    }

    /// The one that all clients of the process share.
    pub(super) fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Option<Arc<Driver>>> = Mutex::new(None);
        let mut shared = lock(&SHARED);
        match &*shared {
            Some(driver) => Ok(driver.clone()),
            None => Ok(shared.insert(Self::start("farcall-clients")?).clone()),
        }
    }

    /// Wakes many tasks with one system call, where waking each from outside would make one apiece.
    pub(super) fn wake(&self, tasks: Vec<Waker>) {
        let many = tasks.len() > 1;
        let wake_all = move || tasks.into_iter().for_each(Waker::wake);
        if many {
            self.runtime.spawn(async move { wake_all() });
        } else {
            wake_all();
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// The real clock, the system's randomness, and real sleep.
pub fn system_platform() -> Arc<dyn Platform> {
    Arc::new(System)
}

pub(super) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

struct System;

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

    fn park(&self, bell: &Bell, timeout: Duration) {
        thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
        let start = Instant::now();
        while !WAKER.with(|waker| bell.has_rung_or_wake(waker)) {
            let Some(left) = timeout.checked_sub(start.elapsed()) else { return };
            thread::park_timeout(left);
        }
    }

    fn ring_after(&self, bell: &Arc<Bell>, delay: Duration) {
        // With no thread for a timer, ringing early is safe and never ringing is not.
        let Ok(driver) = Driver::shared() else { return bell.ring() };
        let bell = Arc::downgrade(bell);
        driver.runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            bell.upgrade().inspect(|bell| bell.ring());
        });
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
