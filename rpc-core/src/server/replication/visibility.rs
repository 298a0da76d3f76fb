//! Sends the objects that come into a peer's sight, and removes those that leave it.

use std::mem;

use super::{
    Replicator,
    frames::{list_fields, write_stamped, write_state},
    initial_sync::InitialSync,
    ordered::OrderedWriter,
    permit::PERMIT,
    send_queue::SendContext,
};
use crate::{
    interest::{Interest, VisibilityChange},
    server::connections::{ConnectionKey, Connections},
    store::{Object, PartKey},
    types::{AnyId, ObjectKey, PeerKey, Room},
    wire::{Notice, StateFrame},
};

impl OrderedWriter<'_> {
    /// Changes who sees what, and writes the resulting frames at once.
    pub(in crate::server) fn change_visibility(&mut self, change: impl FnOnce(&mut Interest)) {
        change(&mut self.replicator.interest);
        let mut changes = mem::take(&mut self.replicator.buffers.visibility_changes);
        self.replicator.interest.swap_changes(&mut changes);
        // The oldest object goes first, as it did for a peer that saw each of them being spawned.
        changes.sort_by_key(|change| self.cx.store.object(change.object).id);
        for VisibilityChange { peer, object, is_visible } in changes.drain(..) {
            if is_visible {
                self.write_snapshot(peer, object, &self.cx.store.object(object).parts.clone());
            } else {
                self.write_removal(peer, object, false);
            }
        }
        self.replicator.buffers.visibility_changes = changes;
    }

    pub(in crate::server) fn set_room(&mut self, object: ObjectKey, room: Option<Room>) {
        self.cx.note_unsaved(object);
        self.change_visibility(|interest| interest.set_room(object, room));
    }

    /// Sends these parts of an object to a peer, with every field that the peer may hold.
    pub(super) fn write_snapshot(&mut self, peer: PeerKey, object: ObjectKey, parts: &[PartKey]) {
        for &part in parts {
            self.refresh_baseline(part);
        }
        let Replicator { id_base, stamp, buffers, .. } = self.replicator;
        let Object { id, owner, .. } = *self.cx.store.object(object);
        let is_owner = owner == self.cx.peers[peer].id();
        let object = id_base.object_number(id);
        write_state(
            &mut self.cx.session(peer).outbound,
            StateFrame::Appear { object, owner: id_base.peer_number(owner) },
        );
        for &key in parts {
            let part = self.cx.store.part(key);
            let mask = part.fields_for_new_holder(key.masks().held_by(is_owner));
            let fields = list_fields(&mut buffers.fields, key, part, mask, &[]);
            let frame = StateFrame::Part { object, handle: part.handle, type_number: key.type_index().get(), fields };
            write_stamped(&mut self.cx.session(peer).outbound, key, mask, *stamp, frame);
        }
    }

    /// Tells a peer that an object was despawned, or has left its sight. Calls to the object are sent first.
    pub(super) fn write_removal(&mut self, peer: PeerKey, object: ObjectKey, despawned: bool) {
        let store = &*self.cx.store;
        let Object { id, parts, .. } = store.object(object);
        let session = self.cx.peers.prepare_write(peer).session_mut(PERMIT);
        session.send_reliably(|handle| parts.iter().any(|&part| store.part(part).handle == handle));
        write_state(
            &mut session.outbound,
            StateFrame::Remove { object: self.replicator.id_base.object_number(*id), despawned },
        );
    }

    /// Sends each peer that is still loading the world its next chunk.
    pub(super) fn continue_initial_syncs(&mut self, connections: &Connections) {
        let mut syncs = mem::take(&mut self.replicator.initial_syncs);
        syncs.retain_mut(|sync| self.continue_initial_sync(sync, connections));
        self.replicator.initial_syncs = syncs;
    }

    /// Returns whether there is more to send.
    fn continue_initial_sync(&mut self, sync: &mut InitialSync, connections: &Connections) -> bool {
        let key = sync.peer();
        let peer = self.cx.peers.mark_for_flush(key);
        let Some(ConnectionKey { link, conn }) = peer.connection() else { return true };
        let queued_bytes = connections.link(link).backpressure(conn).queued_bytes;
        let outbound = &peer.session().outbound;
        let enough =
            outbound.unflushed_bytes() + sync.next_chunk(queued_bytes, outbound.kept_bytes(), self.cx.env.limits());
        while self.cx.peers[key].session().outbound.unflushed_bytes() < enough {
            let Some(id) = sync.next_object() else {
                self.cx.session(key).outbound.write(0, Notice::Synced.frame(&mut Vec::new()));
                return false;
            };
            if let Some(object) = self.cx.store.find_object(id) {
                self.change_visibility(|interest| interest.refresh(key, object));
            }
        }
        true
    }

    /// Forgets a peer that is leaving, after sending it the final values of its `latest` fields. Returns the objects
    /// that it owned, oldest first.
    pub(in crate::server) fn remove_peer(&mut self, peer: PeerKey) -> Vec<AnyId> {
        let Replicator { interest, active_fields, send_queues, initial_syncs, stamp, buffers, .. } = self.replicator;
        let store = &*self.cx.store;
        let queue = mem::take(&mut send_queues[peer]);
        if self.cx.peers[peer].connection().is_some() {
            let context = SendContext { store, interest, active_fields, peer, stamp: *stamp };
            queue.send_reliably(&context, &mut self.cx.peers[peer].session_mut(PERMIT).outbound, &mut buffers.fields);
        }
        let mut owned: Vec<AnyId> = interest.owned_by(peer).map(|object| store.object(object).id).collect();
        owned.sort_unstable();
        interest.remove_peer(peer);
        initial_syncs.retain(|sync| sync.peer() != peer);
        owned
    }
}
