//! Who sees what. Objects and peers are slots here, and every change of sight comes out as a [`Shift`].

use std::{mem, ops::Deref};

use rustc_hash::FxHashMap;

use super::{
    audiences::{Audiences, Viewers},
    grid::{Grid, Point, Slots, Span, View},
};
use crate::vocabulary::id::Room;

/// An object comes into a peer's sight, or leaves it.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    pub(crate) peer: usize,
    pub(crate) object: usize,
    pub(crate) enters: bool,
}

#[derive(Default)]
struct Seen {
    room: Option<Room>,
    point: Option<Point>,
    moved: bool,
    /// The peers that it is revealed to or hidden from.
    overridden: Vec<usize>,
    followers: Vec<usize>,
}

impl Seen {
    fn place(&self) -> Option<(Option<Room>, Point)> {
        Some((self.room, self.point?))
    }
}

#[derive(Default)]
struct Viewer {
    /// `None` is the room of objects that have none. Every peer is in it.
    rooms: Vec<Option<Room>>,
    view: Option<View>,
    follows: Option<usize>,
    centre: Option<Point>,
    watched: Option<Span>,
    moved: bool,
    sees: Slots,
    /// Those of `sees` that have a position, which a moving view must look at again.
    near: Slots,
    overrides: FxHashMap<usize, bool>,
}

#[derive(Default)]
struct Members {
    peers: Slots,
    /// Only those without a position; the others are in the grid.
    objects: Slots,
}

pub(crate) struct Interest {
    objects: Vec<Seen>,
    audiences: Audiences,
    peers: Vec<Viewer>,
    rooms: FxHashMap<Option<Room>, Members>,
    grid: Grid,
    moved_objects: Vec<usize>,
    moved_views: Vec<usize>,
    candidates: Vec<usize>,
    pub(crate) shifts: Vec<Shift>,
}

fn grown<T: Default>(items: &mut Vec<T>, slot: usize) -> &mut T {
    if items.len() <= slot {
        items.resize_with(slot + 1, T::default);
    }
    &mut items[slot]
}

impl Deref for Interest {
    type Target = Audiences;

    #[inline]
    fn deref(&self) -> &Audiences {
        &self.audiences
    }
}

impl Interest {
    pub(crate) fn new(cell_size: Option<f32>) -> Self {
        Self {
            objects: vec![],
            audiences: Audiences::default(),
            peers: vec![],
            rooms: FxHashMap::default(),
            grid: Grid::new(cell_size),
            moved_objects: vec![],
            moved_views: vec![],
            candidates: vec![],
            shifts: vec![],
        }
    }

    pub(crate) fn room(&self, object: usize) -> Option<Room> {
        self.objects[object].room
    }

    pub(crate) fn peers_in(&self, room: Room) -> impl Iterator<Item = usize> {
        self.rooms.get(&Some(room)).into_iter().flat_map(|members| &members.peers).copied()
    }

    /// An owner always sees its objects.
    pub(crate) fn owned_by(&self, peer: usize) -> impl Iterator<Item = usize> {
        self.peers[peer].sees.iter().copied().filter(move |&object| self.owner(object) == Some(peer))
    }

    /// The objects that a peer who has just joined is to see.
    pub(crate) fn seen_by_all(&self) -> impl Iterator<Item = usize> {
        self.rooms.get(&None).into_iter().flat_map(|members| &members.objects).copied()
    }

    /// The object's distance from the peer's view, in radii.
    pub(crate) fn remoteness(&self, peer: usize, object: usize) -> Option<f32> {
        let (viewer, point) = (&self.peers[peer], self.objects[object].point?);
        let centre = viewer.centre?;
        Some((point[0] - centre[0]).hypot(point[1] - centre[1]) / viewer.view?.radius).filter(|far| far.is_finite())
    }

    pub(crate) fn add_object(&mut self, object: usize, owner: Option<usize>, room: Option<Room>, point: Option<Point>) {
        grown(&mut self.objects, object);
        self.audiences.add_object(object);
        self.file(object, room, point);
        self.set_owner(object, owner);
    }

    /// Gives those who saw it.
    pub(crate) fn remove_object(&mut self, object: usize) -> Viewers {
        self.unfile(object);
        let (seen, viewers) = (mem::take(&mut self.objects[object]), self.audiences.remove_object(object));
        for &peer in &viewers {
            self.peers[peer as usize].sees.swap_remove(&object);
            self.peers[peer as usize].near.swap_remove(&object);
        }
        seen.overridden.iter().for_each(|&peer| _ = self.peers[peer].overrides.remove(&object));
        seen.followers.iter().for_each(|&peer| self.peers[peer].follows = None);
        viewers
    }

    pub(crate) fn set_owner(&mut self, object: usize, owner: Option<usize>) {
        self.audiences.set_owner(object, owner);
        self.refresh_object(object);
    }

    pub(crate) fn set_room(&mut self, object: usize, room: Option<Room>) {
        let point = self.objects[object].point;
        self.unfile(object);
        self.file(object, room, point);
        self.refresh_object(object);
    }

    /// Sight follows at the next [`follow_moves`](Self::follow_moves).
    pub(crate) fn set_point(&mut self, object: usize, point: Option<Point>) {
        let Seen { room, point: before, .. } = self.objects[object];
        if before == point {
            return;
        }
        if before.is_some() && point.is_some() {
            self.grid.relocate(object, self.objects[object].place(), point.map(|point| (room, point)));
            self.objects[object].point = point;
        } else {
            self.unfile(object);
            self.file(object, room, point);
            for &peer in self.audiences.viewers(object) {
                let near = &mut self.peers[peer as usize].near;
                _ = if point.is_some() { near.insert(object) } else { near.swap_remove(&object) };
            }
        }
        if !mem::replace(&mut self.objects[object].moved, true) {
            self.moved_objects.push(object);
        }
        for at in 0..self.objects[object].followers.len() {
            let peer = self.objects[object].followers[at];
            self.centre_view(peer, point.or(self.peers[peer].centre));
        }
    }

    fn file(&mut self, object: usize, room: Option<Room>, point: Option<Point>) {
        let seen = &mut self.objects[object];
        (seen.room, seen.point) = (room, point);
        self.grid.relocate(object, None, seen.place());
        if point.is_none() {
            self.rooms.entry(room).or_default().objects.insert(object);
        }
    }

    fn unfile(&mut self, object: usize) {
        self.grid.relocate(object, self.objects[object].place(), None);
        self.take_from_room(self.objects[object].room, |members| members.objects.swap_remove(&object));
    }

    fn take_from_room(&mut self, room: Option<Room>, take: impl FnOnce(&mut Members) -> bool) {
        let Some(members) = self.rooms.get_mut(&room) else { return };
        take(members);
        if members.objects.is_empty() && members.peers.is_empty() {
            self.rooms.remove(&room);
        }
    }

    /// It sees nothing until the caller has each of [`seen_by_all`](Self::seen_by_all) refreshed.
    pub(crate) fn add_peer(&mut self, peer: usize) {
        grown(&mut self.peers, peer).rooms.push(None);
        self.audiences.add_peer();
        self.rooms.entry(None).or_default().peers.insert(peer);
    }

    pub(crate) fn remove_peer(&mut self, peer: usize) {
        self.set_view(peer, None, None);
        let viewer = mem::take(&mut self.peers[peer]);
        self.audiences.remove_peer(peer, viewer.sees.iter().copied());
        viewer.overrides.keys().for_each(|&object| self.objects[object].overridden.retain(|other| *other != peer));
        viewer.rooms.iter().for_each(|&room| self.take_from_room(room, |members| members.peers.swap_remove(&peer)));
    }

    pub(crate) fn set_membership(&mut self, peer: usize, room: Room, is_in: bool) {
        let room = Some(room);
        self.rewatch(peer, None);
        self.peers[peer].rooms.retain(|other| *other != room);
        let members = self.rooms.entry(room).or_default();
        self.candidates.extend(&members.objects);
        if is_in {
            members.peers.insert(peer);
            self.peers[peer].rooms.push(room);
        } else {
            self.take_from_room(room, |members| members.peers.swap_remove(&peer));
        }
        self.rewatch(peer, self.span_of(peer));
        self.refresh_view(peer);
    }

    pub(crate) fn set_override(&mut self, peer: usize, object: usize, visible: Option<bool>) {
        let (overrides, overridden) = (&mut self.peers[peer].overrides, &mut self.objects[object].overridden);
        match visible {
            Some(visible) => overridden.extend(overrides.insert(object, visible).is_none().then_some(peer)),
            None => overridden.retain(|other| *other != peer || overrides.remove(&object).is_none()),
        }
        self.refresh(peer, object);
    }

    /// `follows` is the slot of the view's object.
    pub(crate) fn set_view(&mut self, peer: usize, view: Option<View>, follows: Option<usize>) {
        if let Some(followed) = mem::replace(&mut self.peers[peer].follows, follows) {
            self.objects[followed].followers.retain(|other| *other != peer);
        }
        follows.into_iter().for_each(|followed| self.objects[followed].followers.push(peer));
        if let Some(view) = view.filter(|view| self.grid.cell_size().is_none() && view.radius.is_normal()) {
            self.resize_cells(view.radius);
        }
        self.peers[peer].view = view;
        let centre = view.and_then(|view| view.fixed_centre().or_else(|| self.objects[follows?].point));
        self.centre_view(peer, centre);
    }

    fn resize_cells(&mut self, cell_size: f32) {
        self.grid = Grid::new(Some(cell_size));
        self.objects.iter().enumerate().for_each(|(object, seen)| self.grid.relocate(object, None, seen.place()));
        for peer in 0..self.peers.len() {
            self.peers[peer].watched = None;
            self.rewatch(peer, self.span_of(peer));
        }
    }

    fn centre_view(&mut self, peer: usize, centre: Option<Point>) {
        self.peers[peer].centre = centre;
        self.rewatch(peer, self.span_of(peer));
        if !mem::replace(&mut self.peers[peer].moved, true) {
            self.moved_views.push(peer);
        }
    }

    fn span_of(&self, peer: usize) -> Option<Span> {
        Some(self.grid.span(self.peers[peer].centre?, self.peers[peer].view?.radius))
    }

    fn rewatch(&mut self, peer: usize, span: Option<Span>) {
        let viewer = &mut self.peers[peer];
        if viewer.watched != span {
            let before = mem::replace(&mut viewer.watched, span);
            before.into_iter().for_each(|span| self.grid.unwatch(peer, &viewer.rooms, span));
            span.into_iter().for_each(|span| self.grid.watch(peer, &viewer.rooms, span));
        }
    }

    /// Brings sight by distance up to date, at a cost that follows what moved.
    pub(crate) fn follow_moves(&mut self) {
        while let Some(peer) = self.moved_views.pop() {
            if mem::take(&mut self.peers[peer].moved) {
                self.refresh_view(peer);
            }
        }
        while let Some(object) = self.moved_objects.pop() {
            if mem::take(&mut self.objects[object].moved) {
                self.refresh_object(object);
            }
        }
    }

    fn refresh_view(&mut self, peer: usize) {
        let mut candidates = mem::take(&mut self.candidates);
        let viewer = &self.peers[peer];
        candidates.extend(&viewer.near);
        viewer.watched.into_iter().for_each(|span| self.grid.objects_in(&viewer.rooms, span, &mut candidates));
        candidates.drain(..).for_each(|object| self.refresh(peer, object));
        self.candidates = candidates;
    }

    fn refresh_object(&mut self, object: usize) {
        let mut candidates = mem::take(&mut self.candidates);
        let seen = &self.objects[object];
        candidates.extend(self.viewers(object).iter().map(|&peer| peer as usize).chain(self.owner(object)));
        match seen.point {
            Some(point) => candidates.extend(self.grid.watchers(seen.room, point)),
            None => candidates.extend(self.rooms.get(&seen.room).into_iter().flat_map(|members| &members.peers)),
        }
        candidates.drain(..).for_each(|peer| self.refresh(peer, object));
        self.candidates = candidates;
    }

    /// The rule of sight, for one pair.
    pub(crate) fn refresh(&mut self, peer: usize, object: usize) {
        let (viewer, seen, saw) = (&mut self.peers[peer], &self.objects[object], self.audiences.sees(peer, object));
        let is_in_reach = |point: Point| {
            viewer.view.zip(viewer.centre).is_some_and(|(view, centre)| {
                let reach = if saw { view.radius + view.margin } else { view.radius };
                (point[0] - centre[0]).powi(2) + (point[1] - centre[1]).powi(2) <= reach * reach
            })
        };
        let overridden = if seen.overridden.is_empty() { None } else { viewer.overrides.get(&object).copied() };
        let enters = self.audiences.owner(object) == Some(peer)
            || overridden.unwrap_or_else(|| seen.point.is_none_or(is_in_reach) && viewer.rooms.contains(&seen.room));
        if enters == saw {
            return;
        }
        if enters {
            viewer.sees.insert(object);
            viewer.near.extend(seen.point.map(|_| object));
        } else {
            viewer.sees.swap_remove(&object);
            viewer.near.swap_remove(&object);
        }
        self.audiences.set_sight(peer, object, enters);
        self.shifts.push(Shift { peer, object, enters });
    }

    /// The entries of all its tables.
    pub(crate) fn len(&self) -> usize {
        let of_objects = self.objects.iter().map(|seen| seen.overridden.len() + seen.followers.len());
        let of_rooms = self.rooms.values().map(|members| members.peers.len() + members.objects.len());
        of_objects.chain(of_rooms).sum::<usize>() + self.audiences.len() + self.grid.len()
    }
}
