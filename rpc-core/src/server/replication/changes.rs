//! Publishing: finds the fields that have changed, and sends them to the peers that hold them.
//!
//! A mutable borrow marks a part as dirty. Publishing encodes the part's fields, and compares them with its baseline.
//! A reliable field that differs is written to the main log at once, unless the peer is behind. A `latest` field waits
//! for the flush.

use std::{mem, ops::Range};

use super::{
    Buffers, Cause, ReplicationContext, Replicator,
    frames::{Arguments, References, write_stamped},
    permit::PERMIT,
};
use crate::{
    events::{Emitter, Fault, Payload, Topic},
    schema::TypeEntry,
    server::prefetch::{Work, is_large, prefetch_parts},
    store::{Baseline, Part, PartKey, Store},
    types::{AnyId, CallError, Limit, Mask, PeerId, PeerKey, Reason, catch_panic, indices},
    wire::{Fields, MIN_PATCHED_BYTES, StateFrame, patch_allowance},
    world::Env,
};

/// A reliable broadcast that has just been sent. Its recipients get the changes that it caused as its effects.
pub(super) struct SentBroadcast<'a> {
    /// Sorted.
    pub(super) recipients: &'a [PeerKey],
    /// For the peers without `shapes`, and for those with them.
    pub(super) arguments: [Arguments<'a>; 2],
}

impl Replicator {
    /// Publishes every pending change.
    #[inline]
    pub(super) fn publish(&mut self, cx: &mut ReplicationContext<'_>) {
        if cx.store.has_dirty() {
            self.publish_after(cx, None);
        }
    }

    /// Publishes every pending change, as the effects of the broadcast if there is one.
    pub(super) fn publish_after(&mut self, cx: &mut ReplicationContext<'_>, broadcast: Option<&SentBroadcast<'_>>) {
        let mut dirty = mem::take(&mut self.buffers.dirty);
        // Nothing below may unwind, or the remaining parts would keep their dirty flag and never be listed again.
        cx.store.swap_dirty(&mut dirty);
        let needs_prefetch = dirty.len() > 1 && is_large(cx.store);
        for (turn, &key) in dirty.iter().enumerate() {
            if needs_prefetch {
                self.prefetch(cx.store, &dirty, turn);
            }
            self.publish_part(cx, key, broadcast);
        }
        dirty.clear();
        self.buffers.dirty = dirty;
        cx.peers.relay_meter().note_published();
    }

    #[inline(never)] // It keeps the loop over the dirty parts small.
    fn prefetch(&self, store: &Store, dirty: &[PartKey], turn: usize) {
        prefetch_parts(store, &self.interest, Work::Publish, dirty, turn, |&key| key);
    }

    #[inline(always)] // For the `oneway` benchmark.
    fn publish_part(&mut self, cx: &mut ReplicationContext<'_>, key: PartKey, broadcast: Option<&SentBroadcast<'_>>) {
        let Some(part) = cx.store.clean(key) else { return };
        let (object, entry) = (part.object, key.type_entry());
        if entry.descriptor.has_position {
            self.update_position(part, cx.events);
        }
        // A part that nobody sees or listens to is encoded only when somebody starts to.
        part.is_stale = !self.interest.is_seen(object) && !cx.events.has_listeners(Topic::lifecycle(key.type_index()));
        let changed = if part.is_stale { 0 } else { self.diff(key, entry, part, cx.events, cx.env) };
        cx.note_unsaved(object);
        if self.cause != Cause::default() {
            self.note_cause(cx, key, changed);
        }
        if changed != 0 {
            self.send_changes(cx, key, changed, broadcast);
            cx.events.emit_lifecycle(cx.store.part(key).id, key, Payload::Changed(changed));
        }
    }

    /// Brings a part's baseline up to date, if it is stale. Nobody sees such a part, so there is nothing to send.
    pub(super) fn refresh_baseline(&mut self, cx: &mut ReplicationContext<'_>, key: PartKey) {
        let part = cx.store.part_mut(key);
        if part.is_stale {
            self.diff(key, key.type_entry(), part, cx.events, cx.env);
        }
    }

    /// Brings a part's baseline up to date, and returns the fields that differed.
    #[inline(always)] // For the `oneway` benchmark.
    fn diff(&mut self, key: PartKey, entry: &TypeEntry, part: &mut Part, events: &mut dyn Emitter, env: &Env) -> Mask {
        let Some(value) = &part.value else { return 0 };
        let mut changed = 0;
        self.buffers.previous.clear();
        part.is_stale = false;
        for field in indices(entry.masks.replicated()) {
            let bytes = &mut self.buffers.value;
            bytes.clear();
            let encoded = catch_panic(|| value.encode_field(field, bytes, env.options())).unwrap_or_else(Err);
            if encoded.is_ok() && part.baseline.matches(field, bytes) {
                continue;
            }
            match encoded.and_then(|()| self.buffers.store_value(&mut part.baseline, entry, field, env)) {
                Ok(()) => changed |= 1 << field,
                Err(reason) => report_unsendable(part.id, entry, field, reason, events),
            }
        }
        if changed & entry.masks.latest != 0 {
            self.stamp = self.stamp.wrapping_add(1);
            self.history.note_change(key, part.handle, changed);
        }
        changed
    }

    /// Tells interest management where the part's object is, if this part has the `position` field.
    #[inline(never)] // It keeps the loop over the dirty parts small.
    pub(super) fn update_position(&mut self, part: &Part, events: &mut dyn Emitter) {
        let Some(value) = &part.value else { return };
        match catch_panic(|| value.position()) {
            Ok(None) => {}
            Ok(Some(xyz)) => self.interest.set_point(part.object, Some(self.plane.project(xyz))),
            Err(reason) => {
                events.fault(PeerId::SERVER, Fault::Panicked(CallError::new("Position::xyz", Some(part.id), reason)))
            }
        }
    }

    #[inline(never)] // It keeps the loop over the dirty parts small.
    fn send_changes(
        &mut self,
        cx: &mut ReplicationContext<'_>,
        key: PartKey,
        changed: Mask,
        broadcast: Option<&SentBroadcast<'_>>,
    ) {
        let masks = key.masks();
        let Part { object, handle, .. } = *cx.store.part(key);
        let viewers = self.interest.viewers(object);
        let recipients = broadcast.map_or(&[][..], |broadcast| broadcast.recipients);
        // The recipients of a broadcast get all of its effects reliably, `latest` fields included.
        if changed & masks.latest != 0 && viewers != recipients {
            self.active_fields.note_change(key, handle, changed & masks.latest, cx.env.now());
        }
        if changed & !masks.latest == 0 && recipients.is_empty() {
            return;
        }
        let Buffers { encoder, previous, lists, .. } = &mut self.buffers;
        lists.clear();
        for &peer in viewers {
            let effect = recipients.binary_search(&peer).is_ok();
            let mask =
                changed & self.interest.held_fields(peer, object, masks) & if effect { !0 } else { !masks.latest };
            if mask == 0 {
                continue;
            }
            // Effects belong to their call, so they are merged only if the backlog leaves no choice.
            let must_merge =
                if effect { cx.peers.is_far_behind(peer) } else { cx.peers.check_backlog(peer).merges_changes() };
            if must_merge {
                let cause = cx.peers.relay_meter().cause_of(handle);
                cx.peers.mark_for_flush(peer).merged_changes(PERMIT).0.add(handle, mask & !masks.latest, cause);
                if mask & masks.latest != 0 {
                    self.active_fields.note_change(key, handle, mask & masks.latest, cx.env.now());
                }
                continue;
            }
            let capabilities = cx.peers[peer].capabilities();
            let is_patched = cx.reserve_patches(peer, key, previous.sizes(cx.store.part(key), mask));
            let fields =
                lists.get_or_encode(ListKind { mask, effect, has_shapes: capabilities.shapes, is_patched }, || {
                    let arguments =
                        broadcast.filter(|_| effect).map(|it| &it.arguments[usize::from(capabilities.shapes)]);
                    let references = References { arguments, previous: is_patched.then_some(previous) };
                    encoder.list_with(key, cx.store.part(key), mask, capabilities, references)
                });
            let frame = StateFrame::Change { handle, fields, effect };
            write_stamped(&mut cx.session(peer).outbound, key, mask, self.stamp, frame);
        }
    }
}

impl Buffers {
    /// Makes the value that has just been encoded a field's baseline. The old one is kept if a patch may need it.
    #[inline(never)] // It keeps the loop over the dirty parts small.
    fn store_value(
        &mut self,
        baseline: &mut Baseline,
        entry: &TypeEntry,
        field: usize,
        env: &Env,
    ) -> Result<(), Reason> {
        if self.value.len() > env.limits().field_bytes {
            return Err(Reason::OverLimit(Limit::FieldBytes));
        }
        let old = baseline.get(field);
        if self.value.len().min(old.len()) >= MIN_PATCHED_BYTES && entry.masks.latest & 1 << field == 0 {
            self.previous.add(field, old.to_vec());
        }
        baseline.overwrite(field, &self.value);
        Ok(())
    }
}

#[cold]
fn report_unsendable(id: AnyId, entry: &TypeEntry, field: usize, reason: Reason, events: &mut dyn Emitter) {
    events.fault(PeerId::SERVER, Fault::dropped(CallError::new(entry.field_name(field), Some(id), reason)));
}

impl ReplicationContext<'_> {
    /// Decides whether a peer gets patches for a part's values of these [`sizes`](super::frames::PreviousValues::sizes).
    #[inline]
    fn reserve_patches(&mut self, peer: PeerKey, part: PartKey, sizes: Option<(usize, usize)>) -> bool {
        let Some((largest, total)) = sizes else { return false };
        let peer = &mut self.peers[peer];
        let max_bytes = peer.capabilities().patch_bytes;
        // A peer with merged changes has missed values, and a new viewer of a replaced part was sent none.
        let holds_previous = !peer.has_merged_changes() && self.store.part(part).fields_for_new_holder(!0) != 0;
        holds_previous
            && largest <= max_bytes
            && peer.session_mut(PERMIT).outbound.reserve_patches(total, patch_allowance(max_bytes))
    }
}

/// Viewers with the same kind of list get the same bytes.
#[derive(Clone, Copy, PartialEq)]
struct ListKind {
    mask: Mask,
    effect: bool,
    has_shapes: bool,
    is_patched: bool,
}

/// The lists of fields of one change, so that each kind is encoded once.
#[derive(Default)]
pub(super) struct EncodedLists {
    kinds: Vec<(ListKind, Range<usize>)>,
    bytes: Vec<u8>,
}

impl EncodedLists {
    fn clear(&mut self) {
        self.kinds.clear();
        self.bytes.clear();
    }

    #[inline]
    fn get_or_encode<'e>(&mut self, kind: ListKind, encode: impl FnOnce() -> Fields<'e>) -> Fields<'_> {
        let known = self.kinds.iter().position(|(other, _)| *other == kind);
        let position = known.unwrap_or_else(|| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(encode().as_bytes());
            self.kinds.push((kind, start..self.bytes.len()));
            self.kinds.len() - 1
        });
        Fields::from_bytes(&self.bytes[self.kinds[position].1.clone()])
    }
}
