//! Lets a high-priority channel overtake a main log that is backed up.
//!
//! A batch on a channel normally waits for all that the main log held when it was written. While the connection is backed
//! up, a batch on a high-priority channel waits only for the snapshot of its target, which it cannot run without.

use rustc_hash::FxHashMap;

use crate::types::Handle;

/// The connection is backed up while this many reliable bytes wait for the link.
const BACKED_UP_BYTES: usize = 32 << 10;
/// Beyond this many snapshots in the backlog, calls wait for all of them, so that the table stays small.
const MAX_SNAPSHOTS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Overtaking {
    /// The bytes that waited for the link after the last flush.
    queued_bytes: usize,
    /// The length of the main log, in batches, when the connection was last not backed up.
    floor: u64,
    /// For each snapshot that was written since then, the length of the log that includes it.
    snapshots: FxHashMap<Handle, u64>,
}

impl Overtaking {
    pub(super) fn note_snapshot(&mut self, handle: Handle, log_length: u64) {
        if self.snapshots.len() == MAX_SNAPSHOTS {
            self.raise_floor(log_length);
        }
        self.snapshots.insert(handle, log_length);
    }

    pub(super) fn note_flush(&mut self, queued_bytes: usize, log_length: u64) {
        self.queued_bytes = queued_bytes;
        if queued_bytes < BACKED_UP_BYTES {
            self.raise_floor(log_length);
        }
    }

    fn raise_floor(&mut self, log_length: u64) {
        self.floor = log_length;
        self.snapshots = FxHashMap::default();
    }

    /// How many batches of the main log a frame about `target` must wait for. `None` means all of them.
    pub(super) fn needed_batches(&self, target: Option<Handle>, unflushed_bytes: usize) -> Option<u64> {
        let snapshot = target.and_then(|handle| self.snapshots.get(&handle).copied());
        (self.queued_bytes + unflushed_bytes >= BACKED_UP_BYTES).then(|| snapshot.unwrap_or(self.floor))
    }
}
