//! Damage and death.

use farcall::{Objects, prelude::*};

use super::{Asteroid, Building, Outpost, Point, Raider, Ship, World, geometry::MIDDLE, ship};

/// The part that everything destructible shares.
#[derive(Remote, Default, Debug)]
pub(crate) struct Health {
    /// The points that are left. The object dies at 0.
    pub(crate) points: u32,
    /// The points of an undamaged object.
    pub(crate) most: u32,
}

#[farcall::methods]
impl Health {
    /// The object was shot or mined. This call only drives effects, so it may get lost.
    #[rpc(to = all, unreliable, event = Hit)]
    pub(crate) fn hit(&self, by: AnyId) {}

    /// The object was destroyed. Turrets and raiders listen for this event.
    #[rpc(to = all, event = Died)]
    pub(crate) fn die(&self, by: AnyId) {}
}

impl Health {
    pub(super) fn full(points: u32) -> Self {
        Self { points, most: points }
    }

    pub(crate) fn share(&self) -> f32 {
        (self.points as f32 / self.most.max(1) as f32).min(1.0)
    }
}

/// Damages an object, and returns whether that killed it. Returns `None` if it was already dead.
pub(super) fn hurt(world: &mut World, id: Id<Health>, damage: u32, by: AnyId) -> Option<bool> {
    let health = world.get_mut(id).filter(|health| health.points > 0)?;
    health.points = health.points.saturating_sub(damage);
    let is_fatal = health.points == 0;
    world.at(id).hit(by);
    if is_fatal {
        destroy(world, id, by);
    }
    Some(is_fatal)
}

pub(super) fn heal(world: &mut World, id: Id<Health>, points: u32) {
    if let Some(health) = world.get_mut(id) {
        health.points = (health.points + points).min(health.most);
    }
}

/// Destroys an object. A ship stays as a wreck, to be rebuilt. Any other object despawns.
pub(crate) fn destroy(world: &mut World, id: Id<Health>, by: AnyId) {
    if let Some(health) = world.get_mut(id) {
        health.points = 0;
    }
    world.at(id).die(by);
    if ship::wreck(world, id.cast()).is_none() {
        world.despawn(id);
    }
}

/// Returns an object's position, or `None` if the object is dead.
pub(super) fn place(objects: &Objects, id: Id<Health>) -> Option<Point> {
    objects.get(id).filter(|health| health.points > 0)?;
    (objects.get(id.cast::<Raider>()).map(|it| it.center))
        .or_else(|| objects.get(id.cast::<Building>()).map(|it| it.center))
        .or_else(|| objects.get(id.cast::<Ship>()).map(|it| it.center))
        .or_else(|| objects.get(id.cast::<Asteroid>()).map(|it| it.center))
        .or_else(|| objects.get(id.cast::<Outpost>()).map(|_| MIDDLE))
}

/// Returns the living objects that have a part `T`, with their positions.
pub(super) fn living<T: Remote>(objects: &Objects) -> impl Iterator<Item = (Id<Health>, Point)> {
    objects.ids::<T>().filter_map(|id| Some((id.cast(), place(objects, id.cast())?)))
}
