//! Sets wake signals at their deadlines, with one timer task for each signal.
//!
//! An async game asks for a wake-up each time it awaits `ready()`. If each request had its own task, a busy server
//! would collect thousands of them before a distant deadline came.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use farcall_core::internal::link::{WakeSignal, lock};
use tokio::{runtime::Handle, sync::Notify, time::timeout};

use super::system::now;

/// The running timers, by the memory address of their signal. A timer's task holds a weak reference to the signal,
/// so no other signal can get that address while the entry exists.
static TIMERS: Mutex<BTreeMap<usize, Timer>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Timer {
    deadlines: BTreeSet<Duration>,
    /// Wakes the task when a new deadline is earlier than the one that it sleeps for.
    rescheduled: Arc<Notify>,
}

impl Timer {
    /// Adds a deadline. Of the older deadlines, only the earliest and the latest are kept, which bounds the memory.
    /// The others are out of date, because each request names the caller's next deadline.
    fn add(&mut self, deadline: Duration) {
        let earliest = self.deadlines.first().copied();
        let latest = self.deadlines.last().copied();
        self.deadlines.retain(|&old| Some(old) == earliest || Some(old) == latest);
        self.deadlines.insert(deadline);
        if earliest.is_some_and(|earliest| deadline < earliest) {
            self.rescheduled.notify_one();
        }
    }
}

/// Sets `signal` once `delay` has passed. The runtime must live as long as the process does.
pub(super) fn notify_after(runtime: &Handle, signal: &Arc<WakeSignal>, delay: Duration) {
    let mut timers = lock(&TIMERS);
    let timer = timers.entry(Arc::as_ptr(signal).addr()).or_insert_with(|| {
        let timer = Timer::default();
        runtime.spawn(run(Arc::downgrade(signal), timer.rescheduled.clone()));
        timer
    });
    timer.add(now().saturating_add(delay));
}

/// Runs one signal's timer until it has no deadline left.
async fn run(signal: Weak<WakeSignal>, rescheduled: Arc<Notify>) {
    loop {
        let (is_due, next) = remove_due(signal.as_ptr().addr());
        if is_due && let Some(signal) = signal.upgrade() {
            signal.notify();
        }
        let Some(next) = next else { return };
        let _ = timeout(next.saturating_sub(now()), rescheduled.notified()).await;
    }
}

/// Removes a timer's deadlines that have passed, and the timer itself if none is left. Returns whether a deadline
/// had passed, and the next deadline.
fn remove_due(key: usize) -> (bool, Option<Duration>) {
    let mut timers = lock(&TIMERS);
    let Some(timer) = timers.get_mut(&key) else { return (false, None) };
    let now = now();
    let is_due = timer.deadlines.first().is_some_and(|&first| first <= now);
    timer.deadlines.retain(|&deadline| deadline > now);
    let next = timer.deadlines.first().copied();
    if next.is_none() {
        timers.remove(&key);
    }
    (is_due, next)
}
