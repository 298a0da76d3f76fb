//! The enemy. A raider reacts to deaths: it hunts its prey until the prey dies, or until it has another raider to
//! avenge.

use farcall::{Scope, ServerSide, Spawn, prelude::*};
use serde::{Deserialize, Serialize};

use super::{
    Building, Died, Health, Miner, Outpost, Point, Ship, TICKS_A_SECOND, World, distance,
    geometry::step,
    health::{hurt, living, place},
    nearest,
};

const EARSHOT: f32 = 30.0;
const ELBOW_ROOM: f32 = 9.0;

/// An attacker. It also has a `Health`.
#[derive(Remote, Default, Debug)]
pub(crate) struct Raider {
    /// The raider's sort.
    pub(crate) breed: Breed,
    /// The raider's position.
    #[remote(latest, precision = 0.01)]
    pub(crate) center: Point,
    /// The object that the raider is hunting.
    pub(crate) prey: Option<Id<Health>>,
}

#[farcall::methods]
impl Raider {}

/// The sorts of raider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Breed {
    /// Attacks whatever is nearest, and avenges other raiders.
    #[default]
    Dart,
    /// Is fast. Attacks miners first, and then ships.
    Saboteur,
    /// Is slow and tough. Attacks buildings.
    Brute,
    /// Flies straight to the outpost.
    Warlord,
}

struct Traits {
    health: u32,
    speed: f32,
    range: f32,
    /// The damage of one shot. A raider shoots about once a second.
    damage: u32,
    bounty: u32,
}

impl Breed {
    fn traits(self) -> Traits {
        match self {
            Self::Dart => Traits { health: 30, speed: 32.0, range: 24.0, damage: 5, bounty: 1 },
            Self::Saboteur => Traits { health: 24, speed: 55.0, range: 16.0, damage: 8, bounty: 2 },
            Self::Brute => Traits { health: 150, speed: 18.0, range: 34.0, damage: 16, bounty: 5 },
            Self::Warlord => Traits { health: 800, speed: 12.0, range: 45.0, damage: 40, bounty: 40 },
        }
    }
}

/// Spawns a raider. Each wave's raiders are a little tougher than those before.
pub(super) fn spawn(world: &mut World, breed: Breed, wave: u32, center: Point) {
    let health = Health::full(breed.traits().health * (13 + wave) / 14);
    let raider = Raider { breed, center, prey: None };
    let id = world.spawn_with(Spawn::new(raider).part(health));
    pick_prey(world, id);
}

pub(super) fn tick(world: &mut World, id: Id<Raider>) -> Option<()> {
    let &Raider { breed, mut center, prey } = world.get(id)?;
    let Traits { speed, range, damage, .. } = breed.traits();
    let goal = place(world, prey?)?;
    if distance(center, goal) > range {
        center = step(center, goal, speed);
    } else if fastrand::u64(..TICKS_A_SECOND) == 0 {
        hurt(world, prey?, damage, id.any());
    }
    let others = world.iter::<Raider>().filter(|(other, _)| *other != id).map(|(other, it)| (other, it.center));
    if let Some((_, neighbour)) = nearest(center, ELBOW_ROOM, others) {
        center = step(center, neighbour, -speed / 2.0);
    }
    world.get_mut(id)?.center = center;
    Some(())
}

/// Damages a raider. If the raider dies, a ship gets the bounty.
pub(super) fn shoot_at(
    world: &mut World,
    id: Id<Health>,
    damage: u32,
    by: AnyId,
    payee: Option<Id<Ship>>,
) -> Option<()> {
    let bounty = world.get(id.cast::<Raider>())?.breed.traits().bounty;
    if hurt(world, id, damage, by)? {
        let ship = world.get_mut(payee?)?;
        ship.ore += bounty;
        ship.kills += 1;
    }
    Some(())
}

/// When a raider dies, the darts near it attack its killer.
pub(super) fn avenge(world: &mut Scope<'_, ServerSide>, died: Heard<Died>) {
    let killer = died.event.by.cast();
    let (Some(fallen), Some(_)) = (world.get(died.target.cast::<Raider>()), place(world, killer)) else { return };
    let is_roused = |raider: &Raider| {
        raider.breed == Breed::Dart && raider.prey != Some(killer) && distance(raider.center, fallen.center) <= EARSHOT
    };
    let roused: Vec<_> = world.iter::<Raider>().filter(|(_, raider)| is_roused(raider)).map(|(id, _)| id).collect();
    for id in roused {
        hunt(world, id, killer);
    }
}

fn pick_prey(world: &mut World, id: Id<Raider>) -> Option<()> {
    let &Raider { breed, center, .. } = world.get(id)?;
    let closest = |places: &mut dyn Iterator<Item = _>| nearest(center, f32::INFINITY, places);
    let liked = match breed {
        Breed::Dart => {
            closest(&mut living::<Ship>(world).chain(living::<Building>(world)).chain(living::<Outpost>(world)))
        }
        Breed::Saboteur => closest(&mut living::<Miner>(world)).or_else(|| closest(&mut living::<Ship>(world))),
        Breed::Brute => closest(&mut living::<Building>(world).chain(living::<Outpost>(world))),
        Breed::Warlord => None,
    };
    let (prey, _) = liked.or_else(|| closest(&mut living::<Outpost>(world)))?;
    hunt(world, id, prey)
}

fn hunt(world: &mut World, id: Id<Raider>, prey: Id<Health>) -> Option<()> {
    world.get_mut(id)?.prey = Some(prey);
    world.on::<Died>(prey, move |world, _| {
        // The raider may have chosen other prey in the meantime.
        if world.get(id).is_some_and(|raider| raider.prey == Some(prey)) {
            pick_prey(world, id);
        }
    });
    Some(())
}
