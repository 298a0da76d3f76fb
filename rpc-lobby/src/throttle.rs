//! A rate limit on the server's clock, for what `#[rpc(rate)]` cannot count.

use std::{collections::BTreeMap, time::Duration};

/// Allows each key a burst, and then one more for every interval.
pub(crate) struct Throttle<K> {
    burst: u32,
    interval: Duration,
    /// When each key will have its whole burst again.
    rested_at: BTreeMap<K, Duration>,
}

impl<K: Ord> Throttle<K> {
    pub(crate) fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, rested_at: BTreeMap::new() }
    }

    pub(crate) fn allows(&self, key: &K, now: Duration) -> bool {
        let owed = self.rested_at.get(key).map_or(Duration::ZERO, |at| at.saturating_sub(now));
        owed.saturating_add(self.interval) <= self.interval.saturating_mul(self.burst)
    }

    pub(crate) fn spend(&mut self, key: K, now: Duration) {
        // Only recent keys stay, so the table does not grow with all who ever came.
        self.rested_at.retain(|_, at| *at > now);
        let at = self.rested_at.entry(key).or_insert(now);
        *at = at.saturating_add(self.interval);
    }
}
