//! Interest management: decides which peer sees which object, by rooms, views and overrides.
//!
//! The rule itself is in [`Interest::should_see`]. Every change of its outcome is reported as a [`VisibilityChange`].

mod grid;
mod view;
mod viewers;

use std::{cmp, collections::BTreeSet, mem, ops::Deref};

use rustc_hash::FxHashMap;

pub use self::view::{Plane, View};
pub(crate) use self::viewers::Viewers;
use self::{
    grid::{Grid, KeySet, Place, Span},
    view::Point,
    viewers::ViewerList,
};
use crate::types::{ObjectKey, PeerKey, Room, Table};

/// An object comes into a peer's sight, or leaves it.
#[derive(Clone, Copy)]
pub(crate) struct VisibilityChange {
    pub(crate) peer: PeerKey,
    pub(crate) object: ObjectKey,
    pub(crate) is_visible: bool,
}

#[derive(Default)]
struct ObjectInterest {
    room: Option<Room>,
    point: Option<Point>,
    /// Whether it is listed in `moved_objects`.
    has_moved: bool,
    /// The peers that it is revealed to or hidden from.
    overridden_for: BTreeSet<PeerKey>,
    /// The peers whose views follow it.
    followers: BTreeSet<PeerKey>,
}

impl ObjectInterest {
    fn place(&self) -> Option<Place> {
        Some((self.room, self.point?))
    }
}

#[derive(Default)]
struct PeerInterest {
    /// `None` stands for the objects that are in no room. Every peer has it.
    rooms: KeySet<Option<Room>>,
    view: Option<View>,
    /// The cell size of the grid's level that the view uses.
    cell_size: Option<f32>,
    follows: Option<ObjectKey>,
    centre: Option<Point>,
    /// The cells in which the grid lists this peer as a watcher.
    watched: Option<Span>,
    /// Whether it is listed in `moved_views`.
    has_moved: bool,
    visible: KeySet<ObjectKey>,
    /// The visible objects that have a position. They are checked again whenever the view moves.
    near: KeySet<ObjectKey>,
    overrides: FxHashMap<ObjectKey, bool>,
}

#[derive(Default)]
struct RoomMembers {
    peers: KeySet<PeerKey>,
    /// Only the objects without a position. The others are in the grid.
    objects: KeySet<ObjectKey>,
    /// The objects with a position, for a peer that leaves the room. Those that are in no room are not listed.
    positioned: KeySet<ObjectKey>,
}

/// It derefs to [`Viewers`], which answers who sees what at present.
pub(crate) struct Interest {
    objects: Table<ObjectKey, ObjectInterest>,
    peers: Table<PeerKey, PeerInterest>,
    viewers: Viewers,
    rooms: FxHashMap<Option<Room>, RoomMembers>,
    grid: Grid,
    moved_objects: Vec<ObjectKey>,
    moved_views: Vec<PeerKey>,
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
            viewers: Viewers::default(),
            rooms: FxHashMap::default(),
            grid: Grid::new(cell_size),
            moved_objects: vec![],
            moved_views: vec![],
            object_candidates: vec![],
            peer_candidates: vec![],
            changes: vec![],
        }
    }

    /// The rule of visibility.
    pub(crate) fn should_see(&self, peer: PeerKey, object: ObjectKey) -> bool {
        let viewer = &self.peers[peer];
        let target = &self.objects[object];
        let is_in_view = |point: Point| {
            viewer.view.zip(viewer.centre).is_some_and(|(view, centre)| {
                let reach = if self.viewers.sees(peer, object) { view.radius + view.margin } else { view.radius };
                (point[0] - centre[0]).powi(2) + (point[1] - centre[1]).powi(2) <= reach * reach
            })
        };
        let overridden = if target.overridden_for.is_empty() { None } else { viewer.overrides.get(&object).copied() };
        self.viewers.owner(object) == Some(peer)
            || overridden.unwrap_or_else(|| target.point.is_none_or(is_in_view) && viewer.rooms.contains(&target.room))
    }

    /// Applies the rule of visibility to one peer and one object.
    pub(crate) fn refresh(&mut self, peer: PeerKey, object: ObjectKey) {
        let is_visible = self.should_see(peer, object);
        if is_visible != self.viewers.sees(peer, object) {
            self.set_visible(peer, object, is_visible);
            self.changes.push(VisibilityChange { peer, object, is_visible });
        }
    }

    /// Takes back a change that showed an object to a peer. The caller must refresh the pair later.
    pub(crate) fn postpone(&mut self, peer: PeerKey, object: ObjectKey) {
        self.set_visible(peer, object, false);
    }

    fn set_visible(&mut self, peer: PeerKey, object: ObjectKey, is_visible: bool) {
        let viewer = &mut self.peers[peer];
        if is_visible {
            viewer.visible.insert(object);
            if self.objects[object].point.is_some() {
                viewer.near.insert(object);
            }
        } else {
            viewer.visible.swap_remove(&object);
            viewer.near.swap_remove(&object);
        }
        self.viewers.set_visible(peer, object, is_visible);
    }

    /// Swaps the changes of visibility since the last time with an empty list.
    pub(crate) fn swap_changes(&mut self, empty: &mut Vec<VisibilityChange>) {
        mem::swap(&mut self.changes, empty);
    }

    pub(crate) fn room(&self, object: ObjectKey) -> Option<Room> {
        self.objects[object].room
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
        let viewer = &self.peers[peer];
        let is_in_view = |point: Point| {
            let distance = |centre: Point| (point[0] - centre[0]).hypot(point[1] - centre[1]);
            viewer.view.zip(viewer.centre).is_some_and(|(view, centre)| distance(centre) <= view.radius)
        };
        point.is_none_or(is_in_view) && viewer.rooms.contains(&room)
    }

    /// The objects with no room and no position, which a peer sees as soon as it has joined.
    pub(crate) fn global_objects(&self) -> impl Iterator<Item = ObjectKey> {
        self.rooms.get(&None).into_iter().flat_map(|members| &members.objects).copied()
    }

    /// The object's distance from the centre of the peer's view, where 1 is the view's radius.
    pub(crate) fn relative_distance(&self, peer: PeerKey, object: ObjectKey) -> Option<f32> {
        let viewer = &self.peers[peer];
        let point = self.objects[object].point?;
        let centre = viewer.centre?;
        Some((point[0] - centre[0]).hypot(point[1] - centre[1]) / viewer.view?.radius).filter(|far| far.is_finite())
    }

    pub(crate) fn add_object(
        &mut self,
        object: ObjectKey,
        owner: Option<PeerKey>,
        room: Option<Room>,
        point: Option<Point>,
    ) {
        self.objects.entry(object);
        self.viewers.add_object(object);
        self.insert_at(object, room, point);
        self.set_owner(object, owner);
    }

    /// Removes the object, and returns the peers that could see it.
    pub(crate) fn remove_object(&mut self, object: ObjectKey) -> ViewerList {
        self.remove_from_place(object);
        let removed = mem::take(&mut self.objects[object]);
        let viewers = self.viewers.remove_object(object);
        for &peer in &viewers {
            self.peers[peer].visible.swap_remove(&object);
            self.peers[peer].near.swap_remove(&object);
        }
        for peer in removed.overridden_for {
            self.peers[peer].overrides.remove(&object);
        }
        for peer in removed.followers {
            self.peers[peer].follows = None;
        }
        viewers
    }

    pub(crate) fn set_owner(&mut self, object: ObjectKey, owner: Option<PeerKey>) {
        self.viewers.set_owner(object, owner);
        self.refresh_object(object);
    }

    pub(crate) fn set_room(&mut self, object: ObjectKey, room: Option<Room>) {
        let point = self.objects[object].point;
        self.remove_from_place(object);
        self.insert_at(object, room, point);
        self.refresh_object(object);
    }

    /// Moves an object. Visibility follows at the next [`follow_moves`](Self::follow_moves).
    pub(crate) fn set_point(&mut self, object: ObjectKey, point: Option<Point>) {
        let ObjectInterest { room, point: before, .. } = self.objects[object];
        if before == point {
            return;
        }
        if before.is_some() && point.is_some() {
            self.grid.relocate(object, self.objects[object].place(), point.map(|point| (room, point)));
            self.objects[object].point = point;
        } else {
            self.remove_from_place(object);
            self.insert_at(object, room, point);
            for &peer in self.viewers.viewers(object) {
                let near = &mut self.peers[peer].near;
                _ = if point.is_some() { near.insert(object) } else { near.swap_remove(&object) };
            }
        }
        if !mem::replace(&mut self.objects[object].has_moved, true) {
            self.moved_objects.push(object);
        }
        if !self.objects[object].followers.is_empty() {
            let followers = mem::take(&mut self.objects[object].followers);
            for &peer in &followers {
                self.centre_view(peer, point.or(self.peers[peer].centre));
            }
            self.objects[object].followers = followers;
        }
    }

    /// Lists an object in the grid if it has a position, and otherwise in its room.
    fn insert_at(&mut self, object: ObjectKey, room: Option<Room>, point: Option<Point>) {
        let entry = &mut self.objects[object];
        entry.room = room;
        entry.point = point;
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
        if members.objects.is_empty() && members.positioned.is_empty() && members.peers.is_empty() {
            self.rooms.remove(&room);
        }
    }

    /// Adds a peer. It sees none of the [`global_objects`](Self::global_objects) until the caller has refreshed them.
    pub(crate) fn add_peer(&mut self, peer: PeerKey) {
        self.peers.entry(peer).rooms.insert(None);
        self.viewers.add_peer();
        self.rooms.entry(None).or_default().peers.insert(peer);
    }

    pub(crate) fn remove_peer(&mut self, peer: PeerKey) {
        self.set_view(peer, None, None);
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
        if is_in {
            members.peers.insert(peer);
            viewer.rooms.insert(room);
            if let Some(span) = viewer.watched {
                self.grid.watch(peer, room, span);
                self.grid.objects_in(room, span, &mut self.object_candidates);
            }
        } else {
            // Each of the two sets has every object with a position that the peer sees in this room.
            self.object_candidates.extend(cmp::min_by_key(&members.positioned, &viewer.near, |objects| objects.len()));
            viewer.rooms.swap_remove(&room);
            if let Some(span) = viewer.watched {
                self.grid.unwatch(peer, room, span);
            }
            self.remove_from_room(room, |members| members.peers.swap_remove(&peer));
        }
        if mem::take(&mut self.peers[peer].has_moved) {
            self.refresh_view(peer);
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

    /// Sets a peer's view. `follows` is the object that the view follows, if any.
    pub(crate) fn set_view(&mut self, peer: PeerKey, view: Option<View>, follows: Option<ObjectKey>) {
        if let Some(followed) = mem::replace(&mut self.peers[peer].follows, follows) {
            self.objects[followed].followers.remove(&peer);
        }
        if let Some(followed) = follows {
            self.objects[followed].followers.insert(peer);
        }
        let objects = self.objects.iter().enumerate();
        let places = objects.filter_map(|(index, object)| Some((ObjectKey::new(index), object.place()?)));
        let cell_size = view.map(|view| self.grid.add_view(view.radius, places));
        let cell_size_before = mem::replace(&mut self.peers[peer].cell_size, cell_size);
        self.peers[peer].view = view;
        let centre = view.and_then(|view| view.fixed_centre().or_else(|| self.objects[follows?].point));
        self.centre_view(peer, centre);
        if let Some(before) = cell_size_before {
            self.grid.remove_view(before);
        }
    }

    fn centre_view(&mut self, peer: PeerKey, centre: Option<Point>) {
        self.peers[peer].centre = centre;
        self.watch_cells(peer, self.span_of(peer));
        if !mem::replace(&mut self.peers[peer].has_moved, true) {
            self.moved_views.push(peer);
        }
    }

    fn span_of(&self, peer: PeerKey) -> Option<Span> {
        let viewer = &self.peers[peer];
        Some(Span::new(viewer.cell_size?, viewer.centre?, viewer.view?.radius))
    }

    /// Makes the peer a watcher of these cells of the grid, and of no others.
    fn watch_cells(&mut self, peer: PeerKey, span: Option<Span>) {
        let viewer = &mut self.peers[peer];
        if viewer.watched == span {
            return;
        }
        let before = mem::replace(&mut viewer.watched, span);
        for &room in &viewer.rooms {
            if let Some(before) = before {
                self.grid.unwatch(peer, room, before);
            }
            if let Some(span) = span {
                self.grid.watch(peer, room, span);
            }
        }
    }

    /// Brings visibility by distance up to date. Only the views and the objects that have moved are looked at.
    pub(crate) fn follow_moves(&mut self) {
        while let Some(peer) = self.moved_views.pop() {
            if mem::take(&mut self.peers[peer].has_moved) {
                self.refresh_view(peer);
            }
        }
        while let Some(object) = self.moved_objects.pop() {
            if mem::take(&mut self.objects[object].has_moved) {
                self.refresh_object(object);
            }
        }
        self.grid.free_unused_levels(self.objects.len());
    }

    fn refresh_view(&mut self, peer: PeerKey) {
        let viewer = &self.peers[peer];
        self.object_candidates.extend(&viewer.near);
        if let Some(span) = viewer.watched {
            for &room in &viewer.rooms {
                self.grid.objects_in(room, span, &mut self.object_candidates);
            }
        }
        self.refresh_candidates(peer);
    }

    /// Refreshes the objects in `object_candidates` for a peer, and empties that list.
    fn refresh_candidates(&mut self, peer: PeerKey) {
        let mut candidates = mem::take(&mut self.object_candidates);
        for object in candidates.drain(..) {
            self.refresh(peer, object);
        }
        self.object_candidates = candidates;
    }

    fn refresh_object(&mut self, object: ObjectKey) {
        let mut candidates = mem::take(&mut self.peer_candidates);
        let target = &self.objects[object];
        candidates.extend(self.viewers(object).iter().copied().chain(self.owner(object)));
        match target.point {
            Some(point) => self.grid.watchers(target.room, point, &mut candidates),
            None => candidates.extend(self.rooms.get(&target.room).into_iter().flat_map(|members| &members.peers)),
        }
        for peer in candidates.drain(..) {
            self.refresh(peer, object);
        }
        self.peer_candidates = candidates;
    }

    /// The number of entries in all of its tables, for leak tests.
    pub(crate) fn len(&self) -> usize {
        let of_objects = self.objects.iter().map(|object| object.overridden_for.len() + object.followers.len());
        let of_rooms =
            self.rooms.values().map(|members| members.peers.len() + members.objects.len() + members.positioned.len());
        of_objects.chain(of_rooms).sum::<usize>() + self.viewers.len() + self.grid.len()
    }
}
