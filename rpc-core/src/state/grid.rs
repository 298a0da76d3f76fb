//! Finds the objects near a view, and the views near an object.

use std::collections::hash_map::Entry;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::vocabulary::id::{AnyId, Room};

/// The two axes on which distance is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plane {
    /// For 2D games, and 3D ones where Z is up.
    #[default]
    XY,
    /// For 3D games where Y is up.
    XZ,
}

/// A place on the plane.
pub(crate) type Point = [f32; 2];

impl Plane {
    pub(crate) fn project(self, [x, y, z]: [f32; 3]) -> Point {
        if self == Self::XY { [x, y] } else { [x, z] }
    }
}

/// The circle within which a peer sees objects that have a `#[remote(position)]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    centre: Centre,
    pub(crate) radius: f32,
    pub(crate) margin: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Centre {
    Point(Point),
    Object(AnyId),
}

impl View {
    /// Around an object, wherever it goes. If it despawns, the view stays where it was.
    pub fn following(id: impl Into<AnyId>, radius: f32) -> Self {
        Self { centre: Centre::Object(id.into()), radius: radius.max(0.0), margin: radius.max(0.0) / 10.0 }
    }

    /// Around a point on the plane.
    pub fn at(point: [f32; 2], radius: f32) -> Self {
        Self { centre: Centre::Point(point), ..Self::following(AnyId(0), radius) }
    }

    pub(crate) fn fixed_centre(self) -> Option<Point> {
        if let Centre::Point(point) = self.centre { Some(point) } else { None }
    }

    pub(crate) fn followed(self) -> Option<AnyId> {
        if let Centre::Object(id) = self.centre { Some(id) } else { None }
    }

    /// How far beyond the radius an object stays in sight, so that one on the edge does not flicker.
    /// The default is a tenth of the radius.
    #[must_use]
    pub fn hysteresis(self, margin: f32) -> Self {
        Self { margin: margin.max(0.0), ..self }
    }
}

pub(crate) type Slots = IndexSet<usize, FxBuildHasher>;

/// Rooms share coordinates, so each has cells of its own.
type Key = (Option<Room>, [i32; 2]);

#[derive(Default)]
struct Cell {
    objects: Slots,
    watchers: Slots,
}

/// The cells that a view covers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Span {
    Cells {
        low: [i32; 2],
        high: [i32; 2],
    },
    /// Too many to list.
    Everywhere,
}

const MOST_CELLS_IN_A_SPAN: i64 = 1_024;

pub(crate) struct Grid {
    /// Until it is known, everything is in one cell.
    cell_size: Option<f32>,
    cells: FxHashMap<Key, Cell>,
    watching_everywhere: Slots,
}

impl Grid {
    pub(crate) fn new(cell_size: Option<f32>) -> Self {
        Self { cell_size, cells: FxHashMap::default(), watching_everywhere: Slots::default() }
    }

    pub(crate) fn cell_size(&self) -> Option<f32> {
        self.cell_size
    }

    fn cell_at(&self, point: Point) -> [i32; 2] {
        self.cell_size.map_or([0, 0], |size| point.map(|axis| (axis / size).floor() as i32))
    }

    pub(crate) fn span(&self, centre: Point, radius: f32) -> Span {
        let [low, high] = [-radius, radius].map(|offset| self.cell_at(centre.map(|axis| axis + offset)));
        let side = |axis: usize| i64::from(high[axis]) - i64::from(low[axis]) + 1;
        let is_listable = self.cell_size.is_some() && side(0).saturating_mul(side(1)) <= MOST_CELLS_IN_A_SPAN;
        if is_listable { Span::Cells { low, high } } else { Span::Everywhere }
    }

    pub(crate) fn relocate(
        &mut self,
        object: usize,
        from: Option<(Option<Room>, Point)>,
        to: Option<(Option<Room>, Point)>,
    ) {
        let [from, to] = [from, to].map(|place| place.map(|(room, point)| (room, self.cell_at(point))));
        if from != to {
            from.into_iter().for_each(|key| self.take_from(key, |cell| cell.objects.swap_remove(&object)));
            to.into_iter().for_each(|key| _ = self.cells.entry(key).or_default().objects.insert(object));
        }
    }

    pub(crate) fn watch(&mut self, peer: usize, rooms: &[Option<Room>], span: Span) {
        if span == Span::Everywhere {
            self.watching_everywhere.insert(peer);
        }
        keys(rooms, span).for_each(|key| _ = self.cells.entry(key).or_default().watchers.insert(peer));
    }

    pub(crate) fn unwatch(&mut self, peer: usize, rooms: &[Option<Room>], span: Span) {
        self.watching_everywhere.swap_remove(&peer);
        keys(rooms, span).for_each(|key| self.take_from(key, |cell| cell.watchers.swap_remove(&peer)));
    }

    fn take_from(&mut self, key: Key, take: impl FnOnce(&mut Cell) -> bool) {
        if let Entry::Occupied(mut cell) = self.cells.entry(key) {
            take(cell.get_mut());
            if cell.get().objects.is_empty() && cell.get().watchers.is_empty() {
                cell.remove();
            }
        }
    }

    pub(crate) fn watchers(&self, room: Option<Room>, point: Point) -> impl Iterator<Item = usize> {
        let cell = self.cells.get(&(room, self.cell_at(point)));
        cell.into_iter().flat_map(|cell| &cell.watchers).chain(&self.watching_everywhere).copied()
    }

    pub(crate) fn objects_in(&self, rooms: &[Option<Room>], span: Span, out: &mut Vec<usize>) {
        if span == Span::Everywhere {
            out.extend(self.cells.iter().filter(|(key, _)| rooms.contains(&key.0)).flat_map(|(_, cell)| &cell.objects));
        }
        keys(rooms, span).filter_map(|key| self.cells.get(&key)).for_each(|cell| out.extend(&cell.objects));
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len() + self.watching_everywhere.len()
    }
}

fn keys(rooms: &[Option<Room>], span: Span) -> impl Iterator<Item = Key> {
    let corners = if let Span::Cells { low, high } = span { Some((low, high)) } else { None };
    let cells = move || {
        corners
            .into_iter()
            .flat_map(|(low, high)| (low[0]..=high[0]).flat_map(move |x| (low[1]..=high[1]).map(move |y| [x, y])))
    };
    rooms.iter().flat_map(move |&room| cells().map(move |cell| (room, cell)))
}
