//! The map, its objects, and how they move.

use std::f32::consts::TAU;

use farcall::prelude::*;
use fastrand::Rng;

pub(crate) type Vec3 = [f32; 3];

pub(crate) const OBJECTS: usize = 10_000;
pub(crate) const RADIUS: f32 = 54.0;
pub(crate) const HYSTERESIS: f32 = 5.0;
/// The map's side at scale 1.
const SIDE: f32 = 1_000.0;
const LAP_RADIUS: f32 = 20.0;
const SPEED: f32 = 5.0;
/// The side of the square that holds the centres of the bots' laps. It is the same at every scale. No view reaches the
/// border, or any object that only a larger map has.
const BOTS_SIDE: f32 = SIDE - 2.0 * (RADIUS + HYSTERESIS + 2.0 * LAP_RADIUS);

/// Anything on the map: a rock, an animal, or a bot's own body.
#[derive(Remote, Default, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Body {
    #[remote(latest, position, precision = 0.01)]
    pub(crate) position: Vec3,
    #[remote(latest, precision = 0.001)]
    pub(crate) rotation: Vec3,
}

#[farcall::methods]
impl Body {
    #[rpc(to = server, latest)]
    pub(crate) fn walk(&mut self, position: Vec3, rotation: Vec3) {
        *self = Self { position, rotation };
    }
}

/// A walk around a circle. The ground is uneven, so that all six floats change.
#[derive(Clone, Copy)]
pub(crate) struct Lap {
    center: [f32; 2],
    phase: f32,
}

impl Lap {
    fn within(side: f32, rng: &mut Rng) -> Self {
        Self { center: [(); 2].map(|()| (rng.f32() - 0.5) * side), phase: rng.f32() * TAU }
    }

    pub(crate) fn of_bot(number: u64) -> Self {
        Self::within(BOTS_SIDE, &mut Rng::with_seed(1 + number))
    }

    pub(crate) fn at(self, seconds: f32) -> Body {
        let angle = self.phase + seconds * SPEED / LAP_RADIUS;
        let (sin, cos) = angle.sin_cos();
        let [x, z] = self.center;
        Body {
            position: [x + cos * LAP_RADIUS, sin * cos, z + sin * LAP_RADIUS],
            rotation: [sin / 10.0, angle % TAU, cos / 10.0],
        }
    }
}

/// Returns the lap of each object. A larger map has the same middle and more land around it, so the scales differ only
/// in what no bot sees.
pub(crate) fn layout(scale: usize) -> Vec<Lap> {
    let mut rng = Rng::with_seed(0);
    let mut laps: Vec<_> = (0..OBJECTS).map(|_| Lap::within(SIDE, &mut rng)).collect();
    let anywhere = std::iter::repeat_with(|| Lap::within(SIDE * (scale as f32).sqrt(), &mut rng));
    let outside = anywhere.filter(|lap| lap.center.iter().any(|axis| axis.abs() > SIDE / 2.0));
    laps.extend(outside.take(OBJECTS * (scale - 1)));
    laps
}
