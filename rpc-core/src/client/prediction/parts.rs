//! The parts that predicted calls have borrowed mutably: what was predicted for them, and whether that held.

use std::{mem, time::Duration};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::de::DeserializeOwned;

use super::{
    smoother::{DrawContext, Smoother},
    step_clock::Turn,
};
use crate::{
    client::interpolation::InterpolationBuffer,
    codec::{self, CodecOptions, Encoded},
    store::{Part, PartKey, Store},
    types::{AnyId, Handle, Mask, PeerId, TypeIndex, catch_panic, indices},
    world::Interpolate,
};

/// After a longer frame, a value is drawn where it is.
const MAX_FRAME: Duration = Duration::from_millis(250);

/// The call that has just run.
#[derive(Clone, Copy)]
pub(in crate::client) struct Borrower {
    pub(in crate::client) number: u64,
    pub(in crate::client) turn: Option<Turn>,
}

#[derive(Default)]
struct PredictedPart {
    /// It is `None` for a stand-in, and for a real part that has only just replaced one.
    handle: Option<Handle>,
    /// The newest call that has borrowed the part.
    last_call: u64,
    /// When a call last borrowed it, on the step clock. It is `None` if a call has only spawned it.
    borrowed_at: Option<Duration>,
    /// Each field as the calls have left it. The list is empty if no unconfirmed call had borrowed the part.
    expected: Vec<Encoded>,
    /// The fields in which `expected` differs from the server's values.
    written: Mask,
    /// One for each `latest` field, with its index.
    smoothers: Vec<(usize, Smoother)>,
    /// Whether `interpolated` follows the prediction, and not the server's updates.
    is_drawn_predicted: bool,
}

impl PredictedPart {
    fn new(key: PartKey) -> Self {
        Self {
            smoothers: indices(key.masks().latest).map(|field| (field, Smoother::default())).collect(),
            ..Self::default()
        }
    }

    /// Returns a field that the server's values have changed, if there is one. Of the reliable fields, only those count
    /// that the calls have written, since the others were never predicted.
    fn find_correction(&self, key: PartKey, part: &Part, held: Mask, options: CodecOptions) -> Option<usize> {
        indices(held).take_while(|&field| field < self.expected.len()).find(|&field| {
            let value = encode(part, field, options);
            let was_predicted = (self.written | key.masks().latest) & 1 << field != 0;
            *self.expected[field] != *value && (was_predicted || part.baseline.get(field) != value)
        })
    }
}

/// Returns a field's present value, or nothing if it cannot be encoded.
fn encode(part: &Part, field: usize, options: CodecOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    let result = part.value.as_ref().map(|value| catch_panic(|| value.encode_field(field, &mut bytes, options)));
    if matches!(result, Some(Ok(Ok(())))) { bytes } else { Vec::new() }
}

#[derive(Default)]
pub(in crate::client) struct PredictedParts {
    parts: IndexMap<(AnyId, TypeIndex), PredictedPart, FxBuildHasher>,
    /// The parts that differ from the server's values, and that the next poll must therefore undo.
    written: IndexSet<Handle, FxBuildHasher>,
    /// The objects that the last poll has undone or replayed, or that a call has predicted since.
    touched: IndexSet<AnyId, FxBuildHasher>,
    /// The step clock's time at the last replay.
    replayed_at: Duration,
    corrections: u64,
}

impl PredictedParts {
    pub(in crate::client) fn corrections(&self) -> u64 {
        self.corrections
    }

    pub(in crate::client) fn touched(&self) -> impl Iterator<Item = AnyId> {
        self.touched.iter().copied()
    }

    pub(super) fn clear(&mut self) {
        self.parts.clear();
    }

    /// Notes that no call is unconfirmed any more, although none was confirmed.
    pub(super) fn release(&mut self) {
        for part in self.parts.values_mut() {
            part.last_call = 0;
            part.expected.clear();
        }
    }

    /// Marks every written part as dirty, so that it is reverted with the game's other writes.
    pub(in crate::client) fn undo(&mut self, store: &mut Store) {
        self.touched.clear();
        self.touched.extend(self.parts.iter().filter(|(_, part)| !part.expected.is_empty()).map(|((id, _), _)| id));
        for handle in self.written.drain(..) {
            if let Some(key) = store.resolve(handle) {
                store.mark_dirty(key);
            }
        }
    }

    /// Returns the parts that have been borrowed since the last time, and takes over the duty to undo them.
    pub(in crate::client) fn take_dirty(&mut self, store: &mut Store) -> Vec<PartKey> {
        let mut dirty = Vec::new();
        store.swap_dirty(&mut dirty);
        dirty.retain(|&key| store.clean(key).is_some());
        self.written.extend(dirty.iter().map(|&key| store.part(key).handle));
        dirty
    }

    /// Notes a stand-in's part that a call has just spawned.
    pub(in crate::client) fn note_spawn(&mut self, key: PartKey, store: &Store, call: u64, options: CodecOptions) {
        let part = store.part(key);
        let predicted = self.parts.entry((part.id, key.type_index())).or_insert_with(|| PredictedPart::new(key));
        predicted.last_call = predicted.last_call.max(call);
        predicted.is_drawn_predicted = true;
        for (field, smoother) in &mut predicted.smoothers {
            smoother.restart_from(&encode(part, *field, options));
        }
        self.touched.insert(part.id);
    }

    /// Notes that a call has borrowed a part mutably.
    pub(in crate::client) fn note_borrow(
        &mut self,
        key: PartKey,
        store: &mut Store,
        call: Borrower,
        samples: &InterpolationBuffer,
        cx: DrawContext,
    ) {
        let part = store.part_mut(key);
        part.is_predicted = true;
        let predicted = self.parts.entry((part.id, key.type_index())).or_insert_with(|| PredictedPart::new(key));
        for (field, smoother) in &mut predicted.smoothers {
            if !predicted.is_drawn_predicted {
                let (ordinary, teleports) =
                    (samples.blend(part.handle, *field), samples.teleports(part.handle, *field));
                smoother.switch_on(ordinary, part.baseline.get(*field), teleports, cx.time);
            }
            smoother.advance(&encode(part, *field, cx.options), call.turn);
        }
        predicted.handle = Some(part.handle).filter(|_| !part.id.is_stand_in());
        predicted.last_call = predicted.last_call.max(call.number);
        predicted.borrowed_at = Some(cx.time);
        predicted.is_drawn_predicted = true;
        self.touched.insert(part.id);
    }

    /// Keeps the values of the parts that the calls from number `first` on have borrowed or spawned.
    pub(in crate::client) fn keep_values(&mut self, store: &Store, first: u64, options: CodecOptions) {
        for (&(id, type_index), predicted) in self.parts.iter_mut().filter(|(_, part)| part.last_call >= first) {
            let Some(key) = store.find_part(id, type_index) else { continue };
            let part = store.part(key);
            let fields = 0..(Mask::BITS - key.masks().replicated().leading_zeros()) as usize;
            predicted.expected = fields.map(|field| Encoded::from_vec(encode(part, field, options))).collect();
            let is_written =
                |(field, value): (usize, &Encoded)| Mask::from(part.baseline.get(field) != &value[..]) << field;
            predicted.written = predicted.expected.iter().enumerate().map(is_written).sum();
        }
    }

    /// Lets a real object go on where its stand-in was.
    pub(super) fn inherit(&mut self, stand_in: AnyId, real: AnyId) {
        let keys: Vec<_> = self.parts.keys().filter(|(id, _)| *id == stand_in).copied().collect();
        for key @ (_, type_index) in keys {
            if let Some(part) = self.parts.swap_remove(&key) {
                self.parts.insert((real, type_index), part);
            }
        }
        // A field that held the stand-in's id is expected to hold the real one.
        let [old, new] = [stand_in, real].map(|id| {
            let mut bytes = Vec::new();
            codec::encode_own(&id, &mut bytes);
            bytes
        });
        for value in self.parts.values_mut().flat_map(|part| &mut part.expected) {
            while let Some(start) = value.windows(old.len()).position(|bytes| bytes == old).filter(|_| old != new) {
                *value = [&value[..start], &new, &value[start + old.len()..]].concat().into();
            }
        }
    }

    /// Tells each part whether an unconfirmed call has borrowed it.
    #[inline]
    pub(super) fn mark_predicted(&self, store: &mut Store, confirmed: u64) {
        for (&(id, type_index), predicted) in &self.parts {
            if let Some(part) = store.find_part(id, type_index).map(|key| store.part_mut(key)) {
                let is_same = predicted.handle.is_none_or(|handle| handle == part.handle);
                part.is_predicted = is_same && predicted.last_call > confirmed;
            }
        }
    }

    /// Call it when the server's values are in place, and no call has been replayed yet.
    pub(in crate::client) fn begin_replay(&mut self, store: &Store, time: Duration) {
        self.parts.retain(|&(id, type_index), predicted| {
            let part = store.find_part(id, type_index).map(|key| store.part(key));
            for (field, smoother) in predicted.smoothers.iter_mut().filter(|_| predicted.is_drawn_predicted) {
                smoother.begin_replay(time);
                smoother.restart_from(part.map_or(&[], |part| part.baseline.get(*field)));
            }
            // A part that was attached or spawned again under the same id has nothing to do with the old one.
            part.map_or(id.is_stand_in(), |part| *predicted.handle.get_or_insert(part.handle) == part.handle)
        });
    }

    /// Call it when the calls that had run before have been replayed. It counts and hides the corrections.
    pub(in crate::client) fn end_replay(
        &mut self,
        store: &Store,
        me: PeerId,
        window: Duration,
        samples: &InterpolationBuffer,
        cx: DrawContext,
    ) {
        let may_jump = cx.time.saturating_sub(mem::replace(&mut self.replayed_at, cx.time)) > MAX_FRAME;
        let mut is_corrected = false;
        self.parts.retain(|&(id, type_index), predicted| {
            let Some(key) = store.find_part(id, type_index) else {
                tracing::debug!(%id, "a predicted spawn did not happen");
                is_corrected |= !predicted.expected.is_empty();
                return false;
            };
            let part = store.part(key);
            let is_member = indices(key.masks().group_only).any(|field| !part.baseline.get(field).is_empty());
            let held = key.masks().held_by(store.object(part.object).owner == me, is_member);
            if let Some(field) = predicted.find_correction(key, part, held, cx.options) {
                tracing::debug!(%id, field = key.type_entry().field_name(field), "a prediction was corrected");
                is_corrected = true;
            }
            predicted.expected.clear();

            let was_drawn_predicted = predicted.is_drawn_predicted;
            let is_recent = predicted.borrowed_at.is_some_and(|time| time + window >= cx.time);
            predicted.is_drawn_predicted &= is_recent || id.is_stand_in();
            let mut has_offsets = false;
            for (field, smoother) in &mut predicted.smoothers {
                smoother.end_replay(samples.teleports(part.handle, *field), may_jump, cx.time);
                if was_drawn_predicted && !predicted.is_drawn_predicted {
                    smoother.switch_off(samples.blend(part.handle, *field), cx.time);
                }
                has_offsets |= smoother.fade(cx.time);
            }
            predicted.is_drawn_predicted || has_offsets || part.is_predicted
        });
        self.corrections += u64::from(is_corrected);
    }

    /// Returns what to draw for a field. `ordinary` gives what interpolation alone would draw.
    pub(in crate::client) fn draw<V: Interpolate + DeserializeOwned>(
        &self,
        part: (AnyId, TypeIndex),
        field: usize,
        cx: DrawContext,
        ordinary: impl FnOnce() -> Option<V>,
    ) -> Option<V> {
        let Some(predicted) = self.parts.get(&part) else { return ordinary() };
        let (_, smoother) = predicted.smoothers.iter().find(|(index, _)| *index == field)?;
        let value = if predicted.is_drawn_predicted { smoother.predicted(cx) } else { ordinary() };
        Some(smoother.add_offsets(value?, cx))
    }
}
