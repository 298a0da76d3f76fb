//! The walls, and the places where fighters start.

use farcall::Objects;

use crate::{
    Fighter,
    geometry::{Point, distance, moved},
};

/// The arena reaches this far from `[0, 0]`, along both axes.
pub const HALF_SIZE: f32 = 16.0;

/// A rectangle that stops fighters, shots and rockets.
#[derive(Clone, Copy, Debug)]
pub struct Wall {
    /// The corner with the lowest coordinates.
    pub min: Point,
    /// The opposite corner.
    pub max: Point,
}

/// Every wall, with the four around the arena.
pub const WALLS: [Wall; 9] = [
    Wall { min: [-1.5, -1.5], max: [1.5, 1.5] },
    Wall { min: [-10.0, -8.0], max: [-5.0, -7.0] },
    Wall { min: [5.0, 7.0], max: [10.0, 8.0] },
    Wall { min: [7.0, -10.0], max: [8.0, -5.0] },
    Wall { min: [-8.0, 5.0], max: [-7.0, 10.0] },
    Wall { min: [-HALF_SIZE - 1.0; 2], max: [-HALF_SIZE, HALF_SIZE + 1.0] },
    Wall { min: [-HALF_SIZE - 1.0; 2], max: [HALF_SIZE + 1.0, -HALF_SIZE] },
    Wall { min: [HALF_SIZE, -HALF_SIZE - 1.0], max: [HALF_SIZE + 1.0; 2] },
    Wall { min: [-HALF_SIZE - 1.0, HALF_SIZE], max: [HALF_SIZE + 1.0; 2] },
];

const STARTS: [Point; 8] =
    [[-13.0, -13.0], [13.0, 13.0], [13.0, -13.0], [-13.0, 13.0], [0.0, -13.0], [0.0, 13.0], [-13.0, 0.0], [13.0, 0.0]];

impl Wall {
    /// How far a ray goes before it enters the wall, if it does.
    fn stops_ray(&self, from: Point, direction: Point) -> Option<f32> {
        let (mut enters, mut leaves) = (0.0_f32, f32::INFINITY);
        for axis in 0..2 {
            let [near, far] = [self.min, self.max].map(|side| (side[axis] - from[axis]) / direction[axis]);
            enters = enters.max(near.min(far));
            leaves = leaves.min(near.max(far));
        }
        (enters <= leaves && enters.is_finite()).then_some(enters)
    }
}

/// Whether a square that reaches `radius` from its center overlaps a wall.
pub fn touches_wall(center: Point, radius: f32) -> bool {
    let overlaps =
        |wall: &Wall, axis: usize| center[axis] + radius > wall.min[axis] && center[axis] - radius < wall.max[axis];
    WALLS.iter().any(|wall| overlaps(wall, 0) && overlaps(wall, 1))
}

/// How far a ray goes before it meets a wall.
pub(crate) fn ray_to_wall(from: Point, direction: Point) -> f32 {
    WALLS.iter().filter_map(|wall| wall.stops_ray(from, direction)).reduce(f32::min).unwrap_or(0.0)
}

/// Moves a fighter along each axis on which no wall is in its way, so that it slides along walls.
pub(crate) fn slide(from: Point, way: Point) -> Point {
    let advance = |from: Point, axis: Point| {
        Some(moved(from, axis, 1.0)).filter(|&to| !touches_wall(to, Fighter::RADIUS)).unwrap_or(from)
    };
    advance(advance(from, [way[0], 0.0]), [0.0, way[1]])
}

/// The start that is furthest from every fighter.
pub(crate) fn safest_start(objects: &Objects) -> Point {
    let room = |start: &Point| {
        objects.iter::<Fighter>().map(|(_, fighter)| distance(*start, fighter.position)).fold(f32::MAX, f32::min)
    };
    STARTS.into_iter().max_by(|one, other| room(one).total_cmp(&room(other))).unwrap_or_default()
}
