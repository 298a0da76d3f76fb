//! Gives a peer the `group_only` fields of an object when it joins the object's group, and takes them when it leaves.

use super::{
    frames::write_state,
    ordered::OrderedWriter,
    permit::PERMIT,
    visibility::{AfterHandler, Urgency},
};
use crate::{
    types::{ObjectKey, PeerKey, Room},
    wire::StateFrame,
};

impl OrderedWriter<'_> {
    /// Lets a peer enter or leave a room, which may also be the group of some objects.
    pub(in crate::server) fn set_membership(&mut self, peer: PeerKey, room: Room, is_in: bool) {
        let interest = &self.replicator.interest;
        let changes = |&object: &ObjectKey| interest.sees(peer, object) && interest.is_member(peer, object) != is_in;
        let held: Vec<ObjectKey> = interest.objects_of_group(room).filter(changes).collect();
        self.change_visibility(Urgency::Bulk, |interest| interest.set_membership(peer, room, is_in));
        for object in held {
            self.update_membership(peer, object);
        }
    }

    pub(in crate::server) fn set_group(&mut self, object: ObjectKey, group: Option<Room>) {
        let interest = &mut self.replicator.interest;
        let before: Vec<_> = interest.viewers(object).iter().map(|&it| (it, interest.is_member(it, object))).collect();
        interest.set_group(object, group);
        for (peer, was_member) in before {
            if self.replicator.interest.is_member(peer, object) != was_member {
                self.update_membership(peer, object);
            }
        }
    }

    /// Tells a peer whether it is in an object's group now, if it holds the object.
    pub(super) fn update_membership(&mut self, peer: PeerKey, object: ObjectKey) {
        if !self.replicator.interest.sees(peer, object) || !self.cx.peers[peer].capabilities().relations {
            return;
        }
        let id = self.cx.store.object(object).id;
        let is_member = self.replicator.interest.is_member(peer, object);
        if is_member && self.cx.store.is_checked_out(object) {
            return self.replicator.after_handler.push(AfterHandler::Membership(peer, id));
        }
        let frame = StateFrame::Member { object: self.replicator.id_base.object_number(id), is_member };
        write_state(&mut self.cx.session(peer).outbound, frame);
        if is_member {
            return self.write_private_fields(peer, object, |masks| masks.group_only);
        }
        for &key in &self.cx.store.object(object).parts {
            let handle = self.cx.store.part(key).handle;
            self.cx.peers[peer].confirmation(PERMIT).0.forget_fields(handle, key.masks().group_only);
        }
    }
}
