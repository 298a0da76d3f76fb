//! The token bucket behind every rate limit.

use std::time::Duration;

/// A token bucket that may go into debt, so that the work is counted even when it is refused.
#[derive(Clone, Copy)]
pub(super) struct TokenBucket {
    per_second: f64,
    burst: f64,
    tokens: f64,
    filled_at: Duration,
}

impl TokenBucket {
    pub(super) fn new(per_second: f64, burst: f64, now: Duration) -> Self {
        Self { per_second, burst, tokens: burst, filled_at: now }
    }

    /// Adds the tokens for `time`, beyond the burst.
    pub(super) fn with_credit(self, time: Duration) -> Self {
        Self { tokens: self.tokens + time.as_secs_f64() * self.per_second, ..self }
    }

    /// Adds the tokens for the time since the last refill, up to the burst.
    pub(super) fn refill(&mut self, now: Duration) {
        let earned = now.saturating_sub(self.filled_at).as_secs_f64() * self.per_second;
        self.tokens = self.tokens.max((self.tokens + earned).min(self.burst));
        self.filled_at = now;
    }

    /// Refills, and lets the tokens for the last `downtime` exceed the burst. Of any such excess from before, only the
    /// tokens for `carry_over` are kept.
    pub(super) fn credit_downtime(&mut self, downtime: Duration, carry_over: Duration, now: Duration) {
        self.refill(now.saturating_sub(downtime).max(self.filled_at));
        let kept = self.tokens.min(self.burst + carry_over.as_secs_f64() * self.per_second);
        self.tokens = kept + now.saturating_sub(self.filled_at).as_secs_f64() * self.per_second;
        self.filled_at = now;
    }

    /// Takes one token if there is one.
    pub(super) fn try_take(&mut self, now: Duration) -> bool {
        self.refill(now);
        // The slack absorbs rounding errors, for a caller who keeps to the rate exactly.
        let has_one = self.tokens > 0.999_999;
        self.tokens -= f64::from(u8::from(has_one));
        has_one
    }

    /// The whole tokens that can be spent without going into debt.
    pub(super) fn available(&self) -> usize {
        self.tokens as usize
    }

    #[inline]
    pub(super) fn spend(&mut self, amount: usize) {
        // A signed number converts in one instruction.
        self.tokens -= amount.cast_signed() as f64;
    }

    #[inline]
    pub(super) fn is_in_debt(&self) -> bool {
        self.tokens < 0.0
    }

    /// Whether the debt has grown to a whole burst.
    #[inline]
    pub(super) fn is_over_hard_limit(&self) -> bool {
        self.tokens < -self.burst
    }
}
