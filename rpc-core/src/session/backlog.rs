//! How far the other side is behind in receiving reliable data.

use std::time::Duration;

/// A receiver that has taken nothing for this long has stalled. A live one acknowledges at least every two seconds.
const STALL_TIME: Duration = Duration::from_secs(3);

/// How much of what was written to the other side has not reached it, at this very moment.
#[derive(Clone, Copy, Default)]
pub struct LinkLoad {
    /// The bytes that wait for the link.
    pub(crate) queued_bytes: usize,
    /// The bytes that are not acknowledged, or have not even been flushed.
    pub(crate) kept_bytes: usize,
}

/// All of it is measured at each flush.
#[derive(Default)]
pub(crate) struct Backlog {
    /// The reliable bytes that the other side is not yet known to have received.
    pub(crate) bytes: usize,
    /// Those of them that still wait for the link.
    pub(crate) queued_bytes: usize,
    /// When the other side last took some of the backlog, or had none.
    progressed_at: Duration,
}

impl Backlog {
    /// `flushed_bytes` have just been added.
    pub(super) fn update(&mut self, flushed_bytes: usize, queued_bytes: usize, kept_bytes: usize, now: Duration) {
        let bytes = queued_bytes.max(kept_bytes);
        if self.bytes == 0 || bytes < self.bytes + flushed_bytes {
            self.progressed_at = now;
        }
        self.bytes = bytes;
        self.queued_bytes = queued_bytes;
    }

    /// Whether the other side has stopped reading, or cannot be reached.
    pub(crate) fn is_stalled(&self, now: Duration) -> bool {
        now > self.progressed_at + STALL_TIME
    }
}
