//! A spatial hash grid. It finds the objects near a view, and the views near an object.
//!
//! A view is cheap only if the cells are about as large as its radius. So the grid has one level for each size of view
//! that is in use. Every level lists all the objects, and each view is listed in one level.

use std::collections::hash_map::Entry;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::view::Point;
use crate::types::{ObjectKey, Room, ViewKey};

/// A set that iterates in the same order in every run, so that a simulated game can be repeated.
pub(crate) type KeySet<K> = IndexSet<K, FxBuildHasher>;

/// Where an object is.
pub(crate) type Place = (Option<Room>, Point);

/// A room and the coordinates of a cell. Rooms use the same coordinates, so each room has its own cells.
type CellKey = (Option<Room>, [i32; 2]);

/// The cells of each level are this many times as wide as those of the level below it.
const LEVEL_RATIO: f64 = 4.0;
/// A view uses the cell size that the game has set, unless its radius is more than this many cells.
const MAX_RADIUS_IN_CELLS: f32 = 16.0;
/// A view with a larger radius covers everything, because the square of its radius is not finite.
const MAX_RADIUS: f32 = 1.8e19;

#[derive(Default)]
struct Cell {
    /// The points are repeated here, so that a view can test a whole cell without looking up each object.
    objects: IndexMap<ObjectKey, Point, FxBuildHasher>,
    /// The views that cover this cell.
    watchers: KeySet<ViewKey>,
}

/// The cells that a view covers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Span {
    /// This names the level.
    cell_size: f32,
    low: [i32; 2],
    high: [i32; 2],
}

impl Span {
    /// Returns the cells that the bounding square of a circle covers.
    pub(crate) fn new(cell_size: f32, centre: Point, radius: f32) -> Self {
        let [low, high] = [-radius, radius].map(|offset| cell_at(cell_size, centre.map(|axis| axis + offset)));
        Self { cell_size, low, high }
    }

    fn keys(self, room: Option<Room>) -> impl Iterator<Item = CellKey> {
        let Self { low, high, .. } = self;
        (low[0]..=high[0]).flat_map(move |x| (low[1]..=high[1]).map(move |y| (room, [x, y])))
    }
}

/// If the size is infinite, every point is in the cell `[0, 0]`.
fn cell_at(cell_size: f32, point: Point) -> [i32; 2] {
    point.map(|axis| (axis / cell_size).floor() as i32)
}

struct Level {
    cell_size: f32,
    cells: FxHashMap<CellKey, Cell>,
    /// The number of views that use this level.
    view_count: usize,
    /// How often an object has been moved in this level since the last view left it.
    unused_moves: usize,
}

impl Level {
    fn relocate(&mut self, object: ObjectKey, from: Option<Place>, to: Option<Place>) {
        let key_of = |(room, point): Place| (room, cell_at(self.cell_size, point));
        let (from, to) = (from.map(key_of), to.map(|place| (key_of(place), place.1)));
        if let Some(key) = from.filter(|&from| to.is_none_or(|(to, _)| to != from)) {
            self.remove_from(key, |cell| cell.objects.swap_remove(&object).is_some());
        }
        if let Some((key, point)) = to {
            self.cells.entry(key).or_default().objects.insert(object, point);
        }
    }

    /// Removes something from a cell, and frees the cell if it is then empty.
    fn remove_from(&mut self, key: CellKey, remove: impl FnOnce(&mut Cell) -> bool) {
        if let Entry::Occupied(mut cell) = self.cells.entry(key) {
            remove(cell.get_mut());
            if cell.get().objects.is_empty() && cell.get().watchers.is_empty() {
                cell.remove();
            }
        }
    }
}

pub(crate) struct Grid {
    /// The cell size that the game has set, or else the radius of the first view. The other sizes are derived from it.
    base_size: Option<f32>,
    is_base_set_by_game: bool,
    levels: Vec<Level>,
}

impl Grid {
    pub(crate) fn new(cell_size: Option<f32>) -> Self {
        Self { base_size: cell_size, is_base_set_by_game: cell_size.is_some(), levels: Vec::new() }
    }

    /// Returns the cell size of the level that suits a view.
    fn cell_size_for(&mut self, radius: f32) -> f32 {
        if radius > MAX_RADIUS {
            return f32::INFINITY;
        }
        // A view with no radius covers one cell of any size.
        let radius = if radius.is_normal() { radius } else { 1.0 };
        let base = *self.base_size.get_or_insert(radius);
        if radius == base || (self.is_base_set_by_game && radius <= base * MAX_RADIUS_IN_CELLS) {
            return base;
        }
        let steps = (f64::from(radius) / f64::from(base)).log(LEVEL_RATIO).round();
        (f64::from(base) * LEVEL_RATIO.powi(steps as i32)) as f32
    }

    /// Counts a view in the level that suits it, and returns that level's cell size. A new level is filled from
    /// `objects`.
    pub(crate) fn add_view(&mut self, radius: f32, objects: impl Iterator<Item = (ObjectKey, Place)>) -> f32 {
        let cell_size = self.cell_size_for(radius);
        if self.levels.iter().all(|level| level.cell_size != cell_size) {
            let mut level = Level { cell_size, cells: FxHashMap::default(), view_count: 0, unused_moves: 0 };
            for (object, place) in objects {
                level.relocate(object, None, Some(place));
            }
            self.levels.push(level);
        }
        let level = self.level_mut(cell_size);
        level.view_count += 1;
        level.unused_moves = 0;
        cell_size
    }

    /// Undoes [`add_view`](Self::add_view). The view must not watch any of the level's cells.
    pub(crate) fn remove_view(&mut self, cell_size: f32) {
        self.level_mut(cell_size).view_count -= 1;
    }

    /// Frees each unused level once it has cost more to keep than to build again from `object_count` objects. So a view
    /// that changes between two sizes does not build a level each time.
    pub(crate) fn free_unused_levels(&mut self, object_count: usize) {
        self.levels.retain(|level| level.unused_moves <= 4 * object_count);
    }

    fn level_mut(&mut self, cell_size: f32) -> &mut Level {
        self.levels.iter_mut().find(|level| level.cell_size == cell_size).expect("a level stays while a view uses it")
    }

    /// Moves an object between cells. `None` means that the object is not in the grid.
    pub(crate) fn relocate(&mut self, object: ObjectKey, from: Option<Place>, to: Option<Place>) {
        for level in &mut self.levels {
            level.unused_moves += usize::from(level.view_count == 0);
            level.relocate(object, from, to);
        }
    }

    pub(crate) fn watch(&mut self, view: ViewKey, room: Option<Room>, span: Span) {
        let level = self.level_mut(span.cell_size);
        for key in span.keys(room) {
            level.cells.entry(key).or_default().watchers.insert(view);
        }
    }

    pub(crate) fn unwatch(&mut self, view: ViewKey, room: Option<Room>, span: Span) {
        let level = self.level_mut(span.cell_size);
        for key in span.keys(room) {
            level.remove_from(key, |cell| cell.watchers.swap_remove(&view));
        }
    }

    /// The views that may contain the point. The caller checks the exact distance.
    pub(crate) fn watchers(&self, room: Option<Room>, point: Point) -> impl Iterator<Item = ViewKey> {
        let levels = self.levels.iter().filter(|level| level.view_count > 0);
        let cells = levels.filter_map(move |level| level.cells.get(&(room, cell_at(level.cell_size, point))));
        cells.flat_map(|cell| &cell.watchers).copied()
    }

    pub(crate) fn objects_in(&self, room: Option<Room>, span: Span) -> impl Iterator<Item = (ObjectKey, Point)> {
        let level = self.levels.iter().find(|level| level.cell_size == span.cell_size);
        let cells = span.keys(room).filter_map(move |key| level?.cells.get(&key));
        cells.flat_map(|cell| &cell.objects).map(|(&object, &point)| (object, point))
    }

    pub(crate) fn len(&self) -> usize {
        self.levels.iter().map(|level| level.cells.len() + level.view_count).sum()
    }
}
