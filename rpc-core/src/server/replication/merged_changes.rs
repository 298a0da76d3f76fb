//! The changes to reliable fields that wait for a peer which is behind.
//!
//! Only the names of the fields are kept, and the values come from the baselines when they are written. So a field that
//! changes a thousand times is sent once, and the list cannot grow beyond one entry for each part that the peer sees.

use std::collections::{VecDeque, hash_map::Entry};

use rustc_hash::FxHashMap;

use super::frames::{FieldEncoder, write_state};
use crate::{
    session::{LogPacer, Outbound},
    store::Store,
    types::{Handle, Limits, Mask, PeerId},
    wire::{Capabilities, StateFrame},
};

struct MergedChange {
    fields: Mask,
    /// The last client whose call changed the part.
    cause: Option<PeerId>,
}

pub(in crate::server) struct MergedChanges {
    /// The changed parts, in the order of their first change.
    order: VecDeque<Handle>,
    changes: FxHashMap<Handle, MergedChange>,
    pacer: LogPacer,
    capabilities: Capabilities,
}

impl MergedChanges {
    pub(in crate::server) fn new(capabilities: Capabilities) -> Self {
        Self { order: VecDeque::new(), changes: FxHashMap::default(), pacer: LogPacer::FAST_START, capabilities }
    }

    #[inline]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub(super) fn add(&mut self, part: Handle, fields: Mask, cause: Option<PeerId>) {
        match self.changes.entry(part) {
            Entry::Occupied(mut change) => {
                let change = change.get_mut();
                change.fields |= fields;
                change.cause = cause.or(change.cause);
            }
            Entry::Vacant(place) => {
                place.insert(MergedChange { fields, cause });
                self.order.push_back(part);
            }
        }
    }

    /// Writes the oldest change. Returns its cause and its size, or `None` if there is none.
    pub(super) fn write_next(&mut self, store: &Store, log: &mut Outbound) -> Option<(Option<PeerId>, usize)> {
        let handle = self.order.pop_front()?;
        let MergedChange { fields, cause } = self.changes.remove(&handle)?;
        let before = log.unflushed_bytes();
        if let Some(key) = store.resolve(handle) {
            let mut encoder = FieldEncoder::default();
            let fields = encoder.list(key, store.part(key), fields, self.capabilities);
            write_state(log, StateFrame::Change { handle, fields, effect: false });
        }
        Some((cause, log.unflushed_bytes() - before))
    }

    /// Writes as many changes as the link has room for. `queued_bytes` wait for the link already.
    pub(super) fn write_some(&mut self, store: &Store, log: &mut Outbound, queued_bytes: usize, limits: &Limits) {
        let enough =
            log.unflushed_bytes() + self.pacer.next_chunk(queued_bytes, log.kept_bytes(), limits.backlog_bytes);
        while log.unflushed_bytes() < enough && self.write_next(store, log).is_some() {}
        if self.is_empty() {
            *self = Self::new(self.capabilities);
        }
    }
}
