//! The views that peers have: where each one is, and which objects it brings into sight.

use std::mem;

use super::{
    Interest,
    grid::Span,
    view::{CentreKey, Point, View},
};
use crate::types::{ObjectKey, PeerKey, ViewKey};

/// One view of one peer.
pub(super) struct PlacedView {
    pub(super) peer: PeerKey,
    view: View,
    /// The cell size of the grid's level that the view uses.
    cell_size: f32,
    follows: Option<ObjectKey>,
    centre: Option<Point>,
    /// The cells in which the grid lists this view as a watcher.
    pub(super) watched: Option<Span>,
    /// Whether it has moved since its peer was last refreshed.
    has_moved: bool,
    /// Where it was at that refresh, if it has moved only once since. What it covered there has been judged already.
    came_from: Option<Point>,
}

impl PlacedView {
    /// An object that the peer `sees` already stays in view a little further out.
    #[inline]
    pub(super) fn covers(&self, point: Point, sees: bool) -> bool {
        let reach = if sees { self.view.radius + self.view.margin } else { self.view.radius };
        is_within(self.centre, reach, point)
    }
}

#[inline]
fn is_within(centre: Option<Point>, reach: f32, point: Point) -> bool {
    centre.is_some_and(|centre| (point[0] - centre[0]).powi(2) + (point[1] - centre[1]).powi(2) <= reach * reach)
}

impl Interest {
    /// Returns one of the peer's views that covers a point.
    #[inline]
    pub(super) fn find_view(&self, peer: PeerKey, point: Point, sees: bool) -> Option<ViewKey> {
        self.peers[peer].views.iter().copied().find(|&view| self.view(view).covers(point, sees))
    }

    /// Whether the view that `last` covered an object that the peer sees still does. That view may have gone since.
    #[inline]
    pub(super) fn is_covered(&self, peer: PeerKey, last: Option<ViewKey>, point: Point) -> bool {
        last.and_then(|view| self.views.get(view.get()))
            .is_some_and(|view| view.peer == peer && view.covers(point, true))
    }

    #[inline]
    pub(super) fn view(&self, key: ViewKey) -> &PlacedView {
        &self.views[key.get()]
    }

    /// The object's distance from the centre of the view that sees it, where 1 is that view's radius.
    pub(crate) fn relative_distance(&self, peer: PeerKey, object: ObjectKey) -> Option<f32> {
        let (viewer, root) = (&self.peers[peer], self.root_of(object));
        let point = self.objects[root].point?;
        let last = viewer.near.get(&root).copied().flatten().filter(|view| viewer.views.contains(view));
        let PlacedView { centre, view, .. } = self.view(last.or(viewer.views.first().copied())?);
        Some((point[0] - (*centre)?[0]).hypot(point[1] - (*centre)?[1]) / view.radius).filter(|far| far.is_finite())
    }

    /// Sets a peer's main view. `follows` is the object that the view follows, if any.
    pub(crate) fn set_view(&mut self, peer: PeerKey, view: Option<View>, follows: Option<ObjectKey>) {
        // The new view comes first, so that the grid keeps a level that both use.
        let new = view.map(|view| self.insert_view(peer, view, follows));
        if let Some(old) = mem::replace(&mut self.peers[peer].main_view, new) {
            self.delete_view(old);
        }
    }

    /// Gives a peer one more view, in place of any added view with the same centre.
    pub(crate) fn add_view(&mut self, peer: PeerKey, view: View, follows: Option<ObjectKey>) {
        let new = self.insert_view(peer, view, follows);
        if let Some(old) = self.peers[peer].added_views.insert(view.centre_key(), new) {
            self.delete_view(old);
        }
    }

    /// Removes the added view with this centre, and returns whether there was one.
    pub(crate) fn remove_view(&mut self, peer: PeerKey, centre: CentreKey) -> bool {
        self.peers[peer].added_views.remove(&centre).map(|view| self.delete_view(view)).is_some()
    }

    fn insert_view(&mut self, peer: PeerKey, view: View, follows: Option<ObjectKey>) -> ViewKey {
        let objects = self.objects.iter().enumerate();
        let places = objects.filter_map(|(index, object)| Some((ObjectKey::new(index), object.place()?)));
        let cell_size = self.grid.add_view(view.radius, places);
        let placed = PlacedView {
            peer,
            view,
            cell_size,
            follows,
            centre: None,
            watched: None,
            has_moved: false,
            came_from: None,
        };
        let key = ViewKey::new(self.views.insert(placed));
        self.peers[peer].views.insert(key);
        match follows {
            Some(followed) => self.anchor_view(key, followed),
            None => self.centre_view(key, view.fixed_centre()),
        }
        key
    }

    pub(super) fn delete_view(&mut self, key: ViewKey) {
        self.centre_view(key, None);
        let PlacedView { peer, cell_size, follows, .. } = self.views.remove(key.get());
        self.peers[peer].views.swap_remove(&key);
        if let Some(root) = follows.map(|followed| self.root_of(followed)) {
            self.objects[root].followers.remove(&key);
        }
        self.grid.remove_view(cell_size);
    }

    /// Makes a view follow an object. A child is wherever its family's root is, so the view is listed there.
    fn anchor_view(&mut self, key: ViewKey, followed: ObjectKey) {
        let root = self.root_of(followed);
        self.objects[root].followers.insert(key);
        self.centre_view(key, self.objects[root].point.or(self.view(key).centre));
    }

    /// Centres the views that an object lists again, after it has moved or its family has changed.
    pub(super) fn update_followers(&mut self, object: ObjectKey) {
        for key in mem::take(&mut self.objects[object].followers) {
            if let Some(followed) = self.view(key).follows {
                self.anchor_view(key, followed);
            }
        }
    }

    /// Moves the views that follow an object to where it is now.
    #[inline]
    pub(super) fn move_followers(&mut self, object: ObjectKey, point: Point) {
        let followers = mem::take(&mut self.objects[object].followers);
        for &key in &followers {
            self.centre_view(key, Some(point));
        }
        self.objects[object].followers = followers;
    }

    /// Call it before an object is removed. A main view that follows it stays where it is, and an added one ends.
    pub(super) fn release_followers(&mut self, object: ObjectKey) {
        let root = self.root_of(object);
        let followers = self.objects[root].followers.iter().copied();
        for key in followers.filter(|&key| self.view(key).follows == Some(object)).collect::<Vec<_>>() {
            let PlacedView { peer, view, .. } = *self.view(key);
            if self.peers[peer].main_view == Some(key) {
                self.objects[root].followers.remove(&key);
                self.views[key.get()].follows = None;
            } else {
                self.remove_view(peer, view.centre_key());
            }
        }
    }

    fn centre_view(&mut self, key: ViewKey, centre: Option<Point>) {
        let placed = &mut self.views[key.get()];
        let viewer = &mut self.peers[placed.peer];
        placed.came_from = placed.centre.filter(|_| !placed.has_moved);
        (placed.centre, placed.has_moved) = (centre, true);
        if !mem::replace(&mut viewer.has_moved, true) {
            self.moved_peers.push(placed.peer);
        }
        let span = centre.map(|centre| Span::new(placed.cell_size, centre, placed.view.radius));
        let before = mem::replace(&mut placed.watched, span);
        for &room in viewer.rooms.iter().filter(|_| before != span) {
            if let Some(before) = before {
                self.grid.unwatch(key, room, before);
            }
            if let Some(span) = span {
                self.grid.watch(key, room, span);
            }
        }
    }

    /// Applies the rule of visibility to what a peer's views may have lost or gained by moving.
    pub(super) fn refresh_views(&mut self, peer: PeerKey) {
        let mut candidates = mem::take(&mut self.object_candidates);
        let viewer = &self.peers[peer];
        for (&object, &last) in &viewer.near {
            if !self.objects[object].point.is_some_and(|point| self.is_covered(peer, last, point)) {
                candidates.push(object);
            }
        }
        self.object_candidates = candidates;
        for &key in &viewer.views {
            let view = &mut self.views[key.get()];
            let Some(span) = view.watched.filter(|_| mem::take(&mut view.has_moved)) else { continue };
            for &room in &viewer.rooms {
                self.grid.objects_in(room, span).for_each(|(object, point)| {
                    let is_new = view.covers(point, false) & !is_within(view.came_from, view.view.radius, point);
                    if is_new && !self.viewers.sees(peer, object) {
                        self.object_candidates.push(object);
                    }
                });
            }
        }
        self.refresh_candidates(peer);
    }
}
