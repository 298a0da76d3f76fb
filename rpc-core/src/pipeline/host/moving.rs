//! `latest` fields: by datagram while they change, once more reliably when they rest, and the nearest
//! and most important first when there is no room for all.

use std::{mem, ops::Range, time::Duration};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::replicate::{list_fields, write_stamped};
use crate::{
    pipeline::{
        datagrams::{FRAME_BYTES, Packer},
        latest::QUIET,
        outbound::Outbound,
    },
    state::{
        interest::Interest,
        store::{PartRef, Store},
    },
    surface::world::{ServerSide, World},
    vocabulary::{
        id::{AnyId, Handle},
        mask::{Mask, indices},
    },
    wire::frame::Frame,
};

/// What one part's change is taken to cost before it is encoded.
const USUAL_BYTES: usize = 64;
/// The most that a change adds to its fields.
const CHANGE_BYTES: usize = 12;

/// The parts whose `latest` fields have changed, and have not rested since.
#[derive(Default)]
pub(super) struct Moving {
    parts: IndexMap<Handle, Unrested, FxBuildHasher>,
    /// This flush's changes that all viewers get alike, each encoded once.
    shared: Vec<Shared>,
    frames: Vec<u8>,
}

struct Shared {
    handle: Handle,
    fresh: Mask,
    frame: Range<usize>,
}

#[derive(Default)]
struct Unrested {
    /// Changed since the last flush.
    fresh: Mask,
    changed_at: SmallVec<[(Mask, Duration); 2]>,
}

impl Moving {
    pub(super) fn note(&mut self, handle: Handle, fields: Mask, now: Duration) {
        let unrested = self.parts.entry(handle).or_default();
        unrested.fresh |= fields;
        for field in indices(fields).map(|index| 1 << index) {
            match unrested.changed_at.iter_mut().find(|(other, _)| *other == field) {
                Some((_, at)) => *at = now,
                None => unrested.changed_at.push((field, now)),
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }
}

/// What one peer has yet to be sent.
#[derive(Default)]
pub(super) struct Due {
    parts: IndexMap<Handle, Waiting, FxBuildHasher>,
    /// Its share of [`Moving::shared`]. It is empty between flushes.
    shared: Vec<u32>,
    was_short: bool,
}

#[derive(Default)]
struct Waiting {
    fresh: Mask,
    rested: Mask,
    /// Grows with every flush that passes it over, so nothing starves.
    priority: f32,
}

/// What [`Due::send`] reads.
pub(super) struct Scene<'a> {
    pub(super) store: &'a Store,
    pub(super) interest: &'a Interest,
    pub(super) moving: &'a Moving,
    pub(super) peer: usize,
    pub(super) stamp: u64,
}

impl Scene<'_> {
    fn find(&self, handle: Handle) -> Option<PartRef> {
        self.store.resolve(handle).filter(|&at| self.interest.sees(self.peer, self.store.part(at).object))
    }

    fn is_owner(&self, at: PartRef) -> bool {
        self.interest.owner(self.store.part(at).object) == Some(self.peer)
    }

    /// An object at the centre of the view, or one's own, counts eight times as much as one at the edge.
    fn weight(&self, at: PartRef) -> f32 {
        let remoteness = self.interest.remoteness(self.peer, self.store.part(at).object).unwrap_or(0.5);
        at.entry().descriptor.importance / if self.is_owner(at) { 1.0 } else { 1.0 + 7.0 * remoteness.min(1.0) }
    }
}

impl Due {
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.shared.is_empty()
    }

    fn add(&mut self, handle: Handle, fresh: Mask, rested: Mask) {
        let waiting = self.parts.entry(handle).or_default();
        waiting.fresh = (waiting.fresh | fresh) & !rested;
        waiting.rested = (waiting.rested | rested) & !fresh;
    }

    /// Has this flush's shared changes wait their turn with the rest.
    pub(super) fn queue_shared(&mut self, moving: &Moving) {
        while let Some(at) = self.shared.pop() {
            let Shared { handle, fresh, .. } = moving.shared[at as usize];
            self.add(handle, fresh, 0);
        }
    }

    /// Copies the shared changes out, if nothing has to compete with them for room.
    fn send_shared(&mut self, moving: &Moving, packer: &mut Packer<'_>) {
        let frames = || self.shared.iter().map(|&at| &moving.frames[moving.shared[at as usize].frame.clone()]);
        let needed = frames().map(<[u8]>::len).sum::<usize>() + self.parts.len() * USUAL_BYTES;
        if self.was_short || packer.room() < needed + needed / 8 {
            return self.queue_shared(moving);
        }
        frames().for_each(|frame| packer.pack_encoded(frame));
        self.shared.clear();
    }

    pub(super) fn send(
        &mut self,
        scene: &Scene<'_>,
        packer: &mut Packer<'_>,
        log: &mut Outbound,
        buffer: &mut Vec<u8>,
    ) {
        self.send_shared(scene.moving, packer);
        if mem::take(&mut self.was_short) || packer.room() < self.parts.len() * USUAL_BYTES {
            for (&handle, waiting) in &mut self.parts {
                waiting.priority += scene.find(handle).map_or(f32::INFINITY, |at| scene.weight(at));
            }
            self.parts.sort_unstable_by(|_, one, _, other| other.priority.total_cmp(&one.priority));
        }
        let mut done = 0;
        for (&handle, waiting) in &self.parts {
            if packer.room() == 0 {
                self.was_short = true;
                break;
            }
            done += 1;
            let Some(at) = scene.find(handle) else { continue };
            let held = at.entry().held_by(scene.is_owner(at));
            for (mask, is_rested) in [(waiting.fresh & held, false), (waiting.rested & held, true)] {
                if mask != 0 {
                    let fields = list_fields(buffer, at, scene.store.part(at), mask, &[]);
                    let (frame, len) = (Frame::Change { handle, fields, effect: false }, fields.len() + CHANGE_BYTES);
                    if is_rested || len > FRAME_BYTES {
                        packer.charge(len);
                        write_stamped(log, at, mask, scene.stamp, frame);
                    } else {
                        packer.pack(frame);
                    }
                }
            }
        }
        self.parts.drain(..done);
    }

    /// Sends all of it reliably, because the connection is about to close.
    pub(super) fn settle(&mut self, scene: &Scene<'_>, log: &mut Outbound, buffer: &mut Vec<u8>) {
        for &handle in
            self.parts.keys().chain(scene.moving.parts.keys().filter(|handle| !self.parts.contains_key(*handle)))
        {
            if let Some(at) = scene.find(handle) {
                let mask = at.entry().latest & at.entry().held_by(scene.is_owner(at));
                let fields = list_fields(buffer, at, scene.store.part(at), mask, &[]);
                write_stamped(log, at, mask, scene.stamp, Frame::Change { handle, fields, effect: false });
            }
        }
    }
}

impl World<ServerSide> {
    /// Marks this frame's change of an object's `latest` fields as a jump, so that clients do not
    /// interpolate across it. Call it before the change. False if there is no such object.
    pub fn teleport(&mut self, id: impl Into<AnyId>) -> bool {
        let Some(object) = self.store.slot_of(id.into()) else { return false };
        for at in self.store.objects[object].parts.clone().into_iter().filter(|at| at.entry().latest != 0) {
            let part = self.objects.store.part_mut(at);
            part.jumps = part.jumps.wrapping_add(1);
            self.side.moving.note(part.handle, at.entry().latest, self.hub.now);
        }
        true
    }

    /// Hands what has changed or come to rest to the peers who see it.
    pub(super) fn share_out_moves(&mut self) {
        let (side, store, now) = (&mut self.side, &self.objects.store, self.hub.now);
        let Moving { parts, shared, frames } = &mut side.moving;
        shared.clear();
        frames.clear();
        parts.retain(|&handle, unrested| {
            let Some(at) = store.resolve(handle) else { return false };
            let (fresh, mut rested) = (mem::take(&mut unrested.fresh), 0);
            unrested.changed_at.retain(|(field, changed_at)| {
                if fresh & *field != 0 {
                    *changed_at = now;
                }
                rested |= if now >= *changed_at + QUIET { *field } else { 0 };
                rested & *field == 0
            });
            let viewers = side.interest.viewers(store.part(at).object);
            let is_alike = fresh != 0 && rested == 0 && fresh & at.entry().owner_only == 0;
            let fields = is_alike.then(|| list_fields(&mut side.scratch.fields, at, store.part(at), fresh, &[]));
            if let Some(fields) = fields.filter(|fields| fields.len() + CHANGE_BYTES <= FRAME_BYTES) {
                let start = frames.len();
                Frame::Change { handle, fields, effect: false }.write(frames);
                viewers.iter().for_each(|&slot| side.peers.touch(slot as usize).due.shared.push(shared.len() as u32));
                shared.push(Shared { handle, fresh, frame: start..frames.len() });
            } else if fresh | rested != 0 {
                viewers.iter().for_each(|&slot| side.peers.touch(slot as usize).due.add(handle, fresh, rested));
            }
            !unrested.changed_at.is_empty()
        });
    }
}
