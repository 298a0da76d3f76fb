//! Who drives the I/O.
//!
//! A background thread does, so that connections live while the game stalls. But a game thread that is idle
//! in `wait` takes over, because handing each packet from thread to thread costs more than the packet does.

use std::{
    future::poll_fn,
    io,
    sync::{
        Arc, Condvar, LazyLock, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    task::{Poll, Waker},
    thread::{self, JoinHandle},
    time::Duration,
};

use farcall_core::link::{Bell, lock};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::yield_now,
    time::timeout,
};

use super::system::now;

/// How long after a game thread has driven the background thread leaves the I/O to it.
const LEASE: Duration = Duration::from_millis(2);
/// A flush to more connections than this is sent in the background, while the game goes on.
const MAX_INLINE_TASKS: usize = 8;
/// With more connections than that, the background thread rests this long whenever it runs out of work, and
/// then takes many packets at one waking. A flush or a `wait` ends the rest.
const BATCH_PAUSE: Duration = Duration::from_millis(2);
/// After a wait shorter than this, the next one looks for packets this long before it sleeps. In a quick
/// exchange, falling asleep and waking take longer than the answer does.
const SPIN: Duration = Duration::from_micros(100);

/// A runtime and its background thread. Dropping it ends every task, and so closes their sockets.
pub(super) struct Driver {
    pub(super) handle: Handle,
    state: Arc<DriverState>,
    should_spin: AtomicBool,
    running: Option<(Arc<Runtime>, JoinHandle<()>)>,
}

#[derive(Default)]
struct DriverState {
    ownership: Mutex<Ownership>,
    changed: Condvar,
    pause_ended: Condvar,
    has_many_connections: AtomicBool,
}

#[derive(Default)]
struct Ownership {
    /// The game threads that are driving.
    drivers: usize,
    leased_until: Duration,
    /// Makes the background thread let go of the runtime.
    background: Option<Waker>,
    /// The background thread sleeps with no time-out, and must be told when the drivers have gone.
    waits_without_timeout: bool,
    is_stopped: bool,
}

impl DriverState {
    fn run_in_background(&self, runtime: &Runtime) {
        let mut state = lock(&self.ownership);
        while !state.is_stopped {
            let lease = state.leased_until.saturating_sub(now());
            // A driver that has only just begun will likely be done soon, and telling this thread so would slow it.
            state.waits_without_timeout = state.drivers > 0 && lease.is_zero();
            state = if state.waits_without_timeout {
                self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else if !lease.is_zero() {
                self.changed.wait_timeout(state, lease).unwrap_or_else(PoisonError::into_inner).0
            } else {
                drop(state);
                runtime.block_on(poll_fn(|cx| {
                    let mut state = lock(&self.ownership);
                    state.background = Some(cx.waker().clone());
                    if state.is_stopped || state.drivers > 0 { Poll::Ready(()) } else { Poll::Pending }
                }));
                lock(&self.ownership)
            };
        }
    }

    fn pause(&self) {
        let state = lock(&self.ownership);
        if state.drivers == 0 && !state.is_stopped {
            drop(self.pause_ended.wait_timeout(state, BATCH_PAUSE));
        }
    }

    fn change(&self, change: impl FnOnce(&mut Ownership)) {
        let mut state = lock(&self.ownership);
        change(&mut state);
        if (state.is_stopped || state.drivers > 0)
            && let Some(background) = state.background.take()
        {
            background.wake();
            self.pause_ended.notify_one();
        }
        let is_free = state.drivers == 0 && (state.waits_without_timeout || state.leased_until.is_zero());
        if state.is_stopped || is_free {
            state.waits_without_timeout = false;
            self.changed.notify_one();
        }
    }
}

static HAS_SPARE_CORE: LazyLock<bool> =
    LazyLock::new(|| thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

/// Inside another runtime, blocking on ours would panic.
fn may_drive() -> bool {
    Handle::try_current().is_err_and(|error| error.is_missing_context())
}

impl Driver {
    pub(super) fn start(name: &str) -> io::Result<Arc<Self>> {
        let (state, (report, started)) = (Arc::<DriverState>::default(), mpsc::channel());
        let shared = state.clone();
        // The runtime is born and dies on its thread, since the caller may be inside another, where a drop panics.
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let (state, background) = (shared.clone(), thread::current().id());
            let pause = move || {
                if state.has_many_connections.load(Relaxed) && thread::current().id() == background {
                    state.pause();
                }
            };
            match Builder::new_current_thread().enable_all().on_thread_park(pause).build().map(Arc::new) {
                Ok(runtime) => {
                    let _ = report.send(Ok(runtime.clone()));
                    shared.run_in_background(&runtime);
                }
                Err(error) => drop(report.send(Err(error))),
            }
        })?;
        let runtime = started.recv().map_err(io::Error::other)??;
        Ok(Arc::new(Self {
            handle: runtime.handle().clone(),
            state,
            should_spin: false.into(),
            running: Some((runtime, thread)),
        }))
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

    fn drive(&self, until: impl Future<Output = ()>) {
        if let Some((runtime, _)) = &self.running {
            self.state.change(|state| state.drivers += 1);
            runtime.block_on(until);
            self.state.change(|state| (state.drivers, state.leased_until) = (state.drivers - 1, now() + LEASE));
        }
    }

    /// Drives the I/O until the bell has rung or the time has passed. False if this thread cannot.
    pub(super) fn drive_until(&self, wake_signal: &Bell, max_wait: Duration) -> bool {
        let may_drive = may_drive();
        if may_drive && !wake_signal.has_rung() {
            let notified =
                poll_fn(|cx| if wake_signal.has_rung_or_wake(cx.waker()) { Poll::Ready(()) } else { Poll::Pending });
            let start = now();
            self.drive(async {
                while self.should_spin.load(Relaxed) && !wake_signal.has_rung() && now() < start + SPIN.min(max_wait) {
                    yield_now().await;
                }
                if !wake_signal.has_rung() {
                    drop(timeout(max_wait, notified).await);
                }
            });
            self.should_spin.store(*HAS_SPARE_CORE && now() < start + SPIN, Relaxed);
        }
        may_drive
    }

    /// Has these tasks run soon: on this thread if it has just been driving and they are few.
    pub(super) fn wake(&self, tasks: &mut Vec<Waker>) {
        if tasks.is_empty() {
            return;
        }
        let had_many_connections = self.state.has_many_connections.swap(tasks.len() > MAX_INLINE_TASKS, Relaxed);
        let is_leased = lock(&self.state.ownership).leased_until > now();
        if is_leased && tasks.len() <= MAX_INLINE_TASKS && may_drive() {
            return self.drive(async {
                tasks.drain(..).for_each(Waker::wake);
                yield_now().await;
            });
        }
        if tasks.len() == 1 {
            tasks.drain(..).for_each(Waker::wake);
        } else {
            // One system call, where waking each from outside would make one apiece.
            let tasks = std::mem::replace(tasks, Vec::with_capacity(tasks.len()));
            self.handle.spawn(async move { tasks.into_iter().for_each(Waker::wake) });
        }
        if had_many_connections {
            self.state.pause_ended.notify_one();
        }
        if is_leased {
            self.state.change(|state| state.leased_until = Duration::ZERO);
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some((runtime, thread)) = self.running.take() {
            drop(runtime);
            self.state.change(|state| state.is_stopped = true);
            let _ = thread.join();
        }
    }
}
