//! Rooms, views and reveals, and the frames that bring objects into sight and out of it.

use std::{mem, vec};

use super::replicate::{list_fields, write_stamped};
use crate::{
    state::{grid::View, interest::Interest, store::PartRef},
    surface::world::{ServerSide, World},
    vocabulary::id::{AnyId, PeerId, Room},
    wire::{frame::Frame, notice::Notice},
};

const SMALLEST_HELPING: usize = 8 << 10;
const LARGEST_HELPING: usize = 4 << 20;

/// The world that was there when a peer joined, on its way to it at the pace of its link.
pub(super) struct Loading {
    left: vec::IntoIter<AnyId>,
    /// The bytes to send in one flush.
    helping: usize,
}

impl World<ServerSide> {
    /// A room with nothing in it. One that is no longer used costs nothing.
    pub fn new_room(&mut self) -> Room {
        let number = self.side.next_number();
        self.side.origin.room(number)
    }

    /// Moves an object into a room, or with `None` out of all. False if there is no such object.
    pub fn set_room(&mut self, id: impl Into<AnyId>, room: impl Into<Option<Room>>) -> bool {
        let (object, room) = (self.store.slot_of(id.into()), room.into());
        object.into_iter().for_each(|object| self.note_unsaved(object));
        object.inspect(|&object| self.change_sight(|interest| interest.set_room(object, room))).is_some()
    }

    /// The room that an object is in.
    pub fn room_of(&self, id: impl Into<AnyId>) -> Option<Room> {
        self.side.interest.room(self.store.slot_of(id.into())?)
    }

    /// Lets a peer see a room's objects. It may be in any number of rooms. False if it has left.
    pub fn enter_room(&mut self, peer: PeerId, room: Room) -> bool {
        self.change_sight_of(peer, |interest, slot| interest.set_membership(slot, room, true))
    }

    /// The reverse of [`enter_room`](Self::enter_room).
    pub fn leave_room(&mut self, peer: PeerId, room: Room) -> bool {
        self.change_sight_of(peer, |interest, slot| interest.set_membership(slot, room, false))
    }

    /// The peers in a room, in the order in which they joined the server.
    pub fn peers_in(&self, room: Room) -> impl ExactSizeIterator<Item = PeerId> + use<> {
        let mut peers: Vec<_> = self.side.interest.peers_in(room).map(|slot| self.side.peers[slot].id).collect();
        peers.sort_unstable();
        peers.into_iter()
    }

    /// Sets the one circle in which a peer sees objects that have a `#[remote(position)]`. With none, it sees
    /// only those that it owns or that are revealed to it. Sight follows at the next `flush`.
    /// False if the peer, or the object to follow, has gone.
    pub fn set_view(&mut self, peer: PeerId, view: impl Into<Option<View>>) -> bool {
        let view = view.into();
        let follows = view.and_then(View::followed).map(|id| self.store.slot_of(id));
        follows != Some(None)
            && self.change_sight_of(peer, |interest, slot| interest.set_view(slot, view, follows.flatten()))
    }

    /// Shows an object to a peer whatever its room and distance. False if either has gone.
    pub fn reveal(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_sight(peer, id.into(), Some(true))
    }

    /// Hides an object from a peer whatever its room and distance, unless the peer owns it. What the peer has
    /// been sent by now it keeps, so spawn a secret with [`Spawn::hidden`](crate::Spawn::hidden).
    /// False if either has gone.
    pub fn hide(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_sight(peer, id.into(), Some(false))
    }

    /// Undoes a [`reveal`](Self::reveal) or a [`hide`](Self::hide): room and distance decide again.
    pub fn reset_sight(&mut self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        self.override_sight(peer, id.into(), None)
    }

    /// Whether a peer holds an object, or has it on its way.
    pub fn sees(&self, peer: PeerId, id: impl Into<AnyId>) -> bool {
        let pair = self.side.peers.slot_of(peer).zip(self.store.slot_of(id.into()));
        pair.is_some_and(|(slot, object)| self.side.interest.sees(slot, object))
    }

    fn override_sight(&mut self, peer: PeerId, id: AnyId, visible: Option<bool>) -> bool {
        let Some(object) = self.store.slot_of(id) else { return false };
        self.change_sight_of(peer, |interest, slot| interest.set_override(slot, object, visible))
    }

    fn change_sight_of(&mut self, peer: PeerId, change: impl FnOnce(&mut Interest, usize)) -> bool {
        let slot = self.side.peers.slot_of(peer);
        slot.inspect(|&slot| self.change_sight(|interest| change(interest, slot))).is_some()
    }

    /// Changes who sees what, and writes the result to the logs at once.
    pub(super) fn change_sight(&mut self, change: impl FnOnce(&mut Interest)) {
        self.publish_changes();
        change(&mut self.side.interest);
        let mut shifts = mem::take(&mut self.side.interest.shifts);
        // Oldest first, as a peer who had been there all along got them.
        shifts.sort_by_key(|shift| self.store.objects[shift.object].id);
        for shift in shifts.drain(..) {
            if shift.enters {
                self.write_snapshot(shift.peer, shift.object, &self.store.objects[shift.object].parts.clone());
            } else {
                self.write_vanish(shift.peer, shift.object, false);
            }
        }
        self.side.interest.shifts = shifts;
    }

    pub(super) fn write_snapshot(&mut self, slot: usize, object: usize, parts: &[PartRef]) {
        parts.iter().for_each(|&at| self.capture_if_stale(at));
        let (side, store) = (&mut self.side, &self.objects.store);
        let (id, owner) = (store.objects[object].id, store.objects[object].owner);
        let (object, is_owner) = (side.origin.object_number(id), owner == side.peers[slot].id);
        let log = &mut side.peers.session(slot).outbound;
        log.write(0, Frame::Appear { object, owner: side.origin.peer_number(owner) });
        for &at in parts {
            let (part, mask) = (store.part(at), at.entry().held_by(is_owner));
            let fields = list_fields(&mut side.scratch.fields, at, part, mask, &[]);
            write_stamped(log, at, mask, side.stamp, Frame::Part { object, handle: part.handle, of: at.of(), fields });
        }
    }

    pub(super) fn write_vanish(&mut self, slot: usize, object: usize, despawned: bool) {
        let (store, session) = (&self.objects.store, self.side.peers.session(slot));
        let object = &store.objects[object];
        session.send_ahead(|handle| object.parts.iter().any(|&at| store.part(at).handle == handle));
        session.outbound.write(0, Frame::Vanish { object: self.side.origin.object_number(object.id), despawned });
    }

    /// Nothing is sent before the next flush, so the game can still hide things from a peer who has just joined.
    pub(super) fn start_loading(&self) -> Loading {
        let mut ids: Vec<AnyId> =
            self.side.interest.seen_by_all().map(|object| self.store.objects[object].id).collect();
        ids.sort_unstable_by_key(|&id| (!id.is_singleton(), id));
        Loading { left: ids.into_iter(), helping: 2 * SMALLEST_HELPING }
    }

    /// A reliable broadcast must reach a peer who is in, even if its target has not been sent to it yet.
    #[inline]
    pub(super) fn show_to_those_loading(&mut self, object: usize) {
        for at in 0..self.side.peers.loading.len() {
            let slot = self.side.peers.loading[at];
            self.change_sight(|interest| interest.refresh(slot, object));
        }
    }

    pub(super) fn continue_loading(&mut self) {
        let mut loading = mem::take(&mut self.side.peers.loading);
        loading.retain(|&slot| self.load_some(slot));
        self.side.peers.loading = loading;
    }

    /// Says whether there is more.
    fn load_some(&mut self, slot: usize) -> bool {
        let peer = self.side.peers.touch(slot);
        let (Some(route), kept) = (peer.route(), peer.session.outbound.kept_bytes()) else { return true };
        let Some(mut loading) = peer.loading.take() else { return false };
        let queued = self.side.routes.link(route.is_local).pressure(route.conn).queued_bytes;
        let helping = if queued == 0 { loading.helping * 2 } else { loading.helping / 2 };
        loading.helping = helping.clamp(SMALLEST_HELPING, LARGEST_HELPING).min(self.hub.limits.backlog_bytes / 4);
        let has_room = queued < SMALLEST_HELPING && kept < self.hub.limits.backlog_bytes / 2;
        let enough = self.side.peers[slot].session.outbound.unflushed_bytes() + loading.helping;
        while has_room && self.side.peers[slot].session.outbound.unflushed_bytes() < enough {
            let Some(id) = loading.left.next() else {
                self.side.peers.session(slot).outbound.write(0, Notice::Synced.frame(&mut Vec::new()));
                return false;
            };
            if let Some(object) = self.store.slot_of(id) {
                self.change_sight(|interest| interest.refresh(slot, object));
            }
        }
        self.side.peers[slot].loading = Some(loading);
        true
    }
}
