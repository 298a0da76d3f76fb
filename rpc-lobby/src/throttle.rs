//! A rate limit on the server's clock, for the cases that `#[rpc(rate)]` cannot count.

use std::{collections::HashMap, hash::Hash, time::Duration};

/// Allows each key a burst of actions, and then one more in every interval.
pub(crate) struct Throttle<K> {
    burst: u32,
    interval: Duration,
    /// When each key will have its whole burst again.
    refilled_at: HashMap<K, Duration>,
}

impl<K: Eq + Hash> Throttle<K> {
    pub(crate) fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, refilled_at: HashMap::new() }
    }

    pub(crate) fn allows(&self, key: &K, now: Duration) -> bool {
        let until_refilled = self.refilled_at.get(key).map_or(Duration::ZERO, |time| time.saturating_sub(now));
        until_refilled.saturating_add(self.interval) <= self.interval.saturating_mul(self.burst)
    }

    pub(crate) fn spend(&mut self, key: K, now: Duration) {
        // Keys with their whole burst are removed only when the table would grow, so that each action costs little.
        if self.refilled_at.len() == self.refilled_at.capacity() {
            self.refilled_at.retain(|_, time| *time > now);
            self.refilled_at.reserve(self.refilled_at.len());
        }
        let time = self.refilled_at.entry(key).or_insert(now);
        *time = now.max(*time).saturating_add(self.interval);
    }
}
