//! Interest management: decides which peer sees which object, by rooms, views and overrides.
//!
//! The rule itself is in [`Interest::should_see`]. Every change of its outcome is reported as a [`VisibilityChange`].

mod families;
mod grid;
mod peer_views;
mod view;
mod viewers;

use std::{collections::BTreeSet, mem, ops::Deref};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use slab::Slab;

pub use self::view::{Plane, View};
pub(crate) use self::viewers::Viewers;
use self::{
    families::Family,
    grid::{Grid, KeySet, Place},
    peer_views::PlacedView,
    view::{CentreKey, Point},
};
use crate::types::{FieldMasks, Mask, ObjectKey, PeerKey, Room, Table, ViewKey};

/// An object comes into a peer's sight, or leaves it. The changes of one family for one peer follow each other.
#[derive(Clone, Copy)]
pub(crate) struct VisibilityChange {
    pub(crate) peer: PeerKey,
    pub(crate) object: ObjectKey,
    /// The root of the object's family, which is the object itself if it has no parent.
    pub(crate) root: ObjectKey,
    pub(crate) is_visible: bool,
}

/// Where a new object is, and whose it is.
pub(crate) struct NewObject {
    pub(crate) owner: Option<PeerKey>,
    pub(crate) room: Option<Room>,
    pub(crate) group: Option<Room>,
    pub(crate) point: Option<Point>,
    pub(crate) parent: Option<ObjectKey>,
}

#[derive(Default)]
struct ObjectInterest {
    room: Option<Room>,
    point: Option<Point>,
    /// The root of its family, if it has a parent. It is then listed neither in the grid nor in its room.
    root: Option<ObjectKey>,
    family: Option<Box<Family>>,
    group: Option<Room>,
    /// Whether it is listed in `moved_objects`.
    has_moved: bool,
    /// The peers that it is revealed to or hidden from.
    overridden_for: BTreeSet<PeerKey>,
    /// The views that follow it, or one of its descendants.
    followers: BTreeSet<ViewKey>,
}

impl ObjectInterest {
    /// Where the grid lists it.
    fn place(&self) -> Option<Place> {
        Some((self.room, self.point.filter(|_| self.root.is_none())?))
    }
}

#[derive(Default)]
struct PeerInterest {
    /// `None` stands for the objects that are in no room. Every peer has it.
    rooms: KeySet<Option<Room>>,
    /// The main view and the added ones.
    views: KeySet<ViewKey>,
    main_view: Option<ViewKey>,
    added_views: FxHashMap<CentreKey, ViewKey>,
    /// Whether it is listed in `moved_peers`.
    has_moved: bool,
    /// Whether its build of farcall knows groups.
    has_groups: bool,
    visible: KeySet<ObjectKey>,
    /// The visible objects that are in the grid. They are checked again whenever a view moves. Each comes with the view
    /// that covered it last, which spares a search through all views while it still does.
    near: IndexMap<ObjectKey, Option<ViewKey>, FxBuildHasher>,
    overrides: FxHashMap<ObjectKey, bool>,
}

#[derive(Default)]
struct RoomMembers {
    peers: KeySet<PeerKey>,
    /// Only the objects without a position. The others are in the grid.
    objects: KeySet<ObjectKey>,
    /// The objects with a position, for a peer that leaves the room. Those that are in no room are not listed.
    positioned: KeySet<ObjectKey>,
    /// The objects whose group this room is.
    grouped: KeySet<ObjectKey>,
}

impl RoomMembers {
    fn len(&self) -> usize {
        self.peers.len() + self.objects.len() + self.positioned.len() + self.grouped.len()
    }
}

/// It derefs to [`Viewers`], which answers who sees what at present.
pub(crate) struct Interest {
    objects: Table<ObjectKey, ObjectInterest>,
    peers: Table<PeerKey, PeerInterest>,
    views: Slab<PlacedView>,
    viewers: Viewers,
    rooms: FxHashMap<Option<Room>, RoomMembers>,
    grid: Grid,
    moved_objects: Vec<ObjectKey>,
    /// The peers of which a view has moved, come or gone.
    moved_peers: Vec<PeerKey>,
    /// These two lists are kept between uses, so that a refresh allocates nothing.
    object_candidates: Vec<ObjectKey>,
    peer_candidates: Vec<PeerKey>,
    changes: Vec<VisibilityChange>,
}

impl Deref for Interest {
    type Target = Viewers;

    #[inline]
    fn deref(&self) -> &Viewers {
        &self.viewers
    }
}

impl Interest {
    pub(crate) fn new(cell_size: Option<f32>) -> Self {
        Self {
            objects: Table::default(),
            peers: Table::default(),
            views: Slab::new(),
            viewers: Viewers::default(),
            rooms: FxHashMap::default(),
            grid: Grid::new(cell_size),
            moved_objects: vec![],
            moved_peers: vec![],
            object_candidates: vec![],
            peer_candidates: vec![],
            changes: vec![],
        }
    }

    /// The rule of visibility.
    pub(crate) fn should_see(&self, peer: PeerKey, object: ObjectKey) -> bool {
        self.judge(peer, self.root_of(object)).0
    }

    /// Returns whether a peer should see the family of a root, and which of the peer's views covers that root.
    #[inline]
    fn judge(&self, peer: PeerKey, root: ObjectKey) -> (bool, Option<ViewKey>) {
        let viewer = &self.peers[peer];
        let target = &self.objects[root];
        let view = target.point.and_then(|point| self.find_view(peer, point, self.viewers.sees(peer, root)));
        let overridden = if target.overridden_for.is_empty() { None } else { viewer.overrides.get(&root).copied() };
        let is_in_place = || (target.point.is_none() || view.is_some()) && viewer.rooms.contains(&target.room);
        (self.owns_any(peer, root) || overridden.unwrap_or_else(is_in_place), view)
    }

    /// Applies the rule of visibility to one peer and the family of one object.
    pub(crate) fn refresh(&mut self, peer: PeerKey, object: ObjectKey) {
        let root = self.root_of(object);
        let (is_visible, view) = self.judge(peer, root);
        if is_visible != self.viewers.sees(peer, root) {
            self.change_family(peer, root, is_visible);
        }
        if view.is_some()
            && let Some(last) = self.peers[peer].near.get_mut(&root)
        {
            *last = view;
        }
    }

    /// The fields that a peer holds of a part of an object that it sees.
    #[inline]
    pub(crate) fn held_fields(&self, peer: PeerKey, object: ObjectKey, masks: FieldMasks) -> Mask {
        let is_owner = masks.owner_only != 0 && self.owner(object) == Some(peer);
        masks.held_by(is_owner, masks.group_only != 0 && self.is_member(peer, object))
    }

    /// Whether a peer is in an object's group.
    pub(crate) fn is_member(&self, peer: PeerKey, object: ObjectKey) -> bool {
        let (viewer, group) = (&self.peers[peer], self.group(object));
        group.is_some() && viewer.has_groups && viewer.rooms.contains(&group)
    }

    /// Takes back a change that showed an object to a peer. The caller must refresh the pair later.
    pub(crate) fn postpone(&mut self, peer: PeerKey, object: ObjectKey) {
        self.set_visible(peer, object, false);
    }

    fn set_visible(&mut self, peer: PeerKey, object: ObjectKey, is_visible: bool) {
        let viewer = &mut self.peers[peer];
        if is_visible {
            viewer.visible.insert(object);
            if self.objects[object].place().is_some() {
                viewer.near.insert(object, None);
            }
        } else {
            viewer.visible.swap_remove(&object);
            viewer.near.swap_remove(&object);
        }
        self.viewers.set_visible(peer, object, is_visible);
    }

    /// Call it when an object has come into the grid, or has left it.
    fn update_nearness(&mut self, object: ObjectKey) {
        let is_in_grid = self.objects[object].place().is_some();
        for &peer in self.viewers.viewers(object) {
            let near = &mut self.peers[peer].near;
            _ = if is_in_grid { near.insert(object, None) } else { near.swap_remove(&object) };
        }
    }

    /// Swaps the changes of visibility since the last time with an empty list.
    pub(crate) fn swap_changes(&mut self, empty: &mut Vec<VisibilityChange>) {
        mem::swap(&mut self.changes, empty);
    }

    pub(crate) fn room(&self, object: ObjectKey) -> Option<Room> {
        self.objects[object].room
    }

    pub(crate) fn group(&self, object: ObjectKey) -> Option<Room> {
        self.objects[object].group
    }

    pub(crate) fn objects_of_group(&self, group: Room) -> impl Iterator<Item = ObjectKey> {
        self.rooms.get(&Some(group)).into_iter().flat_map(|members| &members.grouped).copied()
    }

    pub(crate) fn peers_in(&self, room: Room) -> impl Iterator<Item = PeerKey> {
        self.rooms.get(&Some(room)).into_iter().flat_map(|members| &members.peers).copied()
    }

    /// The objects that a peer owns. They are found among those that it sees, since an owner always sees its objects.
    pub(crate) fn owned_by(&self, peer: PeerKey) -> impl Iterator<Item = ObjectKey> {
        self.peers[peer].visible.iter().copied().filter(move |&object| self.owner(object) == Some(peer))
    }

    /// Whether rooms and views would show a peer a new object in this place.
    pub(crate) fn would_see(&self, peer: PeerKey, room: Option<Room>, point: Option<Point>) -> bool {
        point.is_none_or(|point| self.find_view(peer, point, false).is_some()) && self.peers[peer].rooms.contains(&room)
    }

    /// The objects with no room and no position, which a peer sees as soon as it has joined.
    pub(crate) fn global_objects(&self) -> impl Iterator<Item = ObjectKey> {
        self.rooms.get(&None).into_iter().flat_map(|members| &members.objects).copied()
    }

    pub(crate) fn add_object(&mut self, object: ObjectKey, NewObject { owner, room, group, point, parent }: NewObject) {
        *self.objects.entry(object) = ObjectInterest { room, point, ..ObjectInterest::default() };
        self.viewers.add_object(object);
        self.viewers.set_owner(object, owner);
        self.set_group(object, group);
        self.insert_in_place(object);
        if parent.is_some() { self.set_parent(&[object], parent) } else { self.refresh_object(object) }
    }

    /// Removes an object and all of its descendants, which follow it in `subtree`. No change is reported for them.
    pub(crate) fn remove_objects(&mut self, subtree: &[ObjectKey]) {
        let root = self.objects[subtree[0]].root;
        for &object in subtree.iter().rev() {
            self.release_followers(object);
            self.leave_family(object);
            self.set_group(object, None);
            for peer in self.viewers.remove_object(object) {
                self.peers[peer].visible.swap_remove(&object);
                self.peers[peer].near.swap_remove(&object);
            }
            for peer in mem::take(&mut self.objects[object]).overridden_for {
                self.peers[peer].overrides.remove(&object);
            }
        }
        // A peer may have seen the rest of the family only because it owned one of these.
        if let Some(root) = root {
            self.refresh_object(root);
        }
    }

    pub(crate) fn set_owner(&mut self, object: ObjectKey, owner: Option<PeerKey>) {
        self.count_owner(object, owner);
        self.viewers.set_owner(object, owner);
        self.refresh_object(self.root_of(object));
    }

    /// Tells the family of a child that the child is about to get another owner.
    fn count_owner(&mut self, object: ObjectKey, new: Option<PeerKey>) {
        if let Some(root) = self.objects[object].root
            && let Some(family) = &mut self.objects[root].family
        {
            family.replace_owner(self.viewers.owner(object), new);
        }
    }

    pub(crate) fn set_room(&mut self, object: ObjectKey, room: Option<Room>) {
        self.remove_from_place(object);
        self.objects[object].room = room;
        self.insert_in_place(object);
        self.refresh_object(self.root_of(object));
    }

    pub(crate) fn set_group(&mut self, object: ObjectKey, group: Option<Room>) {
        if let before @ Some(_) = mem::replace(&mut self.objects[object].group, group) {
            self.remove_from_room(before, |members| members.grouped.swap_remove(&object));
        }
        if group.is_some() {
            self.rooms.entry(group).or_default().grouped.insert(object);
        }
    }

    /// Moves an object. Visibility follows at the next [`follow_moves`](Self::follow_moves).
    pub(crate) fn set_point(&mut self, object: ObjectKey, point: Option<Point>) {
        let ObjectInterest { room, point: before, root, .. } = self.objects[object];
        if before == point || root.is_some() {
            self.objects[object].point = point;
            return;
        }
        if before.is_some() && point.is_some() {
            self.grid.relocate(object, self.objects[object].place(), point.map(|point| (room, point)));
            self.objects[object].point = point;
        } else {
            self.remove_from_place(object);
            self.objects[object].point = point;
            self.insert_in_place(object);
            self.update_nearness(object);
        }
        if !mem::replace(&mut self.objects[object].has_moved, true) {
            self.moved_objects.push(object);
        }
        if let Some(point) = point.filter(|_| !self.objects[object].followers.is_empty()) {
            self.move_followers(object, point);
        }
    }

    /// Lists an object in the grid if it has a position, and otherwise in its room. A child is not listed.
    fn insert_in_place(&mut self, object: ObjectKey) {
        let entry @ &ObjectInterest { room, point, root: None, .. } = &self.objects[object] else { return };
        self.grid.relocate(object, None, entry.place());
        if point.is_none() {
            self.rooms.entry(room).or_default().objects.insert(object);
        } else if room.is_some() {
            self.rooms.entry(room).or_default().positioned.insert(object);
        }
    }

    fn remove_from_place(&mut self, object: ObjectKey) {
        self.grid.relocate(object, self.objects[object].place(), None);
        self.remove_from_room(self.objects[object].room, |members| {
            members.objects.swap_remove(&object) || members.positioned.swap_remove(&object)
        });
    }

    fn remove_from_room(&mut self, room: Option<Room>, remove: impl FnOnce(&mut RoomMembers) -> bool) {
        let Some(members) = self.rooms.get_mut(&room) else { return };
        remove(members);
        if members.len() == 0 {
            self.rooms.remove(&room);
        }
    }

    /// Adds a peer. It sees none of the [`global_objects`](Self::global_objects) until the caller has refreshed them.
    pub(crate) fn add_peer(&mut self, peer: PeerKey, has_groups: bool) {
        self.peers.entry(peer).rooms.insert(None);
        self.peers[peer].has_groups = has_groups;
        self.viewers.add_peer();
        self.rooms.entry(None).or_default().peers.insert(peer);
    }

    pub(crate) fn remove_peer(&mut self, peer: PeerKey) {
        while let Some(&view) = self.peers[peer].views.last() {
            self.delete_view(view);
        }
        for object in self.owned_by(peer).collect::<Vec<_>>() {
            self.count_owner(object, None);
        }
        let removed = mem::take(&mut self.peers[peer]);
        self.viewers.remove_peer(peer, removed.visible.iter().copied());
        for &object in removed.overrides.keys() {
            self.objects[object].overridden_for.remove(&peer);
        }
        for room in removed.rooms {
            self.remove_from_room(room, |members| members.peers.swap_remove(&peer));
        }
    }

    /// Lets a peer enter or leave a room. The work does not depend on how many other rooms the peer is in.
    pub(crate) fn set_membership(&mut self, peer: PeerKey, room: Room, is_in: bool) {
        let room = Some(room);
        let viewer = &mut self.peers[peer];
        let members = self.rooms.entry(room).or_default();
        self.object_candidates.extend(&members.objects);
        let spans = viewer.views.iter().filter_map(|&view| Some((view, self.views[view.get()].watched?)));
        if is_in {
            members.peers.insert(peer);
            viewer.rooms.insert(room);
            for (view, span) in spans {
                self.grid.watch(view, room, span);
                self.object_candidates.extend(self.grid.objects_in(room, span).map(|(object, _)| object));
            }
        } else {
            // Each of the two sets has every object with a position that the peer sees in this room.
            if members.positioned.len() < viewer.near.len() {
                self.object_candidates.extend(&members.positioned);
            } else {
                self.object_candidates.extend(viewer.near.keys());
            }
            viewer.rooms.swap_remove(&room);
            for (view, span) in spans {
                self.grid.unwatch(view, room, span);
            }
            self.remove_from_room(room, |members| members.peers.swap_remove(&peer));
        }
        if mem::take(&mut self.peers[peer].has_moved) {
            self.refresh_views(peer);
        } else {
            self.refresh_candidates(peer);
        }
    }

    /// Reveals or hides an object for one peer. With `None`, rooms and views decide again.
    pub(crate) fn set_override(&mut self, peer: PeerKey, object: ObjectKey, is_visible: Option<bool>) {
        let overrides = &mut self.peers[peer].overrides;
        let overridden_for = &mut self.objects[object].overridden_for;
        if let Some(is_visible) = is_visible {
            if overrides.insert(object, is_visible).is_none() {
                overridden_for.insert(peer);
            }
        } else if overrides.remove(&object).is_some() {
            overridden_for.remove(&peer);
        }
        self.refresh(peer, object);
    }

    /// Brings visibility by distance up to date. Only the views and the objects that have moved are looked at.
    pub(crate) fn follow_moves(&mut self) {
        while let Some(peer) = self.moved_peers.pop() {
            if mem::take(&mut self.peers[peer].has_moved) {
                self.refresh_views(peer);
            }
        }
        while let Some(object) = self.moved_objects.pop() {
            if mem::take(&mut self.objects[object].has_moved) {
                self.refresh_moved(object);
            }
        }
        self.grid.free_unused_levels(self.objects.len());
    }

    /// Refreshes the objects in `object_candidates` for a peer, and empties that list.
    fn refresh_candidates(&mut self, peer: PeerKey) {
        let mut candidates = mem::take(&mut self.object_candidates);
        for object in candidates.drain(..) {
            self.refresh(peer, object);
        }
        self.object_candidates = candidates;
    }

    /// Applies the rule of visibility to a root, and every peer whose sight of it may have changed.
    fn refresh_object(&mut self, root: ObjectKey) {
        let target = &self.objects[root];
        self.peer_candidates.extend(self.viewers.viewers(root).iter().copied().chain(self.viewers.owner(root)));
        self.peer_candidates.extend(target.family.iter().flat_map(|family| family.owners()));
        if target.point.is_none() {
            self.peer_candidates.extend(self.rooms.get(&target.room).into_iter().flat_map(|members| &members.peers));
        }
        self.refresh_peers(root);
    }

    /// Does the same for an object that has only moved. That changes nothing for a peer whose view still covers it.
    fn refresh_moved(&mut self, object: ObjectKey) {
        let Some((_, point)) = self.objects[object].place() else { return self.refresh_object(self.root_of(object)) };
        for &peer in self.viewers.viewers(object) {
            let viewer = &self.peers[peer];
            let last =
                if viewer.views.len() == 1 { viewer.main_view } else { viewer.near.get(&object).copied().flatten() };
            if !self.is_covered(peer, last, point) {
                self.peer_candidates.push(peer);
            }
        }
        self.refresh_peers(object);
    }

    /// Refreshes a root for the peers in `peer_candidates` and for those whose views have gained it. Empties that list.
    fn refresh_peers(&mut self, root: ObjectKey) {
        let mut candidates = mem::take(&mut self.peer_candidates);
        if let Some((room, point)) = self.objects[root].place() {
            let views = self.grid.watchers(room, point).map(|view| self.view(view));
            let gainers = views.filter(|view| view.covers(point, false) && !self.viewers.sees(view.peer, root));
            candidates.extend(gainers.map(|view| view.peer));
        }
        for peer in candidates.drain(..) {
            self.refresh(peer, root);
        }
        self.peer_candidates = candidates;
    }

    /// The number of entries in all of its tables, for leak tests.
    pub(crate) fn len(&self) -> usize {
        let of_object = |object: &ObjectInterest| {
            object.overridden_for.len() + object.followers.len() + usize::from(object.family.is_some())
        };
        let listed: usize = self.objects.iter().map(of_object).chain(self.rooms.values().map(RoomMembers::len)).sum();
        listed + self.views.len() + self.viewers.len() + self.grid.len()
    }
}
