//! Finds out which client causes the traffic that piles up for another client.
//!
//! Nothing is measured until some peer is behind, so ordinary play pays nothing for it.

use rustc_hash::FxHashMap;

use crate::{
    store::Store,
    types::{Handle, PeerId, PeerKey},
};

/// A client's call that is running.
pub(super) struct MeteredCall {
    pub(super) caller: PeerId,
    /// Of the other peers that the call wrote to, the one that is furthest behind, and its unsent bytes before that.
    pub(super) recipient: Option<(PeerKey, usize)>,
    /// How many parts were dirty before the call.
    dirty_before: usize,
}

#[derive(Default)]
pub(super) struct RelayMeter {
    call: Option<MeteredCall>,
    /// The client whose call made each part dirty, until the part is published.
    causes: FxHashMap<Handle, PeerId>,
}

impl RelayMeter {
    pub(super) fn start(&mut self, caller: PeerId, store: &Store) {
        self.call = Some(MeteredCall { caller, recipient: None, dirty_before: store.dirty().len() });
    }

    pub(super) fn stop(&mut self, store: &Store) -> Option<MeteredCall> {
        let call = self.call.take()?;
        let changed = store.dirty()[call.dirty_before..].iter().filter_map(|&part| store.part_slot(part)?.as_ref());
        self.causes.extend(changed.map(|part| (part.handle, call.caller)));
        Some(call)
    }

    #[inline]
    pub(super) fn running_call(&mut self) -> Option<&mut MeteredCall> {
        self.call.as_mut()
    }

    /// The client that caused the change of a part which is being published, if any did.
    pub(super) fn cause_of(&self, part: Handle) -> Option<PeerId> {
        self.causes.get(&part).copied().or(self.call.as_ref().map(|call| call.caller))
    }

    /// Call it after publishing, which empties the list of dirty parts.
    #[inline]
    pub(super) fn note_published(&mut self) {
        self.causes.clear();
        if let Some(call) = &mut self.call {
            call.dirty_before = 0;
        }
    }
}
