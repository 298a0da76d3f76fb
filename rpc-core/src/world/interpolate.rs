//! The `Interpolate` trait, and its implementations for common types.

use std::f32::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

/// A value that can be interpolated between two updates. For your own type, interpolate each field.
pub trait Interpolate: Sized {
    /// Returns `self` at `t = 0`, and `to` at `t = 1`. When updates are lost, `t` goes somewhat above 1 to
    /// extrapolate.
    #[must_use]
    fn interpolate(&self, to: &Self, t: f32) -> Self;
}

impl Interpolate for f32 {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        self + (to - self) * t
    }
}

impl Interpolate for f64 {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        self + (to - self) * f64::from(t)
    }
}

impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].interpolate(&to[index], t))
    }
}

/// An angle in radians. It is interpolated the shorter way around the circle.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Angle(pub f32);

impl Interpolate for Angle {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self(self.0 + ((to.0 - self.0 + PI).rem_euclid(TAU) - PI) * t)
    }
}

#[cfg(feature = "glam")]
mod for_glam {
    use glam::{DQuat, DVec2, DVec3, Quat, Vec2, Vec3, Vec3A, Vec4};

    use super::Interpolate;
    use crate::schema::Position;

    macro_rules! blended {
        ($($kind:ty: $blend:ident,)*) => {$(
            impl Interpolate for $kind {
                fn interpolate(&self, to: &Self, t: f32) -> Self {
                    self.$blend(*to, t.into())
                }
            }
        )*};
    }

    blended! { Vec2: lerp, Vec3: lerp, Vec3A: lerp, Vec4: lerp, DVec2: lerp, DVec3: lerp, Quat: slerp, DQuat: slerp, }

    macro_rules! positions {
        ($($kind:ty,)*) => {$(
            impl Position for $kind {
                fn xyz(&self) -> [f32; 3] {
                    self.to_array().map(|axis| f64::from(axis) as f32).xyz()
                }
            }
        )*};
    }

    positions! { Vec2, Vec3, Vec3A, DVec2, DVec3, }
}
