//! Miners and turrets.

use farcall::{Objects, Spawn, prelude::*};
use serde::{Deserialize, Serialize};

use super::{
    Asteroid, Beat, Died, Health, MAP_RADIUS, Outpost, Point, Raider, Ship, World, asteroid, distance,
    geometry::MIDDLE,
    health::{heal, living},
    nearest, raider,
};

pub(crate) const BUILDING_REACH: f32 = 70.0;
pub(crate) const BUILDINGS_PER_SHIP: usize = 12;
const SPACING: f32 = 13.0;
const SURCHARGE: u32 = 10;
const TURRET_DAMAGE: u32 = 7;

/// What a player can build.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Miner,
    Turret,
}

impl Kind {
    pub(super) fn base_cost(self) -> u32 {
        match self {
            Self::Miner => 20,
            Self::Turret => 30,
        }
    }

    /// Returns the price, which rises with each building that the ship has. Returns `None` if the ship may have no
    /// more.
    pub(crate) fn cost(self, objects: &Objects, ship: Id<Ship>) -> Option<u32> {
        let standing = buildings_of(objects, ship).count();
        (standing < BUILDINGS_PER_SHIP).then(|| self.base_cost() + SURCHARGE * standing as u32)
    }

    /// Returns how far this kind of building mines or shoots.
    pub(crate) fn range(self) -> f32 {
        match self {
            Self::Miner => 55.0,
            Self::Turret => 75.0,
        }
    }
}

/// Something that a player has built. It also has a `Health`, and a `Miner` or a `Turret`.
#[derive(Remote, Default, Debug)]
pub(crate) struct Building {
    /// The building's position.
    pub(crate) center: Point,
    /// The ship that gets the building's ore and kills.
    pub(crate) builder: Option<Id<Ship>>,
}

#[farcall::methods]
impl Building {}

/// The part of a building that mines the nearest asteroid.
#[derive(Remote, Default, Debug)]
pub(crate) struct Miner {
    /// The ore that this miner has brought in.
    pub(crate) mined: u32,
}

#[farcall::methods]
impl Miner {}

/// The part of a building that shoots raiders.
#[derive(Remote, Default, Debug)]
pub(crate) struct Turret {
    /// The raider that this turret is shooting at.
    pub(crate) target: Option<Id<Raider>>,
}

#[farcall::methods]
impl Turret {
    /// The turret has a new target, or none.
    #[rpc(to = all, event = Aimed)]
    pub(crate) fn aim(&mut self, target: Option<Id<Raider>>) {
        self.target = target;
    }
}

pub(crate) fn buildings_of(objects: &Objects, ship: Id<Ship>) -> impl Iterator<Item = (Id<Building>, &Building)> {
    objects.iter::<Building>().filter(move |(_, building)| building.builder == Some(ship))
}

pub(super) fn check_site(objects: &Objects, kind: Kind, site: Point, ship: Point) -> Result<(), &'static str> {
    if distance(ship, site) > BUILDING_REACH {
        Err("that is too far from your ship")
    } else if distance(MIDDLE, site) > MAP_RADIUS {
        Err("that is off the map")
    } else if distance(MIDDLE, site) < Outpost::RADIUS + SPACING / 2.0 {
        Err("the outpost is in the way")
    } else if nearest(site, SPACING, living::<Building>(objects)).is_some() {
        Err("another building is in the way")
    } else if nearest(site, SPACING, living::<Asteroid>(objects)).is_some() {
        Err("an asteroid is in the way")
    } else if kind == Kind::Miner && nearest(site, kind.range(), living::<Asteroid>(objects)).is_none() {
        Err("a miner needs an asteroid nearby")
    } else {
        Ok(())
    }
}

pub(super) fn spawn(world: &mut World, kind: Kind, center: Point, builder: Id<Ship>, player: PeerId) -> Id<Building> {
    let building = Spawn::new(Building { center, builder: Some(builder) }).owner(player);
    world.spawn_with(match kind {
        Kind::Miner => building.part(Miner::default()).part(Health::full(120)),
        Kind::Turret => building.part(Turret::default()).part(Health::full(220)),
    })
}

pub(super) fn tick(world: &mut World, id: Id<Building>, beat: Beat) {
    if beat.times_a_second(2) {
        work(world, id.cast());
    }
    if beat.times_a_second(3) {
        shoot(world, id.cast());
    }
    if beat.times_a_second(1) && world.ids::<Raider>().len() == 0 {
        heal(world, id.cast(), 10);
    }
}

fn work(world: &mut World, id: Id<Miner>) -> Option<()> {
    world.get(id)?;
    let &Building { center, builder } = world.get(id.cast())?;
    asteroid::mine(world, center, Kind::Miner.range(), id.any(), builder?)?;
    world.get_mut(id)?.mined += 1;
    Some(())
}

/// Fires a turret. It never checks whether its target is alive, because it listens for the target's death.
fn shoot(world: &mut World, id: Id<Turret>) -> Option<()> {
    let &Building { center, builder } = world.get(id.cast())?;
    match world.get(id)?.target {
        Some(target) if distance(center, world.get(target)?.center) <= Kind::Turret.range() => {
            raider::shoot_at(world, target.cast(), TURRET_DAMAGE, id.any(), builder)
        }
        _ => pick_target(world, id),
    }
}

fn pick_target(world: &mut World, id: Id<Turret>) -> Option<()> {
    let center = world.get(id.cast::<Building>())?.center;
    let target = nearest(center, Kind::Turret.range(), living::<Raider>(world)).map(|(raider, _)| raider.cast());
    if target != world.get(id)?.target {
        world.at(id).aim(target);
    }
    world.on::<Died>(target?.cast(), move |world, _| {
        // The turret may have dropped this target in the meantime, when the target left its range.
        if world.get(id).is_some_and(|turret| turret.target == target) {
            pick_target(world, id);
        }
    });
    Some(())
}
