//! Sends a client that has just joined the existing world, in chunks, as fast as its link takes them.

use std::vec;

use crate::types::{AnyId, Limits, PeerKey};

const MIN_CHUNK_BYTES: usize = 8 << 10;
const MAX_CHUNK_BYTES: usize = 4 << 20;

pub(super) struct InitialSync {
    peer: PeerKey,
    remaining: vec::IntoIter<AnyId>,
    chunk_bytes: usize,
}

impl InitialSync {
    /// Singletons are sent first, and then the other objects from oldest to newest.
    pub(super) fn new(peer: PeerKey, objects: impl Iterator<Item = AnyId>) -> Self {
        let mut ids: Vec<AnyId> = objects.collect();
        ids.sort_unstable_by_key(|&id| (!id.is_singleton(), id));
        Self { peer, remaining: ids.into_iter(), chunk_bytes: 2 * MIN_CHUNK_BYTES }
    }

    pub(super) fn peer(&self) -> PeerKey {
        self.peer
    }

    /// Returns how many bytes this flush may send. The chunk doubles while the link keeps up, and halves otherwise.
    pub(super) fn next_chunk(&mut self, queued_bytes: usize, unacknowledged_bytes: usize, limits: &Limits) -> usize {
        let wanted = if queued_bytes == 0 { self.chunk_bytes * 2 } else { self.chunk_bytes / 2 };
        self.chunk_bytes = wanted.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES).min(limits.backlog_bytes / 4);
        let has_room = queued_bytes < MIN_CHUNK_BYTES && unacknowledged_bytes < limits.backlog_bytes / 2;
        if has_room { self.chunk_bytes } else { 0 }
    }

    /// The next object to send. It may have been despawned since the client joined.
    pub(super) fn next_object(&mut self) -> Option<AnyId> {
        self.remaining.next()
    }
}
