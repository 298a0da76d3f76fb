//! Rate limits.

use std::time::Duration;

/// A token bucket that may go into debt.
#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    per_second: f64,
    burst: f64,
    tokens: f64,
    filled_at: Duration,
}

impl Bucket {
    pub(crate) fn new(per_second: f64, burst: f64, now: Duration) -> Self {
        Self { per_second, burst, tokens: burst, filled_at: now }
    }

    pub(crate) fn refill(&mut self, now: Duration) {
        let earned = now.saturating_sub(self.filled_at).as_secs_f64() * self.per_second;
        self.tokens = self.tokens.max((self.tokens + earned).min(self.burst));
        self.filled_at = now;
    }

    /// Allows for what piled up while this side could not listen.
    pub(crate) fn excuse(&mut self, pause: Duration, kept: Duration, now: Duration) {
        self.refill(now.saturating_sub(pause).max(self.filled_at));
        let most_kept = self.burst + kept.as_secs_f64() * self.per_second;
        self.tokens = self.tokens.min(most_kept) + (now - self.filled_at).as_secs_f64() * self.per_second;
        self.filled_at = now;
    }

    /// Takes one token if there is one.
    pub(crate) fn try_take(&mut self, now: Duration) -> bool {
        self.refill(now);
        // The slack absorbs rounding, for a caller who keeps to the rate exactly.
        let has_one = self.tokens > 0.999_999;
        self.tokens -= f64::from(u8::from(has_one));
        has_one
    }

    #[inline]
    pub(crate) fn spend(&mut self, amount: usize) {
        // A signed number converts in one instruction.
        self.tokens -= amount.cast_signed() as f64;
    }

    #[inline]
    pub(crate) fn is_in_debt(&self) -> bool {
        self.tokens < 0.0
    }

    /// Whether the debt has grown to a whole burst.
    #[inline]
    pub(crate) fn is_bankrupt(&self) -> bool {
        self.tokens < -self.burst
    }
}
