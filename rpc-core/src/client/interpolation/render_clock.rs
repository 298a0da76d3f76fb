//! The render time: one clock for the whole world, far enough behind the server's that the next update has arrived.

use std::mem;

/// How much faster or slower than real time the render time may run while its delay adapts.
const MAX_DRIFT: f64 = 0.1;
const MAX_DELAY: f64 = 2.0;
/// A render time that is this much too late jumps forward, because drifting would take too long.
const MAX_LAG: f64 = 1.0;
/// The delay includes a second update interval, up to this long, so that the next update can replace one that is lost.
const MAX_LOSS_RESERVE: f64 = 0.25;
/// The update interval that is assumed until one has been measured.
const FIRST_INTERVAL: f64 = 0.1;
/// A [`RecentMax`] remembers a value for at least this long, and for about twice as long at most.
const PEAK_WINDOW: f64 = 2.0;

/// The largest of the recent values. It forgets only when new values come, so it stays the same in a world at rest.
#[derive(Default)]
struct RecentMax {
    current: f64,
    previous: f64,
    window_ends: f64,
}

impl RecentMax {
    fn add(&mut self, value: f64, now: f64) {
        if now >= self.window_ends {
            self.previous = mem::take(&mut self.current);
            self.window_ends = now + PEAK_WINDOW;
        }
        self.current = self.current.max(value);
    }

    fn get(&self) -> f64 {
        self.current.max(self.previous)
    }
}

#[derive(Default)]
pub(super) struct RenderClock {
    now: f64,
    /// The time between the last two polls.
    step: f64,
    /// It is `None` until the client has been let in.
    render_time: Option<f64>,
    previous_render_time: f64,
    /// The average age of an update when it is handled.
    latency: f64,
    /// The mean deviation of `latency`.
    jitter: f64,
    peak_latency: RecentMax,
    /// The update interval of the slowest value that moves.
    interval: RecentMax,
    /// When the newest update was sent. With it, each of the server's flushes is measured only once.
    newest_sent: Option<f64>,
}

impl RenderClock {
    pub(super) fn start(&mut self, now: f64, latency: f64) {
        self.now = now;
        self.latency = latency;
        self.previous_render_time = self.wanted();
        self.render_time = Some(self.previous_render_time);
    }

    pub(super) fn advance(&mut self, now: f64) {
        let Some(before) = self.render_time else { return };
        self.step = (now - mem::replace(&mut self.now, now)).max(0.0);
        self.previous_render_time = before;
        let wanted = self.wanted();
        self.render_time = Some(if wanted - before - self.step < MAX_LAG {
            wanted.clamp(before + self.step * (1.0 - MAX_DRIFT), before + self.step * (1.0 + MAX_DRIFT))
        } else {
            wanted
        });
    }

    fn wanted(&self) -> f64 {
        let interval = self.interval();
        (self.arrived_until() - interval - interval.min(MAX_LOSS_RESERVE)).max(self.now - MAX_DELAY)
    }

    pub(super) fn render_time(&self) -> f64 {
        self.render_time.unwrap_or(0.0)
    }

    /// The render time before this poll, which the game may have drawn.
    pub(super) fn previous_render_time(&self) -> f64 {
        self.previous_render_time
    }

    /// Whatever the server sent before this time should have arrived, unless it was lost.
    pub(super) fn arrived_until(&self) -> f64 {
        self.now - self.peak_latency.get().max(self.latency + 3.0 * self.jitter)
    }

    /// The update interval of the slowest value that moves.
    pub(super) fn interval(&self) -> f64 {
        let measured = self.interval.get();
        if measured > 0.0 { measured } else { FIRST_INTERVAL }
    }

    pub(super) fn has_update_since(&self, time: f64) -> bool {
        self.newest_sent.is_some_and(|sent| sent >= time)
    }

    pub(super) fn note_interval(&mut self, interval: f64) {
        self.interval.add(interval, self.now);
    }

    /// Measures the latency of an update that has just arrived.
    pub(super) fn note_update(&mut self, sent: f64) {
        if self.has_update_since(sent) {
            return;
        }
        // The age is capped, so that a stall of the game itself hardly affects the average.
        let age = (self.now - sent).clamp(0.0, self.latency + 0.25);
        if self.newest_sent.replace(sent.min(self.now + 1.0)).is_none() {
            self.latency = age;
        }
        self.jitter += ((age - self.latency).abs() - self.jitter) * 0.1;
        self.latency += (age - self.latency) * 0.1;
        // The update may have waited for this poll since the last one, which is not the network's doing.
        self.peak_latency.add(age - self.step, self.now);
    }
}
