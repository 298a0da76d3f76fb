//! Decides which thread runs the tokio runtime, and so drives the I/O.
//!
//! Normally a background thread drives, so that connections stay alive while the game stalls. A game thread that is
//! idle in `wait` takes over, because passing a packet between threads costs more than processing the packet.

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

use farcall_core::internal::link::{WakeSignal, lock};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::yield_now,
    time::timeout,
};

use super::system::now;

/// After a game thread has driven the I/O, the background thread stays away for this long. The game thread will
/// probably be back soon.
const LEASE: Duration = Duration::from_millis(2);
/// The most connections that a flush serves on the game's thread. A larger flush is sent in the background, while the
/// game continues.
const MAX_INLINE_TASKS: usize = 8;
/// After a flush to more than [`MAX_INLINE_TASKS`] connections, the background thread pauses for this long whenever it
/// runs out of work. It then handles many packets in one wake-up. A flush or a `wait` ends the pause.
const BATCH_PAUSE: Duration = Duration::from_millis(2);
/// If a wait took less than this, the next wait polls for packets for this long before it sleeps. In a quick exchange,
/// going to sleep and waking up take longer than the reply takes to arrive.
const SPIN: Duration = Duration::from_micros(100);

/// A runtime and its background thread. Dropping the driver ends every task, which closes their sockets.
pub(super) struct Driver {
    pub(super) handle: Handle,
    state: Arc<DriverState>,
    should_spin: AtomicBool,
    running: Option<(Arc<Runtime>, JoinHandle<()>)>,
}

/// The state through which the game threads and the background thread take turns at the runtime.
#[derive(Default)]
struct DriverState {
    ownership: Mutex<Ownership>,
    changed: Condvar,
    pause_ended: Condvar,
    has_many_connections: AtomicBool,
}

/// Records which threads may run the runtime at present.
#[derive(Default)]
struct Ownership {
    /// The number of game threads that are driving the I/O.
    drivers: usize,
    /// The time until which the background thread leaves the I/O to the game threads.
    leased_until: Duration,
    /// Waking this makes the background thread release the runtime.
    background: Option<Waker>,
    /// The background thread is waiting with no time-out, so it must be notified when the last game thread stops
    /// driving.
    waits_without_timeout: bool,
    is_stopped: bool,
}

impl DriverState {
    fn run_in_background(&self, runtime: &Runtime) {
        let mut state = lock(&self.ownership);
        while !state.is_stopped {
            let lease = state.leased_until.saturating_sub(now());
            // While the lease runs, this thread waits with a time-out. A game thread that has just started to drive
            // will probably stop soon, and having to notify this thread would slow it down.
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

/// Returns whether this thread may drive. Inside another tokio runtime it may not, because `block_on` would panic.
fn may_drive() -> bool {
    Handle::try_current().is_err_and(|error| error.is_missing_context())
}

fn wake_all(tasks: &mut Vec<Waker>) {
    for task in tasks.drain(..) {
        task.wake();
    }
}

impl Driver {
    pub(super) fn start(name: &str) -> io::Result<Arc<Self>> {
        let state = Arc::<DriverState>::default();
        let (report, started) = mpsc::channel();
        let shared = state.clone();
        // The runtime is created and dropped on the background thread. The caller may be inside another runtime, and
        // dropping a runtime there panics.
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let state = shared.clone();
            let background = thread::current().id();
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

    /// Returns the driver that all clients of the process share, and starts it on first use.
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
            self.state.change(|state| {
                state.drivers -= 1;
                state.leased_until = now() + LEASE;
            });
        }
    }

    /// Drives the I/O until the wake signal is set or `max_wait` has passed. Returns false at once if this thread may
    /// not drive.
    pub(super) fn drive_until(&self, wake_signal: &WakeSignal, max_wait: Duration) -> bool {
        let may_drive = may_drive();
        if may_drive && !wake_signal.is_notified() {
            let notified =
                poll_fn(|cx| if wake_signal.poll_notified(cx.waker()) { Poll::Ready(()) } else { Poll::Pending });
            let start = now();
            self.drive(async {
                while self.should_spin.load(Relaxed) && !wake_signal.is_notified() && now() < start + SPIN.min(max_wait)
                {
                    // The thread that will end this wait may need this very core.
                    thread::yield_now();
                    yield_now().await;
                }
                if !wake_signal.is_notified() {
                    drop(timeout(max_wait, notified).await);
                }
            });
            self.should_spin.store(*HAS_SPARE_CORE && now() < start + SPIN, Relaxed);
        }
        may_drive
    }

    /// Wakes the tasks, and empties `tasks`. They run on this thread if they are few and a game thread has just been
    /// driving. Otherwise they run in the background.
    pub(super) fn wake(&self, tasks: &mut Vec<Waker>) {
        if tasks.is_empty() {
            return;
        }
        let had_many_connections = self.state.has_many_connections.swap(tasks.len() > MAX_INLINE_TASKS, Relaxed);
        let is_leased = lock(&self.state.ownership).leased_until > now();
        if is_leased && tasks.len() <= MAX_INLINE_TASKS && may_drive() {
            return self.drive(async {
                wake_all(tasks);
                yield_now().await;
            });
        }
        if tasks.len() == 1 {
            wake_all(tasks);
        } else {
            // One task wakes all the others, which costs one system call. Waking them from outside the runtime would
            // cost one call for each.
            let mut tasks = std::mem::replace(tasks, Vec::with_capacity(tasks.len()));
            self.handle.spawn(async move { wake_all(&mut tasks) });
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
