//! The `latest` fields that one peer has yet to be sent. When they do not all fit its bandwidth budget, the nearest and
//! most important objects go first.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{
    frames::{Arguments, list_fields, write_stamped},
    latest_fields::{ActiveFields, CHANGE_HEADER_BYTES, LatestUpdate, SharedChange},
};
use crate::{
    interest::Interest,
    session::{FRAME_BYTES, Outbound, Packer},
    store::{PartKey, Store},
    types::{Handle, Mask, PeerKey, indices},
    wire::{Frame, StateFrame},
};

/// The size that a part's change is assumed to have before it is encoded.
const TYPICAL_CHANGE_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct SendQueue {
    parts: IndexMap<Handle, QueuedPart, FxBuildHasher>,
    /// The positions of this peer's shared changes. The list is empty between flushes.
    shared: Vec<u32>,
    /// Whether the last flush left something unsent.
    was_over_budget: bool,
}

#[derive(Default)]
struct QueuedPart {
    changed: Mask,
    rested: Mask,
    /// A priority accumulator: it grows with every flush that skips the part, so that no part starves.
    priority: f32,
}

/// What a [`SendQueue`] reads while it sends.
pub(super) struct SendContext<'a> {
    pub(super) store: &'a Store,
    pub(super) interest: &'a Interest,
    pub(super) active_fields: &'a ActiveFields,
    pub(super) peer: PeerKey,
    pub(super) stamp: u64,
}

impl SendContext<'_> {
    /// Finds a part, if it still exists and the peer still sees it.
    fn find(&self, handle: Handle) -> Option<PartKey> {
        self.store.resolve(handle).filter(|&part| self.interest.sees(self.peer, self.store.part(part).object))
    }

    fn is_owner(&self, part: PartKey) -> bool {
        self.interest.owner(self.store.part(part).object) == Some(self.peer)
    }

    /// Sends fields of a part. Returns false if they need the main log, and it has no room.
    fn send(
        &self,
        key: PartKey,
        mask: Mask,
        has_rested: bool,
        packer: &mut Packer<'_>,
        log: &mut Outbound,
        buffer: &mut Vec<u8>,
    ) -> bool {
        let part = self.store.part(key);
        let is_large = || indices(mask).map(|field| part.baseline.get(field).len()).sum::<usize>() > FRAME_BYTES;
        if !packer.has_log_room() && (has_rested || is_large()) {
            return false;
        }
        let fields = list_fields(buffer, key, part, mask, &Arguments::none());
        let frame = StateFrame::Change { handle: part.handle, fields, effect: false };
        let len = fields.len() + CHANGE_HEADER_BYTES;
        if !has_rested && len <= FRAME_BYTES {
            packer.pack(Frame::State(frame));
        } else if packer.has_log_room() {
            packer.charge(len);
            write_stamped(log, key, mask, self.stamp, frame);
        } else {
            return false;
        }
        true
    }

    /// The peer's own object, or one at the centre of its view, weighs eight times as much as one at the edge.
    fn weight(&self, part: PartKey) -> f32 {
        let distance = self.interest.relative_distance(self.peer, self.store.part(part).object).unwrap_or(0.5);
        part.type_entry().descriptor.importance / if self.is_owner(part) { 1.0 } else { 1.0 + 7.0 * distance.min(1.0) }
    }
}

impl SendQueue {
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.shared.is_empty()
    }

    #[inline]
    pub(super) fn push(&mut self, update: LatestUpdate) {
        match update {
            LatestUpdate::Shared(position) => self.shared.push(position),
            LatestUpdate::Fields { handle, changed, rested } => self.push_fields(handle, changed, rested),
        }
    }

    fn push_fields(&mut self, handle: Handle, changed: Mask, rested: Mask) {
        let queued = self.parts.entry(handle).or_default();
        queued.changed = (queued.changed | changed) & !rested;
        queued.rested = (queued.rested | rested) & !changed;
    }

    /// Makes this flush's shared changes wait their turn with the other parts.
    pub(super) fn postpone_shared(&mut self, active_fields: &ActiveFields) {
        while let Some(position) = self.shared.pop() {
            let SharedChange { handle, changed, .. } = *active_fields.shared(position);
            self.push_fields(handle, changed, 0);
        }
    }

    /// Copies the shared changes into datagrams, if there is room for everything.
    fn send_shared(&mut self, active_fields: &ActiveFields, packer: &mut Packer<'_>) {
        let frames = || self.shared.iter().map(|&position| active_fields.shared_frame(position));
        let needed = frames().map(<[u8]>::len).sum::<usize>() + self.parts.len() * TYPICAL_CHANGE_BYTES;
        if self.was_over_budget || packer.room() < needed + needed / 8 {
            return self.postpone_shared(active_fields);
        }
        for frame in frames() {
            packer.pack_encoded(frame);
        }
        self.shared.clear();
    }

    /// Sends as much as the packer has room for. A field that has come to rest, or that is too large for a datagram,
    /// goes on the main log. It waits while that is backed up, so that a newer value can still replace it.
    pub(super) fn send(
        &mut self,
        cx: &SendContext<'_>,
        packer: &mut Packer<'_>,
        log: &mut Outbound,
        buffer: &mut Vec<u8>,
    ) {
        self.send_shared(cx.active_fields, packer);
        if mem::take(&mut self.was_over_budget) || packer.room() < self.parts.len() * TYPICAL_CHANGE_BYTES {
            for (&handle, queued) in &mut self.parts {
                queued.priority += cx.find(handle).map_or(f32::INFINITY, |part| cx.weight(part));
            }
            self.parts.sort_unstable_by(|_, one, _, other| other.priority.total_cmp(&one.priority));
        }
        self.parts.retain(|&handle, queued| {
            if packer.room() == 0 {
                self.was_over_budget = true;
                return true;
            }
            let Some(part) = cx.find(handle) else { return false };
            let held = part.masks().held_by(cx.is_owner(part));
            for (fields, has_rested) in [(&mut queued.changed, false), (&mut queued.rested, true)] {
                if *fields & held == 0 || cx.send(part, *fields & held, has_rested, packer, log, buffer) {
                    *fields = 0;
                }
            }
            queued.changed | queued.rested != 0
        });
    }

    /// Writes every `latest` field that the peer may lack to the main log, because its connection is about to close.
    pub(super) fn send_reliably(self, cx: &SendContext<'_>, log: &mut Outbound, buffer: &mut Vec<u8>) {
        let not_queued = cx.active_fields.handles().filter(|handle| !self.parts.contains_key(*handle));
        for &handle in self.parts.keys().chain(not_queued) {
            if let Some(part) = cx.find(handle) {
                let mask = part.masks().latest & part.masks().held_by(cx.is_owner(part));
                let fields = list_fields(buffer, part, cx.store.part(part), mask, &Arguments::none());
                write_stamped(log, part, mask, cx.stamp, StateFrame::Change { handle, fields, effect: false });
            }
        }
    }
}
