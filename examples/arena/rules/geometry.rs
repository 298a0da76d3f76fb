//! Points and directions. Nothing here uses a sine or a cosine, whose last digit differs between platforms.

/// A place or a direction, in metres.
pub type Point = [f32; 2];

pub(crate) fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1]
}

/// The distance between two points.
pub fn distance(a: Point, b: Point) -> f32 {
    dot(minus(a, b), minus(a, b)).sqrt()
}

/// Returns a direction of length 1, or `[0, 0]` if the two points are the same.
pub(crate) fn direction(from: Point, to: Point) -> Point {
    let length = distance(from, to);
    if length.is_normal() { minus(to, from).map(|axis| axis / length) } else { [0.0; 2] }
}

pub(crate) fn moved(from: Point, direction: Point, length: f32) -> Point {
    [from[0] + direction[0] * length, from[1] + direction[1] * length]
}

/// How far a ray goes before it enters a circle, if it does.
pub(crate) fn ray_to_circle(from: Point, direction: Point, center: Point, radius: f32) -> Option<f32> {
    let along = dot(minus(center, from), direction);
    let miss = distance(moved(from, direction, along), center);
    (along >= 0.0 && miss <= radius).then(|| (along - (radius * radius - miss * miss).sqrt()).max(0.0))
}
