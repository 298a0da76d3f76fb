//! Decides when a `latest` field is sent: as a datagram in each flush in which it has changed, and once more, reliably,
//! when it has come to rest. The reliable copy makes sure that the last value arrives whatever was lost.

use std::{mem, ops::Range, time::Duration};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::frames::{Arguments, list_fields};
use crate::{
    interest::Viewers,
    session::{FRAME_BYTES, IDLE_RESEND_DELAY},
    store::Store,
    types::{Handle, Mask, PeerKey, indices},
    wire::StateFrame,
};

/// The most bytes that a `Change` frame adds to its list of fields.
pub(super) const CHANGE_HEADER_BYTES: usize = 12;

/// What one viewer must be sent about one part.
#[derive(Clone, Copy)]
pub(super) enum LatestUpdate {
    /// The [`SharedChange`] at this position.
    Shared(u32),
    /// Fields that must be encoded for this viewer alone.
    Fields { handle: Handle, changed: Mask, rested: Mask },
}

/// A change that every viewer gets alike, so that its frame is encoded once.
pub(super) struct SharedChange {
    pub(super) handle: Handle,
    pub(super) changed: Mask,
    frame: Range<usize>,
}

#[derive(Default)]
struct ActivePart {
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
    /// The shared changes of the current flush.
    shared: Vec<SharedChange>,
    shared_frames: Vec<u8>,
}

impl ActiveFields {
    pub(super) fn note_change(&mut self, handle: Handle, fields: Mask, now: Duration) {
        let part = self.parts.entry(handle).or_default();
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
        store: &Store,
        viewers: &Viewers,
        now: Duration,
        buffer: &mut Vec<u8>,
        mut queue: impl FnMut(PeerKey, LatestUpdate),
    ) {
        self.shared.clear();
        self.shared_frames.clear();
        self.parts.retain(|&handle, active| {
            let Some(key) = store.resolve(handle) else { return false };
            let part = store.part(key);
            let (changed, rested) = active.poll(now);
            let is_alike_for_all = changed != 0 && rested == 0 && changed & key.masks().owner_only == 0;
            let fields = is_alike_for_all.then(|| list_fields(buffer, key, part, changed, &Arguments::none()));
            let update = match fields.filter(|fields| fields.len() + CHANGE_HEADER_BYTES <= FRAME_BYTES) {
                Some(fields) => {
                    let start = self.shared_frames.len();
                    StateFrame::Change { handle, fields, effect: false }.write(&mut self.shared_frames);
                    self.shared.push(SharedChange { handle, changed, frame: start..self.shared_frames.len() });
                    LatestUpdate::Shared(self.shared.len() as u32 - 1)
                }
                None => LatestUpdate::Fields { handle, changed, rested },
            };
            if changed | rested != 0 {
                for &peer in viewers.viewers(part.object) {
                    queue(peer, update);
                }
            }
            !active.changed_at.is_empty()
        });
    }

    pub(super) fn shared(&self, position: u32) -> &SharedChange {
        &self.shared[position as usize]
    }

    #[inline]
    pub(super) fn shared_frame(&self, position: u32) -> &[u8] {
        &self.shared_frames[self.shared(position).frame.clone()]
    }

    pub(super) fn handles(&self) -> impl Iterator<Item = &Handle> {
        self.parts.keys()
    }

    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }
}
