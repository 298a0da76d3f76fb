//! The objects that a peer may see but has not been sent yet. They are sent in chunks, as fast as its link takes them.
//!
//! A peer has such a queue when it has just joined, and whenever more comes into its sight than its backlog should hold.

use std::{collections::VecDeque, vec};

use rustc_hash::FxHashSet;

use crate::{
    session::LogPacer,
    store::Store,
    types::{AnyId, Limits},
};

pub(super) struct SnapshotQueue {
    /// For a peer that is loading: the rest of the objects that every peer sees. They go first.
    initial: Option<vec::IntoIter<AnyId>>,
    postponed: VecDeque<AnyId>,
    is_postponed: FxHashSet<AnyId>,
    pacer: LogPacer,
}

impl Default for SnapshotQueue {
    fn default() -> Self {
        Self {
            initial: None,
            postponed: VecDeque::new(),
            is_postponed: FxHashSet::default(),
            pacer: LogPacer::SLOW_START,
        }
    }
}

impl SnapshotQueue {
    /// The queue of a peer that has just joined. Singletons are sent first, and then the others from oldest to newest.
    pub(super) fn initial_sync(objects: impl Iterator<Item = AnyId>) -> Self {
        let mut ids: Vec<AnyId> = objects.collect();
        ids.sort_unstable_by_key(|&id| (!id.is_singleton(), id));
        Self { initial: Some(ids.into_iter()), ..Self::default() }
    }

    /// Whether the peer is still loading the world, and must be told when this queue is empty.
    pub(super) fn is_initial_sync(&self) -> bool {
        self.initial.is_some()
    }

    pub(super) fn postpone(&mut self, id: AnyId, store: &Store) {
        // Objects may come and go for as long as the peer is stalled, so those that have gone are swept out.
        if self.postponed.len() > 2 * store.object_keys().len() {
            self.is_postponed.retain(|&id| store.find_object(id).is_some());
            self.postponed.retain(|id| self.is_postponed.contains(id));
        }
        if self.is_postponed.insert(id) {
            if id.is_singleton() { self.postponed.push_front(id) } else { self.postponed.push_back(id) }
        }
    }

    pub(super) fn is_postponed(&self, id: AnyId) -> bool {
        self.is_postponed.contains(&id)
    }

    /// Returns how many bytes this flush may send.
    pub(super) fn next_chunk(&mut self, queued_bytes: usize, kept_bytes: usize, limits: &Limits) -> usize {
        self.pacer.next_chunk(queued_bytes, kept_bytes, limits.backlog_bytes)
    }

    /// The next object to send. It may have been despawned, or have left the peer's sight, since it was queued.
    pub(super) fn next_object(&mut self) -> Option<AnyId> {
        self.initial.as_mut().and_then(Iterator::next).or_else(|| {
            let id = self.postponed.pop_front()?;
            self.is_postponed.remove(&id);
            Some(id)
        })
    }
}
