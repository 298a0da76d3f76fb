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
        // The test keeps an infinity that rests from becoming NaN.
        if self == to { *to } else { self + (to - self) * t }
    }
}

impl Interpolate for f64 {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        if self == to { *to } else { self + (to - self) * f64::from(t) }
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

/// Implements `Interpolate` and `Position` for the types of one version of glam.
macro_rules! for_glam {
    ($feature:literal, $glam:ident) => {
        #[cfg(feature = $feature)]
        const _: () = {
            use $glam::{DQuat, DVec2, DVec3, Quat, Vec2, Vec3, Vec3A, Vec4};

            for_glam!(@vectors Vec2, Vec3, Vec3A, Vec4, DVec2, DVec3);
            for_glam!(@rotations Quat, DQuat);
            for_glam!(@positions Vec2, Vec3, Vec3A, DVec2, DVec3);
        };
    };
    (@vectors $($kind:ty),*) => {$(
        impl Interpolate for $kind {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                if self == to { *to } else { self.lerp(*to, t.into()) }
            }
        }
    )*};
    (@rotations $($kind:ty),*) => {$(
        impl Interpolate for $kind {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                // A `precision` rounds each part by itself, and glam's rotations must have a length of 1.
                let unit = |rotation: &Self| Some(rotation.normalize()).filter(|it| it.is_finite()).unwrap_or_default();
                unit(self).slerp(unit(to), t.into()).normalize()
            }
        }
    )*};
    (@positions $($kind:ty),*) => {$(
        impl crate::schema::Position for $kind {
            fn xyz(&self) -> [f32; 3] {
                self.to_array().map(|axis| f64::from(axis) as f32).xyz()
            }
        }
    )*};
}

for_glam!("glam", glam);
for_glam!("glam-027", glam_027);
for_glam!("glam-032", glam_032);
for_glam!("glam-033", glam_033);
