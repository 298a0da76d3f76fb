//! Decides how many bytes one flush may send as datagrams.

use std::{mem, time::Duration};

/// The default bandwidth budget for one peer, in bytes per second.
pub(crate) const DEFAULT_BUDGET: u32 = 1 << 20;

/// Backing off never lowers the rate below this many bytes per second.
const MIN_RATE: f64 = 2_000.0;
/// The time, in seconds, over which recent traffic is averaged.
const AVERAGING_SECONDS: f64 = 0.25;
/// How often the pacer checks whether datagrams have been queueing.
const REVIEW_PERIOD: Duration = Duration::from_millis(100);

/// Finds the datagram rate that both the budget and the link allow.
///
/// A link sends datagrams before streams. The pacer backs off whenever datagrams queue, which leaves room for the
/// streams.
pub(crate) struct Pacer {
    pub(crate) budget: f64,
    /// The estimate of the datagram bytes per second that the link can carry.
    rate: f64,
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
            tokens: 0.0,
            recent_datagrams: 0.0,
            recent_streams: 0.0,
            last_flush: None,
            reviewed: Default::default(),
        }
    }

    /// Returns how many bytes this flush may send as datagrams. `stream_bytes` are the reliable bytes of this flush.
    pub(crate) fn allowance(&mut self, now: Duration, datagram_wait: Duration, stream_bytes: usize) -> usize {
        let elapsed = self.last_flush.replace(now).map_or(0.1, |last| now.saturating_sub(last).as_secs_f64());
        let decay = 1.0 + elapsed / AVERAGING_SECONDS;
        self.recent_datagrams /= decay;
        self.recent_streams = self.recent_streams / decay + stream_bytes as f64;
        self.rate = self.rate.min(self.budget) * (1.0 + elapsed / 2.0);
        if now >= self.reviewed.0 + REVIEW_PERIOD {
            let (then, waited_then) = mem::replace(&mut self.reviewed, (now, datagram_wait));
            if datagram_wait.saturating_sub(waited_then) > (now - then).min(REVIEW_PERIOD * 3 / 2).mul_f32(0.6) {
                self.rate = self.rate.min(self.recent_datagrams / AVERAGING_SECONDS) * 0.6;
                self.tokens = self.tokens.min(0.0);
            }
        }
        self.rate = self.rate.max(MIN_RATE);
        // Reliable bytes are taken from the budget first, but datagrams always get at least a quarter of it.
        let rate = self.rate.min((self.budget - self.recent_streams / AVERAGING_SECONDS).max(self.budget / 4.0));
        self.tokens = (self.tokens + rate * elapsed).min(rate * elapsed.clamp(0.1, 0.25));
        self.tokens as usize
    }

    pub(crate) fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
        self.recent_datagrams += bytes as f64;
    }
}
