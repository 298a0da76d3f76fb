//! A family is an object that has no parent, which is its root, and all of its descendants. A peer sees all of a family
//! or none of it. The root's room, position and overrides decide, and whoever owns a member sees it anyway.

use rustc_hash::FxHashMap;

use super::{Interest, VisibilityChange, grid::KeySet};
use crate::types::{ObjectKey, PeerKey, count_down};

/// It exists only while the root has descendants.
#[derive(Default)]
pub(super) struct Family {
    descendants: KeySet<ObjectKey>,
    /// How many of the descendants each peer owns.
    owners: FxHashMap<PeerKey, usize>,
}

impl Family {
    pub(super) fn replace_owner(&mut self, old: Option<PeerKey>, new: Option<PeerKey>) {
        if let Some(old) = old {
            count_down(&mut self.owners, old);
        }
        if let Some(new) = new {
            *self.owners.entry(new).or_default() += 1;
        }
    }

    /// The peers that own a descendant, in a repeatable order.
    pub(super) fn owners(&self) -> Vec<PeerKey> {
        let mut owners: Vec<_> = self.owners.keys().copied().collect();
        owners.sort_unstable();
        owners
    }

    pub(super) fn descendants(&self) -> impl ExactSizeIterator<Item = ObjectKey> {
        self.descendants.iter().copied()
    }
}

impl Interest {
    #[inline]
    pub(crate) fn root_of(&self, object: ObjectKey) -> ObjectKey {
        self.objects[object].root.unwrap_or(object)
    }

    /// The number of objects in the family of this root.
    pub(crate) fn family_size(&self, root: ObjectKey) -> usize {
        1 + self.objects[root].family.as_ref().map_or(0, |family| family.descendants.len())
    }

    /// Whether the peer owns this root, or one of its descendants.
    #[inline]
    pub(crate) fn owns_any(&self, peer: PeerKey, root: ObjectKey) -> bool {
        self.viewers.owner(root) == Some(peer)
            || self.objects[root].family.as_ref().is_some_and(|family| family.owners.contains_key(&peer))
    }

    /// Moves an object and its descendants to the family of `parent`, or with `None` makes them a family of their own.
    /// The object is first in `subtree`.
    pub(crate) fn set_parent(&mut self, subtree: &[ObjectKey], parent: Option<ObjectKey>) {
        let top = subtree[0];
        let (old_root, new_root) = (self.root_of(top), parent.map_or(top, |parent| self.root_of(parent)));
        if old_root == new_root {
            return;
        }
        for &member in subtree {
            self.leave_family(member);
        }
        for &member in subtree {
            self.join_family(member, new_root);
        }
        self.update_followers(old_root);

        // Until now, the subtree and the rest of its new family could have had different viewers. An object that
        // becomes a root also gets its overrides back.
        let mut peers: Vec<PeerKey> = [top, new_root].iter().flat_map(|&it| self.viewers(it)).copied().collect();
        peers.extend(subtree.iter().filter_map(|&member| self.owner(member)));
        peers.extend(&self.objects[top].overridden_for);
        peers.sort_unstable();
        peers.dedup();
        for peer in peers {
            let is_visible = self.should_see(peer, new_root);
            if is_visible != self.sees(peer, new_root) {
                self.change_family(peer, new_root, is_visible);
            } else if is_visible != self.sees(peer, top) {
                for &object in subtree {
                    self.change_member(VisibilityChange { peer, object, root: new_root, is_visible });
                }
            }
        }
        if parent.is_none() {
            self.refresh_object(top);
        }
        if old_root != top {
            self.refresh_object(old_root);
        }
    }

    /// Takes an object out of its family's lists, or out of the grid and its room if it is a root.
    pub(super) fn leave_family(&mut self, object: ObjectKey) {
        let Some(root) = self.objects[object].root else { return self.remove_from_place(object) };
        let slot = &mut self.objects[root].family;
        if let Some(family) = slot {
            family.descendants.swap_remove(&object);
            family.replace_owner(self.viewers.owner(object), None);
        }
        slot.take_if(|family| family.descendants.is_empty());
    }

    fn join_family(&mut self, object: ObjectKey, root: ObjectKey) {
        self.objects[object].root = (object != root).then_some(root);
        if object == root {
            self.insert_in_place(object);
        } else {
            let family = self.objects[root].family.get_or_insert_default();
            family.descendants.insert(object);
            family.replace_owner(None, self.viewers.owner(object));
        }
        self.update_nearness(object);
    }

    /// Shows or hides a whole family. The root is reported first.
    pub(super) fn change_family(&mut self, peer: PeerKey, root: ObjectKey, is_visible: bool) {
        self.change_member(VisibilityChange { peer, object: root, root, is_visible });
        if let Some(family) = &self.objects[root].family {
            for object in family.descendants().collect::<Vec<_>>() {
                self.change_member(VisibilityChange { peer, object, root, is_visible });
            }
        }
    }

    fn change_member(&mut self, change: VisibilityChange) {
        let VisibilityChange { peer, object, is_visible, .. } = change;
        if is_visible != self.viewers.sees(peer, object) {
            self.set_visible(peer, object, is_visible);
            self.changes.push(change);
        }
    }
}
