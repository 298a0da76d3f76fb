//! Clocks that processes share, CPU time, and a steady tick.

use std::{thread, time::Duration};

use rustix::time::{ClockId, clock_gettime};

pub const SIXTY_HZ: Duration = Duration::from_nanos(16_666_667);

fn read(clock: ClockId) -> Duration {
    let time = clock_gettime(clock);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Returns the time on a clock that all processes of this machine share.
pub fn now() -> Duration {
    read(ClockId::Monotonic)
}

/// The CPU time of this thread, and of the whole process.
pub fn cpu() -> [Duration; 2] {
    [ClockId::ThreadCPUTime, ClockId::ProcessCPUTime].map(read)
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn sleep_until(time: Duration) {
    thread::sleep(time.saturating_sub(now()));
}

/// Wakes once a period. After an overrun it goes on at once, and does not catch up.
pub struct Ticker {
    period: Duration,
    last: Duration,
}

impl Ticker {
    pub fn new(period: Duration) -> Self {
        Self { period, last: now() }
    }

    pub fn sleep(&mut self) {
        self.last = (self.last + self.period).max(now());
        sleep_until(self.last);
    }
}
