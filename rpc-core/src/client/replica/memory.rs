//! Counts the memory of a client's objects against the limit `world_bytes`.

use crate::types::{LeaveReason, Limit, Result};

pub(super) struct Memory {
    bytes: usize,
    max_bytes: usize,
}

impl Memory {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { bytes: 0, max_bytes }
    }

    #[inline]
    pub(super) fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    /// Fails if the objects take more than the limit.
    #[inline]
    pub(super) fn check(&self) -> Result<(), LeaveReason> {
        if self.bytes > self.max_bytes { Err(LeaveReason::OverLimit(Limit::WorldBytes)) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn release(&mut self, bytes: usize) {
        self.bytes -= bytes;
    }

    /// Whether less than half of the limit is in use.
    #[inline]
    pub(super) fn is_plentiful(&self) -> bool {
        self.bytes < self.max_bytes / 2
    }
}
