//! Gives objects their parents, and removes an object together with the descendants that must go with it.

use super::{ordered::OrderedWriter, visibility::Urgency};
use crate::{
    events::{Fault, GoneReason, Payload},
    interest::VisibilityChange,
    store::ChildLifetime,
    types::{AnyId, CallError, ObjectKey, PeerId, PeerKey, Reason},
    wire::{Frame, StateFrame},
};

impl OrderedWriter<'_> {
    pub(super) fn keys_of(&self, ids: &[AnyId]) -> Vec<ObjectKey> {
        ids.iter().filter_map(|&id| self.cx.store.find_object(id)).collect()
    }

    /// Sets or clears an object's parent, and returns whether that was possible. No handler may be running.
    pub(in crate::server) fn link(&mut self, child: AnyId, link: Option<(AnyId, ChildLifetime)>) -> bool {
        let store = &*self.cx.store;
        let child = store.find_object(child).filter(|_| link.is_none_or(|(parent, _)| store.can_link(child, parent)));
        let link = link.and_then(|(parent, lifetime)| Some((store.find_object(parent)?, lifetime)));
        child.map(|child| self.set_parent(child, link)).is_some()
    }

    /// Makes a link that was possible when the game asked for it. The handler that asked may have changed that since.
    pub(in crate::server) fn link_after_handler(&mut self, child: AnyId, parent: AnyId, lifetime: ChildLifetime) {
        if self.link(child, Some((parent, lifetime))) || self.cx.store.find_object(child).is_none() {
            return;
        }
        if self.cx.store.find_object(parent).is_some() {
            let reason = Reason::Failed("the object would become its own ancestor".into());
            self.cx.events.fault(PeerId::SERVER, Fault::dropped(CallError::new("set_parent", Some(child), reason)));
        } else if lifetime == ChildLifetime::Parent {
            self.despawn(child);
        }
    }

    fn set_parent(&mut self, child: ObjectKey, link: Option<(ObjectKey, ChildLifetime)>) {
        let id = self.cx.store.object(child).id;
        let new = link.map(|(parent, lifetime)| (self.cx.store.object(parent).id, lifetime));
        let old = self.cx.store.relations.replace(id, new);
        let new = new.map(|(parent, _)| parent);
        let subtree = self.keys_of(&self.cx.store.relations.subtree(id, |_| true));
        for &member in &subtree {
            self.cx.note_unsaved(member);
        }
        if old == new {
            return;
        }

        let interest = &mut self.replicator.interest;
        let viewers_before = interest.viewers(child).to_vec();
        interest.set_parent(&subtree, link.map(|(parent, _)| parent));
        let (mut changes, root) = (Vec::new(), interest.root_of(child));
        interest.swap_changes(&mut changes);
        // A client needs the new parent before it hears of it, and the old one until it has heard that or lost the child.
        changes.sort_by_key(|change: &VisibilityChange| (!change.is_visible, change.root != root));
        let (shown, hidden) = changes.split_at(changes.partition_point(|change| change.is_visible));
        self.apply_changes(shown, Urgency::Prompt);
        for peer in viewers_before {
            if self.replicator.interest.sees(peer, child) {
                self.write_parent(peer, id);
            }
        }
        self.apply_changes(hidden, Urgency::Prompt);
        for &part in &self.cx.store.object(child).parts {
            self.cx.events.emit_lifecycle(id, part, Payload::NewParent { old, new });
        }
    }

    /// Tells a peer what an object's parent is. If the peer has just been sent a snapshot, it gets both together.
    pub(super) fn write_parent(&mut self, peer: PeerKey, child: AnyId) {
        if self.cx.peers[peer].capabilities().relations {
            let parent = self.cx.store.relations.parent(child).unwrap_or(child);
            let [object, parent] = [child, parent].map(|id| self.replicator.id_base.object_number(id));
            self.cx.session(peer).outbound.extend_snapshot(Frame::State(StateFrame::Parent { object, parent }));
        }
    }

    /// Despawns an object, and the descendants that share its lifetime.
    pub(super) fn despawn_with_descendants(&mut self, id: AnyId) {
        let relations = &self.cx.store.relations;
        let is_bound = |child| relations.link_of(child).is_some_and(|(_, lifetime)| lifetime == ChildLifetime::Parent);
        let members = self.keys_of(&relations.subtree(id, is_bound));
        for &member in &members {
            self.cx.note_unsaved(member);
        }
        self.release_children(&members, |_, _| true);
        self.remove_objects(&members, GoneReason::Despawned);
    }

    /// Deals with the children of `members` that are not among them, so that `members` can be removed. A child that
    /// `stays` loses its parent, and any other is despawned.
    pub(super) fn release_children(&mut self, members: &[ObjectKey], stays: impl Fn(&Self, ObjectKey) -> bool) {
        let mut sorted = members.to_vec();
        sorted.sort_unstable();
        for &member in members {
            let children: Vec<AnyId> = self.cx.store.relations.children(self.cx.store.object(member).id).collect();
            for child in self.keys_of(&children).into_iter().filter(|child| sorted.binary_search(child).is_err()) {
                if stays(self, child) {
                    self.set_parent(child, None);
                } else {
                    self.despawn(self.cx.store.object(child).id);
                }
            }
        }
    }
}
