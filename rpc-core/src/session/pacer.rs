//! Decides how many bytes one flush may send as datagrams.

use std::{mem, time::Duration};

use crate::link::Backpressure;

/// The default bandwidth budget for one peer, in bytes per second.
pub(crate) const DEFAULT_BUDGET: u32 = 1 << 20;

/// Backing off never lowers the rate below this many bytes per second.
const MIN_RATE: f64 = 2_000.0;
/// The time, in seconds, over which recent traffic is averaged.
const AVERAGING_SECONDS: f64 = 0.25;
/// How often the pacer checks whether datagrams have been queueing.
const REVIEW_PERIOD: Duration = Duration::from_millis(100);
/// The share by which the rate grows in a second while datagrams sometimes wait, so the link is nearly full.
const SLOW_GROWTH: f64 = 0.5;
/// The same while datagrams hardly wait at all.
const FAST_GROWTH: f64 = 2.0;

/// Finds the datagram rate that both the budget and the link allow.
///
/// A link sends datagrams before streams. The pacer backs off whenever datagrams queue, which leaves room for the
/// streams.
pub(crate) struct Pacer {
    pub(crate) budget: f64,
    /// The estimate of the datagram bytes per second that the link can carry.
    rate: f64,
    /// The rate at the last review that did not lower it.
    steady_rate: f64,
    /// The share by which the rate grows in a second.
    growth: f64,
    /// The datagram bytes that may be sent now. It is negative after a flush has sent too much.
    tokens: f64,
    recent_datagrams: f64,
    recent_streams: f64,
    last_flush: Option<Duration>,
    /// The time of the last review, and how long datagrams had waited by then.
    reviewed: (Duration, Duration),
}

impl Pacer {
    pub(crate) fn new(budget: u32) -> Self {
        let budget = f64::from(budget);
        Self {
            budget,
            rate: f64::MAX,
            steady_rate: f64::MAX,
            growth: SLOW_GROWTH,
            tokens: 0.0,
            recent_datagrams: 0.0,
            recent_streams: 0.0,
            last_flush: None,
            reviewed: Default::default(),
        }
    }

    /// Returns how many bytes this flush may send as datagrams. `stream_bytes` are the reliable bytes of this flush.
    pub(crate) fn allowance(&mut self, now: Duration, backpressure: Backpressure, stream_bytes: usize) -> usize {
        let elapsed = self.last_flush.replace(now).map_or(0.1, |last| now.saturating_sub(last).as_secs_f64());
        let decay = 1.0 + elapsed / AVERAGING_SECONDS;
        self.recent_datagrams /= decay;
        self.recent_streams = self.recent_streams / decay + stream_bytes as f64;
        self.rate = self.rate.min(self.budget) * (1.0 + elapsed * self.growth);
        if now >= self.reviewed.0 + REVIEW_PERIOD {
            self.review(now, backpressure);
        }
        self.rate = self.rate.max(MIN_RATE);
        // Reliable bytes are taken from the budget first, but datagrams always get at least a quarter of it.
        let rate = self.rate.min((self.budget - self.recent_streams / AVERAGING_SECONDS).max(self.budget / 4.0));
        self.tokens = (self.tokens + rate * elapsed).min(rate * elapsed.clamp(0.1, 0.25));
        self.tokens as usize
    }

    /// Adjusts the rate to how long datagrams have waited since the last review.
    fn review(&mut self, now: Duration, backpressure: Backpressure) {
        let (then, waited_then) = mem::replace(&mut self.reviewed, (now, backpressure.datagram_wait));
        let period = (now - then).min(REVIEW_PERIOD * 3 / 2);
        let waiting_share = backpressure.datagram_wait.saturating_sub(waited_then).div_duration_f64(period);
        self.growth = if waiting_share < 0.1 { FAST_GROWTH } else { SLOW_GROWTH };
        if backpressure.is_stalled {
            // A blackout says nothing about the link's rate, so the cuts that its beginning caused are undone.
            self.rate = self.steady_rate;
        } else if waiting_share > 0.6 {
            self.rate = self.rate.min(self.recent_datagrams / AVERAGING_SECONDS) * 0.6;
            self.tokens = self.tokens.min(0.0);
        } else {
            self.steady_rate = self.rate;
        }
    }

    pub(crate) fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
        self.recent_datagrams += bytes as f64;
    }
}
