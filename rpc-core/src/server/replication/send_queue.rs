//! The `latest` fields that one peer has yet to be sent. When they do not all fit its bandwidth budget, the nearest and
//! most important objects go first.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{
    frames::{FieldEncoder, write_stamped},
    latest_fields::{ActiveFields, CHANGE_HEADER_BYTES, LatestUpdate},
    motion::{MotionHistory, MotionSender},
    shared_changes::{ChangeFrames, PackedList, PartChange},
    step_ages::StepAges,
};
use crate::{
    interest::Interest,
    session::{FRAME_BYTES, Outbound, Packer},
    store::{PartKey, Store},
    types::{Handle, Mask, PeerKey, indices},
    wire::{Capabilities, StateFrame},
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
    motion: MotionSender,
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
    pub(super) ages: &'a StepAges,
    pub(super) peer: PeerKey,
    pub(super) capabilities: Capabilities,
    pub(super) stamp: u64,
}

/// What a [`SendQueue`] writes to while it sends.
pub(super) struct SendTarget<'a, 'p> {
    pub(super) packer: &'a mut Packer<'p>,
    pub(super) log: &'a mut Outbound,
    pub(super) history: &'a mut MotionHistory,
    pub(super) encoder: &'a mut FieldEncoder,
    /// Working space for the changes that are not shared.
    pub(super) frames: &'a mut ChangeFrames,
    pub(super) last_list: &'a mut PackedList,
}

impl SendContext<'_> {
    /// Finds a part, if it still exists and the peer still sees it.
    fn find(&self, handle: Handle) -> Option<PartKey> {
        self.store.resolve(handle).filter(|&part| self.interest.sees(self.peer, self.store.part(part).object))
    }

    fn is_owner(&self, part: PartKey) -> bool {
        self.interest.owner(self.store.part(part).object) == Some(self.peer)
    }

    fn held_fields(&self, part: PartKey) -> Mask {
        self.interest.held_fields(self.peer, self.store.part(part).object, part.masks())
    }

    /// Returns those of a part's fields that this peer gets in `Motion` frames.
    #[inline]
    fn quantized(&self, part: PartKey, fields: Mask) -> Mask {
        if self.capabilities.motion { fields & part.masks().quantized } else { 0 }
    }

    /// Sends the exact values of a part's fields. Returns false if they need the main log, and it has no room.
    fn send_exact(&self, key: PartKey, mask: Mask, has_rested: bool, to: &mut SendTarget<'_, '_>) -> bool {
        let part = self.store.part(key);
        let is_large = || indices(mask).map(|field| part.baseline.get(field).len()).sum::<usize>() > FRAME_BYTES;
        if !to.packer.has_log_room() && (has_rested || is_large()) {
            return false;
        }
        let age = if has_rested { 0 } else { self.ages.get(part.handle) };
        let fields = to.encoder.list_dated(key, part, mask, self.capabilities, age);
        let len = fields.len() + CHANGE_HEADER_BYTES;
        if !has_rested && len <= FRAME_BYTES {
            to.frames.clear();
            let change = to.frames.encode(part.handle, fields, self.capabilities.motion);
            to.frames.pack(&change, to.packer);
        } else if to.packer.has_log_room() {
            to.packer.charge(len);
            write_stamped(
                to.log,
                key,
                mask,
                self.stamp,
                StateFrame::Change { handle: part.handle, fields, effect: false },
            );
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
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.shared.is_empty()
    }

    #[inline]
    pub(super) fn push(&mut self, update: LatestUpdate) {
        match update {
            LatestUpdate::Shared { first, end } => self.shared.extend(first..end),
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
            let PartChange { handle, changed, .. } = active_fields.shared.get(position);
            self.push_fields(handle, changed, 0);
        }
    }

    /// Copies the shared changes into datagrams, if there is room for everything.
    fn send_shared(&mut self, cx: &SendContext<'_>, to: &mut SendTarget<'_, '_>) {
        if self.shared.is_empty() {
            return;
        }
        let shared = &cx.active_fields.shared;
        let quantized = |position: u32| shared.quantized(position, cx.capabilities);
        let bytes = |&position: &u32| {
            let motion_bytes = if quantized(position) == 0 { 0 } else { self.motion.part_bytes() };
            shared.frame_bytes(position, cx.capabilities) + motion_bytes
        };
        let known = to.last_list.find(&self.shared, cx.capabilities);
        let needed = known.map_or_else(|| self.shared.iter().map(bytes).sum(), <[u8]>::len)
            + self.parts.len() * TYPICAL_CHANGE_BYTES;
        if self.was_over_budget || to.packer.room() < needed + needed / 8 {
            return self.postpone_shared(cx.active_fields);
        }
        if let Some(frames) = known {
            to.packer.pack_encoded(frames);
        } else if self.shared.iter().any(|&position| quantized(position) != 0) {
            self.pack_with_motion(cx, to);
        } else {
            let pack =
                |packer: &mut Packer<'_>| self.shared.iter().for_each(|&it| shared.pack(it, cx.capabilities, packer));
            if let Some(frames) = to.packer.record(pack) {
                to.last_list.set(&self.shared, cx.capabilities, frames);
            }
        }
        self.shared.clear();
    }

    /// Packs shared changes of which some have quantized fields. Those are coded for each peer.
    fn pack_with_motion(&mut self, cx: &SendContext<'_>, to: &mut SendTarget<'_, '_>) {
        let shared = &cx.active_fields.shared;
        let positions = mem::take(&mut self.shared);
        for &position in &positions {
            shared.pack(position, cx.capabilities, to.packer);
            let quantized = shared.quantized(position, cx.capabilities);
            if quantized != 0 {
                let fields = PartChange { changed: quantized, ..shared.get(position) };
                let refused = self.motion.send(to.history, cx.store, fields, cx.capabilities.shapes, to.packer);
                if refused != 0 {
                    self.push_fields(fields.handle, refused, 0);
                }
            }
        }
        self.shared = positions;
        to.packer.end_run();
    }

    /// Sends as much as the packer has room for. A field that has come to rest, or that is too large for a datagram,
    /// goes on the main log. It waits while that is backed up, so that a newer value can still replace it.
    pub(super) fn send(&mut self, cx: &SendContext<'_>, to: &mut SendTarget<'_, '_>) {
        self.send_shared(cx, to);
        if mem::take(&mut self.was_over_budget) || to.packer.room() < self.parts.len() * TYPICAL_CHANGE_BYTES {
            for (&handle, queued) in &mut self.parts {
                queued.priority += cx.find(handle).map_or(f32::INFINITY, |part| cx.weight(part));
            }
            self.parts.sort_unstable_by(|_, one, _, other| other.priority.total_cmp(&one.priority));
        }
        self.parts.retain(|&handle, queued| {
            if to.packer.room() <= self.motion.unpacked_bytes() {
                self.was_over_budget = true;
                return true;
            }
            let Some(part) = cx.find(handle) else { return false };
            let held = cx.held_fields(part);
            let quantized = cx.quantized(part, queued.changed & held);
            if quantized != 0 {
                let fields = PartChange { part, handle, changed: quantized, age: cx.ages.get(handle) };
                let refused = self.motion.send(to.history, cx.store, fields, cx.capabilities.shapes, to.packer);
                queued.changed = queued.changed & !quantized | refused;
            }
            for (fields, has_rested) in [(&mut queued.changed, false), (&mut queued.rested, true)] {
                if *fields & held == 0 || cx.send_exact(part, *fields & held, has_rested, to) {
                    *fields = 0;
                }
            }
            queued.changed | queued.rested != 0
        });
        self.motion.end_flush(to.history, to.packer);
    }

    pub(super) fn handle_motion_ack(&mut self, first: u64, frames: u64) {
        self.motion.handle_ack(first, frames);
    }

    /// Writes every `latest` field that the peer may lack to the main log, because its connection is about to close.
    pub(super) fn send_reliably(self, cx: &SendContext<'_>, log: &mut Outbound, encoder: &mut FieldEncoder) {
        let not_queued = cx.active_fields.handles().filter(|handle| !self.parts.contains_key(*handle));
        for &handle in self.parts.keys().chain(not_queued) {
            if let Some(part) = cx.find(handle) {
                let mask = part.masks().latest & cx.held_fields(part);
                let fields = encoder.list(part, cx.store.part(part), mask, cx.capabilities);
                write_stamped(log, part, mask, cx.stamp, StateFrame::Change { handle, fields, effect: false });
            }
        }
    }
}
