//! The circle in which a peer sees objects, and the plane that it lies on.

use crate::types::AnyId;

/// The two axes on which distance is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plane {
    /// Distance is measured on X and Y. Use this for 2D games, and for 3D games where Z is up.
    #[default]
    XY,
    /// Distance is measured on X and Z. Use this for 3D games where Y is up.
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

/// Tells the views of one peer apart by their centres.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum CentreKey {
    Point([u32; 2]),
    Object(AnyId),
}

impl View {
    /// Creates a view whose centre follows an object. If the object is despawned, a view from `set_view` stays where it
    /// was, and one from `add_view` ends.
    pub fn following(id: impl Into<AnyId>, radius: f32) -> Self {
        Self { centre: Centre::Object(id.into()), radius: radius.max(0.0), margin: radius.max(0.0) / 10.0 }
    }

    /// Creates a view around a fixed point on the plane.
    pub fn at(point: [f32; 2], radius: f32) -> Self {
        Self { centre: Centre::Point(point), ..Self::following(AnyId(0), radius) }
    }

    pub(crate) fn fixed_centre(self) -> Option<Point> {
        if let Centre::Point(point) = self.centre { Some(point) } else { None }
    }

    pub(crate) fn centre_key(self) -> CentreKey {
        match self.centre {
            // Adding zero turns -0 into 0.
            Centre::Point(point) => CentreKey::Point(point.map(|axis| (axis + 0.0).to_bits())),
            Centre::Object(id) => CentreKey::Object(id),
        }
    }

    pub(crate) fn followed(self) -> Option<AnyId> {
        if let Centre::Object(id) = self.centre { Some(id) } else { None }
    }

    /// Sets how far beyond the radius an object stays in sight, so that an object on the edge does not flicker. The
    /// default is a tenth of the radius.
    #[must_use]
    pub fn hysteresis(self, margin: f32) -> Self {
        Self { margin: margin.max(0.0), ..self }
    }
}
