//! Where ore comes from.

use farcall::{Spawn, prelude::*};

use super::{
    Health, Point, Ship, World, around,
    geometry::MIDDLE,
    health::{hurt, living},
    nearest,
};

const ASTEROIDS: usize = 10;

/// A rock to mine. Its `Health` is the ore that is left.
#[derive(Remote, Default, Debug)]
pub(crate) struct Asteroid {
    /// The asteroid's position.
    pub(crate) center: Point,
}

#[farcall::methods]
impl Asteroid {}

pub(super) fn scatter(world: &mut World) {
    for _ in 0..ASTEROIDS {
        spawn(world);
    }
}

pub(super) fn replenish(world: &mut World) {
    if world.ids::<Asteroid>().len() < ASTEROIDS {
        spawn(world);
    }
}

fn spawn(world: &mut World) {
    let is_clear = |&center: &Point| nearest(center, 30.0, living::<Health>(world)).is_none();
    if let Some(center) = (0..20).map(|_| around(MIDDLE, 70.0 + 100.0 * fastrand::f32())).find(is_clear) {
        world.spawn_with(Spawn::new(Asteroid { center }).part(Health::full(fastrand::u32(90..=180))));
    }
}

/// Moves one ore from the nearest asteroid to a ship. Returns `None` if no asteroid is in reach.
pub(super) fn mine(world: &mut World, from: Point, reach: f32, by: AnyId, ship: Id<Ship>) -> Option<()> {
    let (asteroid, _) = nearest(from, reach, living::<Asteroid>(world))?;
    world.get_mut(ship)?.ore += 1;
    hurt(world, asteroid, 1, by).map(drop)
}
