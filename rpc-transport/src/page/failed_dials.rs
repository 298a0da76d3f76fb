//! Spaces out the dials to an address that does not answer.
//!
//! For five minutes, each failed dial doubles the time that Chromium lets a page's later dials wait. After a dozen, the
//! page could reach no server at all.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::address::Address;

const MAX_SPACING: Duration = Duration::from_secs(6);
/// A server chooses the addresses that its client is sent to, so their number is bounded.
const MAX_ADDRESSES: usize = 64;

#[derive(Default)]
pub(super) struct FailedDials(FxHashMap<Address, Failure>);

struct Failure {
    started: Duration,
    spacing: Duration,
}

impl FailedDials {
    pub(super) fn is_too_soon(&self, address: &Address, now: Duration) -> bool {
        self.0.get(address).is_some_and(|failure| now < failure.started + failure.spacing)
    }

    /// Records the outcome of the dial that began at `started`.
    pub(super) fn record(&mut self, address: &Address, started: Duration, has_failed: bool) {
        let earlier = self.0.remove(address);
        if has_failed && self.0.len() < MAX_ADDRESSES {
            let spacing = earlier.map_or(Duration::from_secs(1), |earlier| (2 * earlier.spacing).min(MAX_SPACING));
            self.0.insert(address.clone(), Failure { started, spacing });
        }
    }
}
