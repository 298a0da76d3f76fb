//! Points on the map, whose middle is `[0, 0]`.

use std::f32::consts::TAU;

use super::TICK;

pub(crate) type Point = [f32; 2];

pub(crate) const MAP_RADIUS: f32 = 200.0;
pub(super) const MIDDLE: Point = [0.0; 2];

pub(crate) fn distance(a: Point, b: Point) -> f32 {
    // The last digit of `hypot` differs between platforms, and a predicted step must not.
    let [x, y] = [0, 1].map(|axis| f64::from(a[axis]) - f64::from(b[axis]));
    (x * x + y * y).sqrt() as f32
}

pub(crate) fn nearest<T>(from: Point, reach: f32, places: impl Iterator<Item = (T, Point)>) -> Option<(T, Point)> {
    places
        .filter(|(_, at)| distance(from, *at) <= reach)
        .min_by(|(_, a), (_, b)| distance(from, *a).total_cmp(&distance(from, *b)))
}

pub(super) fn towards([x, y]: Point, bearing: f32, distance: f32) -> Point {
    let (sin, cos) = bearing.sin_cos();
    [x + cos * distance, y + sin * distance]
}

/// Returns a point at this distance from `center`, in a random direction.
pub(crate) fn around(center: Point, distance: f32) -> Point {
    towards(center, fastrand::f32() * TAU, distance)
}

/// Returns the position after one tick of moving towards `to`. A negative speed moves away from it.
pub(super) fn step(from: Point, to: Point, speed: f32) -> Point {
    let share = speed * TICK.as_secs_f32() / distance(from, to).max(0.001);
    if share >= 1.0 { to } else { [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share) }
}

/// Returns the nearest point that is on the map.
pub(super) fn on_map(point: Point) -> Point {
    let share = (MAP_RADIUS / distance(MIDDLE, point)).min(1.0);
    point.map(|axis| axis * share)
}
