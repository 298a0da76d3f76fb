//! A page's clock, randomness and timers.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use farcall_core::{
    Error, ErrorKind, Result,
    internal::link::{Platform, ThreadBody, ThreadJoiner, WakeSignal, lock, run_constructors},
};
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen_futures::spawn_local;

use super::js;

/// Other crates may rely on constructors too, and may be used before farcall is.
#[wasm_bindgen(start, private)]
fn farcall_start() {
    run_constructors();
}

/// Returns the platform of a page.
pub fn system_platform() -> Arc<dyn Platform> {
    Arc::new(Page::default())
}

pub(super) fn now() -> Duration {
    Duration::from_secs_f64(js::milliseconds() / 1e3)
}

pub(super) fn unix_time() -> Duration {
    Duration::from_millis(js_sys::Date::now() as u64)
}

/// The signal that a timer notifies, and when.
type Timer = (Arc<WakeSignal>, Duration);

#[derive(Default)]
struct Page {
    /// The timers that have not fired yet. A loop that awaits `ready` asks for the same deadline again and again.
    timers: Arc<Mutex<Vec<Timer>>>,
}

impl Platform for Page {
    fn now(&self) -> Duration {
        now()
    }

    fn unix_time(&self) -> Duration {
        unix_time()
    }

    fn random(&self) -> u64 {
        let mut bytes = [0; 8];
        js::fill_random(&mut bytes);
        u64::from_le_bytes(bytes)
    }

    fn thread_token(&self) -> u64 {
        crate::thread::token()
    }

    fn can_block(&self) -> bool {
        false
    }

    fn park(&self, _: &WakeSignal, _: Duration) {
        // Returning would make the caller's loop freeze the tab, and a panic would not show its message.
        wasm_bindgen::throw_str("a page cannot block in `wait`; poll once in each frame, or await `ready()`");
    }

    fn notify_after(&self, wake: &Arc<WakeSignal>, delay: Duration) {
        let due = now().saturating_add(delay);
        let mut timers = lock(&self.timers);
        if timers.iter().any(|(other, earlier)| Arc::ptr_eq(other, wake) && *earlier <= due) {
            return;
        }
        timers.push((wake.clone(), due));
        let (timers, wake) = (self.timers.clone(), wake.clone());
        spawn_local(async move {
            js::sleep(delay).await;
            lock(&timers).retain(|(other, time)| !Arc::ptr_eq(other, &wake) || *time != due);
            wake.notify();
        });
    }

    fn spawn_thread(&self, _: ThreadBody) -> Result<ThreadJoiner> {
        Err(Error::new(ErrorKind::Invalid, "a page has no background thread; use `new_handle`, and poll in each frame"))
    }
}
