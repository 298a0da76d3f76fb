//! Objects and parts are created, change hands and are removed.

use std::{iter, mem};

use super::{
    Replicator,
    frames::{write_stamped, write_state},
    ordered::OrderedWriter,
    visibility::{AfterHandler, Urgency},
};
use crate::{
    events::{GoneReason, Payload, remove_object, remove_part},
    interest::NewObject,
    schema::Fielded,
    server::peer::Profile,
    store::{ChildLifetime, Object, Part, PartKey},
    types::{AnyId, FieldMasks, Handle, Mask, ObjectKey, PeerId, PeerKey, TypeIndex},
    wire::StateFrame,
    world::SpawnData,
};

impl OrderedWriter<'_> {
    /// Creates an object. Its first part takes the object's `number` as its handle, which keeps handles short.
    pub(in crate::server) fn create(&mut self, id: AnyId, number: u64, data: SpawnData) -> ObjectKey {
        let owner = self.cx.peers.find().by_id(data.owner);
        if owner.is_none() && data.owner != PeerId::SERVER {
            self.replicator.orphans.push((id, data.owner));
        }
        let position = data.parts.iter().find_map(|(_, value)| value.position());
        let object = self.cx.store.add_object(id, data.owner);
        for (index, (descriptor, value)) in data.parts.into_iter().enumerate() {
            let handle = Handle(if index == 0 { number } else { self.replicator.next_number() });
            self.add_part(object, descriptor.type_index(), handle, value);
        }
        let point = position.map(|xyz| self.replicator.plane.project(xyz));
        // A hidden object is in a room of its own, which no peer is in.
        let room = if data.is_hidden { Some(self.replicator.new_room()) } else { data.room };
        let parent = data.parent.and_then(|(parent, _)| self.cx.store.find_object(parent));
        self.cx.store.relations.replace(id, data.parent.filter(|_| parent.is_some()));
        let new = NewObject { owner, room, group: data.group, point, parent };
        self.change_visibility(Urgency::Prompt, |interest| interest.add_object(object, new));
        object
    }

    fn add_part(
        &mut self,
        object: ObjectKey,
        type_index: TypeIndex,
        handle: Handle,
        value: Box<dyn Fielded>,
    ) -> PartKey {
        let part = self.cx.store.add_part(object, type_index, handle, value);
        self.replicator.refresh_baseline(&mut self.cx, part);
        if let Some((_, pace)) = part.type_entry().step {
            self.replicator.step_limits.add_part(handle, pace, self.cx.env.now());
        }
        self.cx.note_unsaved(object);
        self.cx.events.emit_lifecycle(self.cx.store.object(object).id, part, Payload::Appeared);
        part
    }

    /// Adds a part to an object, in place of any part of the same type.
    pub(in crate::server) fn attach(&mut self, id: AnyId, type_index: TypeIndex, value: Box<dyn Fielded>) {
        let Some(object) = self.cx.store.find_object(id) else { return };
        if let Some(before) = self.cx.store.find_part(id, type_index) {
            self.remove_part(before);
        }
        let handle = Handle(self.replicator.next_number());
        let part = self.add_part(object, type_index, handle, value);
        self.note_descendants_unsaved(object);
        self.replicator.update_position(self.cx.store.part(part), self.cx.events);
        for peer in self.replicator.interest.viewers(object).to_vec() {
            self.write_snapshot(peer, object, &[part], false);
        }
    }

    /// Removes a part. If it is the last one, the object is despawned.
    pub(in crate::server) fn detach(&mut self, id: AnyId, type_index: TypeIndex) {
        match self.cx.store.find_part(id, type_index) {
            Some(part) if self.cx.store.object(self.cx.store.part(part).object).parts.len() == 1 => self.despawn(id),
            Some(part) => self.remove_part(part),
            None => {}
        }
    }

    fn remove_part(&mut self, part: PartKey) {
        let Part { object, handle, .. } = *self.cx.store.part(part);
        self.cx.note_unsaved(object);
        self.note_descendants_unsaved(object);
        self.forget_part(part);
        for &peer in self.replicator.interest.viewers(object) {
            let session = self.cx.session(peer);
            session.send_reliably(handle);
            write_state(&mut session.outbound, StateFrame::Detach(handle));
        }
        remove_part(self.cx.store, self.cx.events, part, GoneReason::Detached);
        // The part may have held the object's position.
        self.replicator.interest.set_point(object, None);
        for &other in &self.cx.store.object(object).parts {
            self.replicator.update_position(self.cx.store.part(other), self.cx.events);
        }
    }

    /// Drops what the server keeps about a part outside the store.
    fn forget_part(&mut self, part: PartKey) {
        let handle = self.cx.store.part(part).handle;
        if let Some(journal) = &mut self.cx.journal {
            journal.forget_unknown_fields(handle);
        }
        if part.type_entry().step.is_some() {
            self.replicator.step_limits.remove_part(handle);
        }
        self.replicator.history.remove_part(part, handle);
    }

    /// Despawns an object, if it still exists.
    pub(in crate::server) fn despawn(&mut self, id: AnyId) {
        match self.cx.store.find_object(id) {
            Some(_) if self.cx.store.relations.is_related(id) => self.despawn_with_descendants(id),
            Some(object) => {
                self.cx.note_unsaved(object);
                self.remove_objects(&[object], GoneReason::Despawned);
            }
            None => {}
        }
    }

    /// Removes an object and all of its descendants, which follow it in `subtree`.
    pub(super) fn remove_objects(&mut self, subtree: &[ObjectKey], reason: GoneReason) {
        for &object in subtree {
            for part in self.cx.store.object(object).parts.clone() {
                self.forget_part(part);
            }
        }
        for position in 0..self.replicator.interest.viewers(subtree[0]).len() {
            let peer = self.replicator.interest.viewers(subtree[0])[position];
            self.write_removal(peer, subtree, reason == GoneReason::Despawned);
        }
        self.change_visibility(Urgency::Prompt, |interest| interest.remove_objects(subtree));
        for &object in subtree.iter().rev() {
            remove_object(self.cx.store, self.cx.events, object, reason);
        }
    }

    /// Call it when an object's descendants may have come to belong to another save.
    fn note_descendants_unsaved(&mut self, object: ObjectKey) {
        let id = self.cx.store.object(object).id;
        if self.cx.journal.is_some() && self.cx.store.relations.is_related(id) {
            for member in self.keys_of(&self.cx.store.relations.subtree(id, |_| true)) {
                self.cx.note_unsaved(member);
            }
        }
    }

    /// Gives an object to a peer, or with `None` to the server.
    pub(in crate::server) fn set_owner(&mut self, object: ObjectKey, owner: Option<PeerKey>) {
        let new = owner.map_or(PeerId::SERVER, |owner| self.cx.peers[owner].id());
        let old = self.cx.store.replace_owner(object, new);
        if old == new {
            return;
        }
        self.cx.note_unsaved(object);
        self.note_descendants_unsaved(object);
        // A peer that comes to see the object only now gets a snapshot, which names the owner.
        let viewers_before = self.replicator.interest.viewers(object).to_vec();
        self.change_visibility(Urgency::Prompt, |interest| interest.set_owner(object, owner));

        let id = self.cx.store.object(object).id;
        for peer in viewers_before {
            if Some(peer) == owner && self.cx.store.is_checked_out(object) {
                self.replicator.after_handler.push(AfterHandler::Ownership(peer, id));
            } else if self.replicator.interest.sees(peer, object) {
                self.write_owner(peer, object);
            }
        }
        for &part in &self.cx.store.object(object).parts {
            self.cx.events.emit_lifecycle(id, part, Payload::NewOwner { old, new });
        }
    }

    /// Tells a peer who owns an object now. If the peer does, it also gets the `owner_only` fields.
    pub(super) fn write_owner(&mut self, peer: PeerKey, object: ObjectKey) {
        let Object { id, owner, .. } = *self.cx.store.object(object);
        let id_base = self.replicator.id_base;
        let frame = StateFrame::Owner { object: id_base.object_number(id), owner: id_base.peer_number(owner) };
        write_state(&mut self.cx.session(peer).outbound, frame);
        if self.replicator.interest.owner(object) == Some(peer) {
            self.write_private_fields(peer, object, |masks| masks.owner_only);
        }
    }

    /// Sends a peer the fields that it has come to hold, as the effects of the frame that has told it so.
    pub(super) fn write_private_fields(&mut self, peer: PeerKey, object: ObjectKey, private: fn(FieldMasks) -> Mask) {
        let Replicator { stamp, buffers, .. } = self.replicator;
        for key in self.cx.store.object(object).parts.clone().into_iter().filter(|key| private(key.masks()) != 0) {
            let part = self.cx.store.part(key);
            let mask = part.fields_for_new_holder(private(key.masks()));
            let fields = buffers.encoder.list(key, part, mask, self.cx.peers[peer].capabilities());
            let frame = StateFrame::Change { handle: part.handle, fields, effect: true };
            write_stamped(&mut self.cx.session(peer).outbound, key, mask, *stamp, frame);
        }
    }

    /// Deals with the objects that a peer owned when it left, unless the game has given them away since.
    pub(in crate::server) fn release_objects(&mut self, owned: &[AnyId], leaver: PeerId) {
        // The saved objects go first, or one of them could be despawned together with a parent that is not saved.
        for &id in owned.iter().filter(|id| !id.is_singleton()) {
            if let Some(object) = self.find_owned(id, leaver).filter(|&object| self.is_saved(object)) {
                self.unload_with_family(object, leaver);
            }
        }
        for &id in owned {
            if let Some(object) = self.find_owned(id, leaver) {
                self.abandon(object);
            }
        }
    }

    /// Deals with the objects that were spawned for a peer that had left already.
    pub(in crate::server) fn release_orphans(&mut self) {
        for (id, leaver) in mem::take(&mut self.replicator.orphans) {
            if let Some(object) = self.find_owned(id, leaver) {
                self.abandon(object);
            }
        }
    }

    fn find_owned(&self, id: AnyId, owner: PeerId) -> Option<ObjectKey> {
        self.cx.store.find_object(id).filter(|&object| self.cx.store.object(object).owner == owner)
    }

    fn is_saved(&self, object: ObjectKey) -> bool {
        self.cx.journal.is_some() && self.cx.store.object(object).is_durable()
    }

    /// Gives an object whose owner has left to the server, or despawns it.
    fn abandon(&mut self, object: ObjectKey) {
        if self.is_saved(object) || self.replicator.keeps_objects_of_leavers {
            self.set_owner(object, None);
        } else {
            self.despawn(self.cx.store.object(object).id);
        }
    }

    /// Takes a leaver's durable object out of the world, with the relatives that belong to the same save. The next commit
    /// stores them under the leaver's account.
    fn unload_with_family(&mut self, object: ObjectKey, leaver: PeerId) {
        let store = &*self.cx.store;
        let top = iter::successors(Some(object), |&it| store.saved_parent(it)).last().unwrap_or(object);
        let is_kept = |id| {
            let child = store.find_object(id).map(|child| store.object(child));
            child.is_some_and(|child| child.is_durable() && [leaver, PeerId::SERVER].contains(&child.owner))
        };
        let members = self.keys_of(&store.relations.subtree(store.object(top).id, is_kept));
        // The parent is only stored, so it takes nothing with it that another save holds.
        self.release_children(&members, |writer, child| {
            let link = writer.cx.store.relations.link_of(writer.cx.store.object(child).id);
            writer.is_saved(child) || link.is_none_or(|(_, lifetime)| lifetime == ChildLifetime::Own)
        });
        if let Some(journal) = &mut self.cx.journal {
            let account = self.cx.peers.profile(leaver).and_then(Profile::account);
            for &member in &members {
                journal.save_object(self.cx.store, &self.replicator.interest, member, account, self.cx.env.options());
                journal.forget_change(self.cx.store.object(member).id);
            }
        }
        self.remove_objects(&members, GoneReason::Stored);
    }
}
