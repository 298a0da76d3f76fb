//! Finds which fields have changed, and writes them to the logs of those who hold them.

use std::{iter, mem, time::Duration};

use super::{Host, prefetch::Work};
use crate::{
    pipeline::{dispatch::survive, outbound::Outbound},
    state::{
        events::{Body, Fault, Topic},
        store::{Part, PartRef},
    },
    surface::{
        hub::Hub,
        world::{ServerSide, World},
    },
    vocabulary::{
        codec,
        id::PeerId,
        limits::Limit,
        mask::{Mask, indices},
        reason::{CallError, Reason},
    },
    wire::frame::{Entry, Fields, Frame},
};

/// Buffers that are kept, so that publishing allocates nothing.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) recipients: Vec<u32>,
    pub(super) fields: Vec<u8>,
    dirty: Vec<PartRef>,
}

/// Lists a part's published values. One that equals an argument in `args` refers to it.
pub(super) fn list_fields<'o>(out: &'o mut Vec<u8>, at: PartRef, part: &Part, mask: Mask, args: &[u8]) -> Fields<'o> {
    let jumps = (part.jumps != 0 && mask & at.entry().latest != 0).then_some(Entry::Jumps(part.jumps.into()));
    let values = indices(mask).filter(|&field| !part.published[field].is_empty()).map(|field| {
        let bytes = &part.published[field][..];
        match codec::elements(args).and_then(|mut args| args.position(|arg| arg == bytes)) {
            Some(position) => Entry::Argument { field, position },
            None => Entry::Value { field, bytes },
        }
    });
    Fields::write(out, jumps.into_iter().chain(values))
}

/// Writes a frame that holds the fields in `mask`, after the stamp that its `latest` ones need.
#[inline]
pub(super) fn write_stamped(log: &mut Outbound, at: PartRef, mask: Mask, stamp: u64, frame: Frame<'_>) {
    if mask & at.entry().latest != 0 {
        log.stamp(stamp);
    }
    log.write(0, frame);
}

/// Most fields are a few bytes, for which a loop is quicker than a call of `memcmp`.
#[inline]
fn is_same(bytes: &[u8], other: &[u8]) -> bool {
    bytes.len() == other.len()
        && if bytes.len() <= 8 { iter::zip(bytes, other).all(|(a, b)| a == b) } else { bytes == other }
}

impl Host {
    /// Brings a part's published values up to date, and says which differed.
    #[inline(always)]
    fn capture(&mut self, hub: &mut Hub, now: Duration, at: PartRef, part: &mut Part) -> Mask {
        let (entry, bytes, mut changed) = (at.entry(), &mut self.scratch.fields, 0);
        let Some(value) = &part.value else { return 0 };
        part.is_stale = false;
        for field in indices(entry.held_by(true)) {
            let published = &mut part.published[field];
            bytes.clear();
            match survive(|| value.encode_field(field, bytes, hub.rules)).unwrap_or_else(Err) {
                Ok(()) if is_same(bytes, published) => {}
                Ok(()) if bytes.len() <= hub.limits.field_bytes => {
                    published.clear();
                    published.extend_from_slice(bytes);
                    changed |= 1 << field;
                }
                unsendable => {
                    let reason = unsendable.err().unwrap_or(Reason::OverLimit(Limit::FieldBytes));
                    let error = CallError::new(entry.field_name(field), Some(part.id), reason);
                    hub.fault(PeerId::SERVER, now, Fault::dropped(error));
                }
            }
        }
        if changed & entry.latest != 0 {
            self.stamp = self.stamp.wrapping_add(1);
        }
        changed
    }

    /// Tells the grid where a part is, if it has the position.
    #[inline(always)]
    fn locate(&mut self, hub: &mut Hub, now: Duration, part: &Part) {
        let Some(value) = &part.value else { return };
        match survive(|| value.position()) {
            Ok(None) => {}
            Ok(Some(xyz)) => self.interest.set_point(part.object, Some(self.config.plane.project(xyz))),
            Err(reason) => {
                hub.fault(PeerId::SERVER, now, Fault::Panicked(CallError::new("Position::xyz", Some(part.id), reason)));
            }
        }
    }
}

impl World<ServerSide> {
    /// Writes every pending change to the logs. Whatever must follow them calls this first.
    #[inline]
    pub(super) fn publish_changes(&mut self) {
        if self.store.has_dirty() {
            self.publish(&[], &[]);
        }
    }

    /// The same after a broadcast's body: `called` have just been sent that call, with these arguments.
    pub(super) fn publish(&mut self, called: &[u32], args: &[u8]) {
        let mut dirty = mem::take(&mut self.side.scratch.dirty);
        // Nothing below may unwind: the parts after it would stay marked, and never be listed again.
        self.objects.store.swap_dirty(&mut dirty);
        for (turn, &at) in dirty.iter().enumerate() {
            self.prefetch_for(Work::Publish, &dirty, turn, |&at| at);
            self.publish_part(at, called, args);
        }
        dirty.clear();
        self.side.scratch.dirty = dirty;
    }

    #[inline(always)]
    fn publish_part(&mut self, at: PartRef, called: &[u32], args: &[u8]) {
        let Some(part) = self.objects.store.clean(at) else { return };
        let (object, now) = (part.object, self.objects.server_time);
        self.side.locate(&mut self.hub, now, part);
        // What nobody sees or listens to is encoded only when somebody comes to.
        part.is_stale = !self.side.interest.is_seen(object) && !self.hub.listeners.any_on(Topic::lifecycle(at.of()));
        let changed = if part.is_stale { 0 } else { self.side.capture(&mut self.hub, now, at, part) };
        self.note_unsaved(object);
        if changed != 0 {
            self.send_changes(at, changed, called, args);
            self.announce_life(self.store.part(at).id, at, || Body::Changed(changed));
        }
    }

    /// Brings a part's published values up to date, if they are not.
    pub(super) fn capture_if_stale(&mut self, at: PartRef) {
        let part = self.objects.store.part_mut(at);
        if part.is_stale {
            self.side.capture(&mut self.hub, self.objects.server_time, at, part);
        }
    }

    pub(super) fn locate(&mut self, at: PartRef) {
        self.side.locate(&mut self.hub, self.objects.server_time, self.objects.store.part(at));
    }

    fn send_changes(&mut self, at: PartRef, changed: Mask, called: &[u32], args: &[u8]) {
        let (side, entry, part) = (&mut self.side, at.entry(), self.objects.store.part(at));
        let (viewers, owner) = (side.interest.viewers(part.object), side.interest.owner(part.object));
        if changed & entry.latest != 0 && viewers != called {
            side.moving.note(part.handle, changed & entry.latest, self.hub.now);
        }
        if changed & !entry.latest == 0 && called.is_empty() {
            return;
        }
        // There are at most four different frames, so each is encoded once.
        for (effect, is_owner) in [(true, false), (true, true), (false, false), (false, true)] {
            let mask = changed & entry.held_by(is_owner) & if effect { !0 } else { !entry.latest };
            if mask == 0 || (effect && called.is_empty()) || (is_owner && owner.is_none()) {
                continue;
            }
            let group = viewers.iter().filter(|&slot| {
                (Some(*slot as usize) == owner) == is_owner && called.binary_search(slot).is_ok() == effect
            });
            let mut group = group.peekable();
            if group.peek().is_some() {
                let fields = list_fields(&mut side.scratch.fields, at, part, mask, if effect { args } else { &[] });
                let frame = Frame::Change { handle: part.handle, fields, effect };
                group.for_each(|&slot| {
                    write_stamped(&mut side.peers.session(slot as usize).outbound, at, mask, side.stamp, frame)
                });
            }
        }
    }
}
