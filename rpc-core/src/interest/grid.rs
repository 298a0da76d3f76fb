//! A spatial hash grid. It finds the objects near a view, and the views near an object.

use std::collections::hash_map::Entry;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::view::Point;
use crate::types::{ObjectKey, PeerKey, Room};

/// A set that iterates in the same order in every run, so that a simulated game can be repeated.
pub(crate) type KeySet<K> = IndexSet<K, FxBuildHasher>;

/// A room and the coordinates of a cell. Rooms use the same coordinates, so each room has its own cells.
type CellKey = (Option<Room>, [i32; 2]);

#[derive(Default)]
struct Cell {
    objects: KeySet<ObjectKey>,
    /// The peers whose view covers this cell.
    watchers: KeySet<PeerKey>,
}

/// The cells that a view covers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Span {
    Cells {
        low: [i32; 2],
        high: [i32; 2],
    },
    /// The view covers too many cells to list, or the cell size is not known yet.
    Everywhere,
}

const MAX_CELLS_IN_A_SPAN: i64 = 1_024;

pub(crate) struct Grid {
    /// While the size is `None`, everything is in one cell.
    cell_size: Option<f32>,
    cells: FxHashMap<CellKey, Cell>,
    watching_everywhere: KeySet<PeerKey>,
}

impl Grid {
    pub(crate) fn new(cell_size: Option<f32>) -> Self {
        Self { cell_size, cells: FxHashMap::default(), watching_everywhere: KeySet::default() }
    }

    pub(crate) fn cell_size(&self) -> Option<f32> {
        self.cell_size
    }

    fn cell_at(&self, point: Point) -> [i32; 2] {
        self.cell_size.map_or([0, 0], |size| point.map(|axis| (axis / size).floor() as i32))
    }

    /// Returns the cells that the bounding square of a circle covers.
    pub(crate) fn span(&self, centre: Point, radius: f32) -> Span {
        let [low, high] = [-radius, radius].map(|offset| self.cell_at(centre.map(|axis| axis + offset)));
        let side = |axis: usize| i64::from(high[axis]) - i64::from(low[axis]) + 1;
        let is_listable = self.cell_size.is_some() && side(0).saturating_mul(side(1)) <= MAX_CELLS_IN_A_SPAN;
        if is_listable { Span::Cells { low, high } } else { Span::Everywhere }
    }

    /// Moves an object between cells. `None` means that the object is not in the grid.
    pub(crate) fn relocate(
        &mut self,
        object: ObjectKey,
        from: Option<(Option<Room>, Point)>,
        to: Option<(Option<Room>, Point)>,
    ) {
        let [from, to] = [from, to].map(|place| place.map(|(room, point)| (room, self.cell_at(point))));
        if from != to {
            if let Some(key) = from {
                self.remove_from(key, |cell| cell.objects.swap_remove(&object));
            }
            if let Some(key) = to {
                self.cells.entry(key).or_default().objects.insert(object);
            }
        }
    }

    pub(crate) fn watch(&mut self, peer: PeerKey, rooms: &[Option<Room>], span: Span) {
        if span == Span::Everywhere {
            self.watching_everywhere.insert(peer);
        }
        for key in keys(rooms, span) {
            self.cells.entry(key).or_default().watchers.insert(peer);
        }
    }

    pub(crate) fn unwatch(&mut self, peer: PeerKey, rooms: &[Option<Room>], span: Span) {
        self.watching_everywhere.swap_remove(&peer);
        for key in keys(rooms, span) {
            self.remove_from(key, |cell| cell.watchers.swap_remove(&peer));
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

    /// Returns the peers whose view may contain the point. The caller checks the exact distance.
    pub(crate) fn watchers(&self, room: Option<Room>, point: Point) -> impl Iterator<Item = PeerKey> {
        let cell = self.cells.get(&(room, self.cell_at(point)));
        cell.into_iter().flat_map(|cell| &cell.watchers).chain(&self.watching_everywhere).copied()
    }

    pub(crate) fn objects_in(&self, rooms: &[Option<Room>], span: Span, out: &mut Vec<ObjectKey>) {
        if span == Span::Everywhere {
            out.extend(self.cells.iter().filter(|(key, _)| rooms.contains(&key.0)).flat_map(|(_, cell)| &cell.objects));
        }
        for cell in keys(rooms, span).filter_map(|key| self.cells.get(&key)) {
            out.extend(&cell.objects);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len() + self.watching_everywhere.len()
    }
}

/// Lists the cells of a span in each of the rooms. It lists none for `Span::Everywhere`.
fn keys(rooms: &[Option<Room>], span: Span) -> impl Iterator<Item = CellKey> {
    let corners = if let Span::Cells { low, high } = span { Some((low, high)) } else { None };
    let cells = move || {
        corners
            .into_iter()
            .flat_map(|(low, high)| (low[0]..=high[0]).flat_map(move |x| (low[1]..=high[1]).map(move |y| [x, y])))
    };
    rooms.iter().flat_map(move |&room| cells().map(move |cell| (room, cell)))
}
