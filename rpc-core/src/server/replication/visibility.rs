//! Sends the objects that come into a peer's sight, and removes those that leave it.

use std::mem;

use smallvec::SmallVec;

use super::{
    Replicator, frames::write_stamped, ordered::OrderedWriter, permit::PERMIT, send_queue::SendContext,
    snapshot_queue::SnapshotQueue,
};
use crate::{
    interest::{Interest, VisibilityChange},
    server::connections::{ConnectionKey, Connections},
    store::{Object, PartKey},
    types::{AnyId, ObjectKey, PeerKey, Room},
    wire::{Frame, Notice, StateFrame},
};

/// While a peer is loading the world, a room or a view may add this much to its backlog at once.
const LOADING_BULK_BYTES: usize = 64 << 10;

/// How long the snapshots that a change of visibility causes may wait for the link.
#[derive(Clone, Copy)]
pub(in crate::server) enum Urgency {
    /// They are written at once, because something that needs them follows.
    Now,
    /// They wait only if the peer is far behind. This is for single objects, whose ids the game is likely to send next.
    Prompt,
    /// They also wait while the peer is loading the world. This is for whole rooms and views.
    Bulk,
}

/// Something that a peer must be sent about an object on which a handler is running. The object's baseline lacks what
/// the handler has written, and may hold a secret that it has cleared. So this waits until the handler has returned.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AfterHandler {
    Snapshot(PeerKey, AnyId),
    /// The peer has become the owner, and needs the `owner_only` fields.
    Ownership(PeerKey, AnyId),
    /// The peer has joined the object's group, and needs the `group_only` fields.
    Membership(PeerKey, AnyId),
}

impl OrderedWriter<'_> {
    /// Changes who sees what. An object that leaves a peer's sight is removed at once.
    pub(in crate::server) fn change_visibility(&mut self, urgency: Urgency, change: impl FnOnce(&mut Interest)) {
        change(&mut self.replicator.interest);
        let mut changes = mem::take(&mut self.replicator.buffers.visibility_changes);
        self.replicator.interest.swap_changes(&mut changes);
        // The oldest object goes first, as it did for a peer that saw each of them being spawned.
        changes.sort_by_key(|change| self.cx.store.object(change.root).id);
        self.apply_changes(&changes, urgency);
        changes.clear();
        self.replicator.buffers.visibility_changes = changes;
    }

    /// Sends each peer the members of a family together, or removes them together.
    pub(super) fn apply_changes(&mut self, changes: &[VisibilityChange], urgency: Urgency) {
        let key = |change: &VisibilityChange| (change.peer, change.root, change.is_visible);
        for family in changes.chunk_by(|one, other| key(one) == key(other)) {
            let (peer, root, is_visible) = key(&family[0]);
            let members: SmallVec<[ObjectKey; 4]> = family.iter().map(|change| change.object).collect();
            if is_visible {
                self.show(peer, root, &members, urgency)
            } else {
                self.write_removal(peer, &members, false)
            }
        }
    }

    /// Sends an object to a peer without further delay, if the peer should see it and does not yet.
    pub(in crate::server) fn show_now(&mut self, peer: PeerKey, object: ObjectKey) {
        self.change_visibility(Urgency::Now, |interest| interest.refresh(peer, object));
    }

    pub(in crate::server) fn set_room(&mut self, object: ObjectKey, room: Option<Room>) {
        self.cx.note_unsaved(object);
        self.change_visibility(Urgency::Prompt, |interest| interest.set_room(object, room));
    }

    /// Writes the snapshots of the members of a family that have come into a peer's sight, or postpones them all.
    fn show(&mut self, peer: PeerKey, root: ObjectKey, members: &[ObjectKey], urgency: Urgency) {
        let id = self.cx.store.object(root).id;
        let interest = &self.replicator.interest;
        // A peer that holds the rest of the family must not be without these.
        let may_wait = members.len() == interest.family_size(root);
        if may_wait && members.iter().any(|&member| self.cx.store.is_checked_out(member)) {
            self.replicator.after_handler.push(AfterHandler::Snapshot(peer, id));
        } else if may_wait && self.must_wait(peer, urgency) && !interest.owns_any(peer, root) {
            self.replicator.snapshot_queues.entry(peer).or_default().postpone(id, self.cx.store);
        } else {
            for (position, &member) in members.iter().enumerate() {
                self.write_snapshot(peer, member, &self.cx.store.object(member).parts.clone(), position > 0);
            }
            return;
        }
        for &member in members {
            self.replicator.interest.postpone(peer, member);
        }
    }

    fn must_wait(&self, peer: PeerKey, urgency: Urgency) -> bool {
        let is_loading = || self.replicator.snapshot_queues.get(&peer).is_some_and(SnapshotQueue::is_initial_sync);
        match urgency {
            Urgency::Now => false,
            Urgency::Bulk if self.cx.peers[peer].session().backlog_bytes() > LOADING_BULK_BYTES && is_loading() => true,
            Urgency::Prompt | Urgency::Bulk => self.cx.peers.is_far_behind(peer),
        }
    }

    /// Sends what [`AfterHandler`] describes, for the objects whose handlers have returned.
    #[cold]
    pub(super) fn send_what_waited_for_handlers(&mut self) {
        for waiting in mem::take(&mut self.replicator.after_handler) {
            let (AfterHandler::Snapshot(peer, id)
            | AfterHandler::Ownership(peer, id)
            | AfterHandler::Membership(peer, id)) = waiting;
            let Some(object) = self.cx.store.find_object(id) else { continue };
            let interest = &self.replicator.interest;
            match waiting {
                _ if self.cx.store.is_checked_out(object) => self.replicator.after_handler.push(waiting),
                AfterHandler::Snapshot(..) => {
                    self.change_visibility(Urgency::Prompt, |interest| interest.refresh(peer, object))
                }
                AfterHandler::Ownership(..) if interest.owner(object) == Some(peer) && interest.sees(peer, object) => {
                    self.write_owner(peer, object)
                }
                AfterHandler::Ownership(..) => {}
                AfterHandler::Membership(..) => self.update_membership(peer, object),
            }
        }
    }

    /// Sends these parts of an object to a peer, with every field that the peer may hold. If it `continues` a family,
    /// the snapshot shares a batch with the one before.
    pub(super) fn write_snapshot(&mut self, peer: PeerKey, object: ObjectKey, parts: &[PartKey], continues: bool) {
        for &part in parts {
            self.replicator.refresh_baseline(&mut self.cx, part);
        }
        let Replicator { interest, id_base, stamp, buffers, own_spawn, .. } = self.replicator;
        let Object { id, owner, .. } = *self.cx.store.object(object);
        let is_member = interest.is_member(peer, object);
        let is_owner = owner == self.cx.peers[peer].id();
        let parent = self.cx.store.relations.parent(id).filter(|_| self.cx.peers[peer].capabilities().relations);
        let log = &mut self.cx.session(peer).outbound;
        if let Some((_, _, place)) = own_spawn.take_if(|&mut (caller, spawned, _)| (caller, spawned) == (peer, id)) {
            log.write(0, Frame::Own(place));
        }
        let object = id_base.object_number(id);
        let appear = Frame::State(StateFrame::Appear { object, owner: id_base.peer_number(owner) });
        if continues {
            log.continue_batch(appear)
        } else {
            log.begin_snapshot(appear)
        }
        if let Some(parent) = parent {
            log.continue_batch(Frame::State(StateFrame::Parent { object, parent: id_base.object_number(parent) }));
        }
        if is_member {
            log.continue_batch(Frame::State(StateFrame::Member { object, is_member }));
        }
        for &key in parts {
            let part = self.cx.store.part(key);
            let mask = part.fields_for_new_holder(key.masks().held_by(is_owner, is_member));
            let fields = buffers.encoder.list(key, part, mask, self.cx.peers[peer].capabilities());
            let handle = part.handle;
            let frame = StateFrame::Part { object, handle, type_number: key.type_index().get(), fields };
            let log = &mut self.cx.session(peer).outbound;
            write_stamped(log, key, mask, *stamp, frame);
            log.note_snapshot(handle);
        }
    }

    /// Tells a peer that some members of a family were despawned, or have left its sight. Calls to them are sent first.
    /// The first member must be the ancestor of the others. It is removed last, which tells the client where they end.
    pub(super) fn write_removal(&mut self, peer: PeerKey, members: &[ObjectKey], despawned: bool) {
        for &member in members {
            for part in self.cx.store.object(member).parts.clone() {
                let handle = self.cx.store.part(part).handle;
                self.cx.peers[peer].confirmation(PERMIT).0.forget(handle);
                self.cx.session(peer).send_reliably(handle);
            }
        }
        for (position, &member) in members.iter().rev().enumerate() {
            let object = self.replicator.id_base.object_number(self.cx.store.object(member).id);
            let frame = Frame::State(StateFrame::Remove { object, despawned });
            let log = &mut self.cx.session(peer).outbound;
            if position == 0 { log.write(0, frame) } else { log.continue_batch(frame) }
        }
    }

    /// Sends each peer that has queued snapshots its next chunk.
    pub(super) fn send_queued_snapshots(&mut self, connections: &Connections) {
        let mut queues = mem::take(&mut self.replicator.snapshot_queues);
        queues.retain(|&peer, queue| self.send_chunk(peer, queue, connections));
        self.replicator.snapshot_queues = queues;
    }

    /// Returns whether there is more to send.
    fn send_chunk(&mut self, key: PeerKey, queue: &mut SnapshotQueue, connections: &Connections) -> bool {
        let peer = self.cx.peers.mark_for_flush(key);
        let Some(ConnectionKey { link, conn }) = peer.connection() else { return true };
        let queued_bytes = connections.link(link).backpressure(conn).queued_bytes;
        let outbound = &peer.session().outbound;
        let enough =
            outbound.unflushed_bytes() + queue.next_chunk(queued_bytes, outbound.kept_bytes(), self.cx.env.limits());
        while self.cx.peers[key].session().outbound.unflushed_bytes() < enough {
            let Some(id) = queue.next_object() else {
                if queue.is_initial_sync() {
                    self.cx.session(key).outbound.write(0, Notice::Synced.frame(&mut Vec::new()));
                }
                return false;
            };
            if let Some(object) = self.cx.store.find_object(id) {
                self.show_now(key, object);
            }
        }
        true
    }

    /// Forgets a peer that is leaving, after sending it the final values of its fields. Returns the objects
    /// that it owned, oldest first.
    pub(in crate::server) fn remove_peer(&mut self, peer: PeerKey) -> Vec<AnyId> {
        if self.cx.peers[peer].connection().is_some() {
            self.cx.write_merged_changes(peer);
        }
        if self.replicator.confirmed_peers.swap_remove(&peer) {
            self.replicator.finish_confirmation(&mut self.cx, peer);
        }
        let Replicator { interest, active_fields, send_queues, snapshot_queues, step_ages, stamp, buffers, .. } =
            self.replicator;
        let store = &*self.cx.store;
        let queue = mem::take(&mut send_queues[peer]);
        let capabilities = self.cx.peers[peer].capabilities();
        if self.cx.peers[peer].connection().is_some() {
            let context =
                SendContext { store, interest, active_fields, ages: step_ages, peer, capabilities, stamp: *stamp };
            queue.send_reliably(&context, &mut self.cx.peers[peer].session_mut(PERMIT).outbound, &mut buffers.encoder);
        }
        active_fields.shared.remove_peer(capabilities);
        let mut owned: Vec<AnyId> = interest.owned_by(peer).map(|object| store.object(object).id).collect();
        owned.sort_unstable();
        interest.remove_peer(peer);
        snapshot_queues.swap_remove(&peer);
        owned
    }
}
