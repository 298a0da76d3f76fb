//! The timers with which the system platform wakes an async server or client.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use farcall_core::internal::link::WakeSignal;
use farcall_transport::system_platform;

const SOON: Duration = Duration::from_millis(20);
const LATER: Duration = Duration::from_millis(400);
/// A delay that does not end while a test runs.
const NEVER: Duration = Duration::from_secs(3_600);

/// Waits until the signal is set, and then resets it.
#[track_caller]
fn wait_for(signal: &WakeSignal) {
    system_platform().park(signal, Duration::from_secs(30));
    assert!(signal.is_notified(), "the timer did not fire");
    signal.reset();
}

#[test]
fn many_deadlines_for_one_signal_share_one_timer() {
    let signal = Arc::<WakeSignal>::default();
    for seconds in 0..1_000 {
        system_platform().notify_after(&signal, NEVER + Duration::from_secs(seconds));
        system_platform().notify_after(&signal, NEVER - Duration::from_secs(seconds));
    }
    // Each timer task holds one weak reference to its signal.
    assert_eq!(Arc::weak_count(&signal), 1);
}

#[test]
fn an_earlier_deadline_does_not_wait_for_a_later_one() {
    let signal = Arc::<WakeSignal>::default();
    system_platform().notify_after(&signal, NEVER);
    // The timer is asleep by the time that the earlier deadline comes in.
    std::thread::sleep(SOON);
    let start = Instant::now();
    system_platform().notify_after(&signal, SOON);
    wait_for(&signal);
    assert!(start.elapsed() >= SOON);
}

#[test]
fn a_later_deadline_still_fires_after_an_earlier_one() {
    for delays in [&[SOON, LATER][..], &[LATER, SOON], &[SOON, NEVER, LATER]] {
        let signal = Arc::<WakeSignal>::default();
        let start = Instant::now();
        for delay in delays {
            system_platform().notify_after(&signal, *delay);
        }
        wait_for(&signal);
        // On a stalled machine, one wake-up may have served both deadlines.
        if start.elapsed() < LATER {
            wait_for(&signal);
            assert!(start.elapsed() >= LATER);
        }
    }
}

#[test]
fn a_signal_gets_a_new_timer_after_its_last_deadline() {
    let signal = Arc::<WakeSignal>::default();
    for _ in 0..3 {
        system_platform().notify_after(&signal, SOON);
        wait_for(&signal);
    }
}
