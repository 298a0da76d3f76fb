//! Decides when a `latest` field is sent: as a datagram in each flush in which it has changed, and once more, reliably,
//! when it has come to rest. The reliable copy makes sure that the last value arrives whatever was lost.

use std::{mem, time::Duration};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{frames::FieldEncoder, motion::MotionHistory, shared_changes::SharedChanges, step_ages::StepAges};
use crate::{
    codec::MAX_GROWTH_BYTES,
    interest::Interest,
    session::{FRAME_BYTES, IDLE_RESEND_DELAY},
    store::{Part, PartKey, Store},
    types::{Handle, Mask, PeerKey, TypeIndex, indices},
    wire::FieldKey,
};

/// The most bytes that a `Change` frame adds to its list of fields.
pub(super) const CHANGE_HEADER_BYTES: usize = 12;

/// Whether a change of these fields surely fits a datagram, whatever form it takes.
fn fits_datagram(part: &Part, fields: Mask) -> bool {
    /// The teleport count, the age, and the end of the list.
    const LIST_BYTES: usize = 14;
    let entries: usize = indices(fields).map(|field| 2 + MAX_GROWTH_BYTES + part.baseline.get(field).len()).sum();
    CHANGE_HEADER_BYTES + LIST_BYTES + entries <= FRAME_BYTES
}

/// What one viewer must be sent about one part.
#[derive(Clone, Copy)]
pub(super) enum LatestUpdate {
    /// The shared changes at the positions `first..end`.
    Shared { first: u32, end: u32 },
    /// Fields that must be encoded for this viewer alone.
    Fields { handle: Handle, changed: Mask, rested: Mask },
}

/// Shared changes that follow one another and have the same viewers, as the objects of one room do. Each viewer is
/// given all of them at once.
#[derive(Default)]
struct SharedRun<'a> {
    viewers: &'a [PeerKey],
    first: u32,
    end: u32,
}

impl<'a> SharedRun<'a> {
    #[inline]
    fn add(&mut self, position: u32, viewers: &'a [PeerKey], queue: &mut impl FnMut(PeerKey, LatestUpdate)) {
        if position != self.end || viewers != self.viewers {
            self.finish(queue);
            (self.viewers, self.first) = (viewers, position);
        }
        self.end = position + 1;
    }

    fn finish(&mut self, queue: &mut impl FnMut(PeerKey, LatestUpdate)) {
        let Self { viewers, first, end } = mem::take(self);
        for &peer in viewers {
            queue(peer, LatestUpdate::Shared { first, end });
        }
    }
}

/// What a flush reads to find the `latest` fields that it must send.
#[derive(Clone, Copy)]
pub(super) struct LatestSources<'a> {
    pub(super) store: &'a Store,
    pub(super) interest: &'a Interest,
    pub(super) ages: &'a StepAges,
    pub(super) now: Duration,
}

#[derive(Default)]
struct ActivePart {
    type_index: TypeIndex,
    /// The fields that have changed since the last flush.
    changed: Mask,
    /// Each field that has not come to rest, as a mask of one bit, and when it last changed.
    changed_at: SmallVec<[(Mask, Duration); 2]>,
}

impl ActivePart {
    /// Returns the fields that have changed since the last flush, and those that have come to rest.
    fn poll(&mut self, now: Duration) -> (Mask, Mask) {
        let changed = mem::take(&mut self.changed);
        let mut rested = 0;
        self.changed_at.retain(|(field, changed_at)| {
            if changed & *field != 0 {
                *changed_at = now;
            }
            let has_rested = now >= *changed_at + IDLE_RESEND_DELAY;
            if has_rested {
                rested |= *field;
            }
            !has_rested
        });
        (changed, rested)
    }
}

/// The parts whose `latest` fields have changed, and have not come to rest since.
#[derive(Default)]
pub(super) struct ActiveFields {
    parts: IndexMap<Handle, ActivePart, FxBuildHasher>,
    /// Whether parts have been added since they were last sorted.
    is_unsorted: bool,
    /// The shared changes of the current flush.
    pub(super) shared: SharedChanges,
}

impl ActiveFields {
    pub(super) fn note_change(&mut self, key: PartKey, handle: Handle, fields: Mask, now: Duration) {
        let part = self.parts.entry(handle).or_insert_with(|| {
            self.is_unsorted = true;
            ActivePart { type_index: key.type_index(), ..ActivePart::default() }
        });
        part.changed |= fields;
        for field in indices(fields).map(|index| 1 << index) {
            match part.changed_at.iter_mut().find(|(other, _)| *other == field) {
                Some((_, changed_at)) => *changed_at = now,
                None => part.changed_at.push((field, now)),
            }
        }
    }

    /// Calls `queue` for each viewer of each part whose fields have changed or have come to rest.
    pub(super) fn queue_latest_fields(
        &mut self,
        LatestSources { store, interest, ages, now }: LatestSources<'_>,
        encoder: &mut FieldEncoder,
        motion: &mut MotionHistory,
        mut queue: impl FnMut(PeerKey, LatestUpdate),
    ) {
        self.shared.clear();
        // Changes take fewer bytes when those of one type follow each other, in the order of their handles.
        if mem::take(&mut self.is_unsorted) {
            self.parts.sort_by(|handle, one, other_handle, other| {
                (one.type_index, handle).cmp(&(other.type_index, other_handle))
            });
        }
        let mut run = SharedRun::default();
        self.parts.retain(|&handle, active| {
            let Some(key) = store.resolve(handle) else { return false };
            let part = store.part(key);
            let (changed, rested) = active.poll(now);
            for field in indices(changed & key.masks().quantized) {
                motion.note_change(FieldKey::new(handle, field));
            }
            let fields = LatestUpdate::Fields { handle, changed, rested };
            let public = changed & key.masks().shared;
            let is_shared = public != 0 && rested & key.masks().shared == 0 && fits_datagram(part, public);
            let position = is_shared.then(|| self.shared.add(key, part, public, ages.get(handle), encoder));
            let for_most = position.map_or(fields, |first| LatestUpdate::Shared { first, end: first + 1 });
            let is_public = (changed | rested) & key.masks().shared != 0;
            let private = (changed | rested) & !key.masks().shared;
            if let Some(position) = position.filter(|_| private == 0) {
                run.add(position, interest.viewers(part.object), &mut queue);
            } else if is_public || private & key.masks().group_only != 0 {
                run.finish(&mut queue);
                for &peer in interest.viewers(part.object) {
                    if private != 0 && private & interest.held_fields(peer, part.object, key.masks()) != 0 {
                        queue(peer, fields);
                    } else if is_public {
                        queue(peer, for_most);
                    }
                }
            } else if let Some(owner) = interest.owner(part.object).filter(|_| private != 0) {
                queue(owner, fields);
            }
            !active.changed_at.is_empty()
        });
        run.finish(&mut queue);
    }

    pub(super) fn handles(&self) -> impl Iterator<Item = &Handle> {
        self.parts.keys()
    }

    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }
}
