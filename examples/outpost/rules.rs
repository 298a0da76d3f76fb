//! The game: its objects, what players may ask for, and what happens in a tick.

use std::{f32::consts::TAU, time::Duration};

use farcall::{ServerSide, Spawn, prelude::*};
use serde::{Deserialize, Serialize};

type World = farcall::World<ServerSide>;
pub(crate) type Point = [f32; 2];

pub(crate) const TICK: Duration = Duration::from_millis(50);
pub(crate) const BUILDING_COST: u32 = 20;
pub(crate) const BUILDINGS_PER_PLAYER: usize = 6;
const BUILDING_SPACING: f32 = 8.0;
pub(crate) const BUILDING_REACH: f32 = 40.0;
const MAP_RADIUS: f32 = 200.0;
const ASTEROIDS: usize = 8;
const RAIDERS_PER_WAVE: usize = 4;
const SHIP_SPEED: f32 = 4.0;
const RAIDER_SPEED: f32 = 2.0;
const SHIP_REACH: f32 = 10.0;
const MINER_REACH: f32 = 60.0;
const TURRET_RANGE: f32 = 300.0;
const TURRET_DAMAGE: u32 = 3;

#[derive(Remote, Default, Debug)]
#[remote(singleton)]
pub(crate) struct Game {
    pub(crate) wave: u32,
    pub(crate) is_over: bool,
}

#[farcall::methods]
impl Game {
    #[rpc(to = all, event = Ended)]
    pub(crate) fn end(&mut self) {
        self.is_over = true;
    }
}

/// The part that everything destructible shares: asteroids, raiders and buildings.
#[derive(Remote, Default, Debug)]
pub(crate) struct Health {
    pub(crate) points: u32,
}

#[farcall::methods]
impl Health {
    #[rpc(to = all, event = Died)]
    pub(crate) fn die(&self, by: AnyId) {}
}

#[derive(Remote, Default, Clone, Debug)]
pub(crate) struct Ship {
    pub(crate) center: Point,
    pub(crate) course: Point,
    #[remote(owner_only)]
    pub(crate) ore: u32,
}

#[farcall::methods]
impl Ship {
    #[rpc(to = all, event = Moved)]
    pub(crate) fn set_center(&mut self, center: Point) {
        self.center = center;
    }

    #[rpc(to = server)]
    pub(crate) fn steer(&mut self, cx: &mut ServerCx<Self>, course: Point) {
        if is_playing(cx) {
            self.course = course.map(|axis| axis.clamp(-MAP_RADIUS, MAP_RADIUS));
        }
    }

    #[rpc(to = server, rate = 10)]
    pub(crate) fn build(&mut self, cx: &mut ServerCx<Self>, kind: Kind, center: Point) -> Result<Id<Building>, String> {
        let player = cx.caller();
        if !is_playing(cx) {
            return Err("the game is over".into());
        }
        if distance(self.center, center) > BUILDING_REACH {
            return Err("that is too far from your ship".into());
        }
        if cx.iter::<Building>().any(|(_, other)| distance(other.center, center) < BUILDING_SPACING) {
            return Err("another building is in the way".into());
        }
        if cx.owned_by::<Building>(player).count() >= BUILDINGS_PER_PLAYER {
            return Err(format!("you already have {BUILDINGS_PER_PLAYER} buildings"));
        }
        let too_poor = || format!("it costs {BUILDING_COST} ore, and you have {}", self.ore);
        self.ore = self.ore.checked_sub(BUILDING_COST).ok_or_else(too_poor)?;
        let building = Spawn::new(Building { center }).owner(player).part(Health { points: 200 });
        Ok(cx.spawn_with(match kind {
            Kind::Miner => building.part(Miner::default()),
            Kind::Turret => building.part(Turret::default()),
        }))
    }
}

fn is_playing(world: &World) -> bool {
    world.get(Game::ID).is_some_and(|game| !game.is_over)
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Miner,
    Turret,
}

/// It also has a [`Health`], and a [`Miner`] or a [`Turret`].
#[derive(Remote, Default, Debug)]
pub(crate) struct Building {
    pub(crate) center: Point,
}

#[derive(Remote, Default, Debug)]
pub(crate) struct Miner {
    pub(crate) mined: u32,
}

#[derive(Remote, Default, Debug)]
pub(crate) struct Turret {
    pub(crate) target: Option<Id<Raider>>,
}

#[farcall::methods]
impl Turret {
    #[rpc(to = all, event = Aimed)]
    pub(crate) fn aim(&mut self, target: Option<Id<Raider>>) {
        self.target = target;
    }
}

/// Its [`Health`] is the ore that is left.
#[derive(Remote, Default, Debug)]
pub(crate) struct Asteroid {
    pub(crate) center: Point,
}

#[derive(Remote, Default, Debug)]
pub(crate) struct Raider {
    pub(crate) center: Point,
}

pub(crate) fn start(world: &mut World) {
    world.spawn_singleton(Game::default());
}

pub(crate) fn welcome(world: &mut World, player: PeerId) {
    world.spawn_for(player, Ship::default());
}

pub(crate) fn tick(world: &mut World) {
    if !is_playing(world) {
        return;
    }
    replenish(world);
    for ship in world.ids::<Ship>() {
        fly(world, ship);
    }
    for miner in world.ids::<Miner>() {
        work(world, miner);
    }
    for turret in world.ids::<Turret>() {
        shoot(world, turret);
    }
    for raider in world.ids::<Raider>() {
        raid(world, raider);
    }
}

fn replenish(world: &mut World) {
    if world.ids::<Asteroid>().len() < ASTEROIDS {
        let center = around([0.0; 2], 30.0 + 60.0 * fastrand::f32());
        world.spawn_with(Spawn::new(Asteroid { center }).part(Health { points: 60 }));
    }
    if world.ids::<Raider>().len() == 0 {
        for _ in 0..RAIDERS_PER_WAVE {
            world.spawn_with(Spawn::new(Raider { center: around([0.0; 2], MAP_RADIUS) }).part(Health { points: 30 }));
        }
        if let Some(game) = world.get_mut(Game::ID) {
            game.wave += 1;
        }
    }
}

fn fly(world: &mut World, id: Id<Ship>) -> Option<()> {
    let &Ship { center, course, .. } = world.get(id)?;
    if center != course {
        world.emit(id, Moved { center: step(center, course, SHIP_SPEED) });
    }
    mine(world, center, SHIP_REACH, id)
}

fn work(world: &mut World, id: Id<Miner>) -> Option<()> {
    let center = world.get(id.cast::<Building>())?.center;
    let ship = world.owned_by::<Ship>(world.owner(id)?).next()?;
    mine(world, center, MINER_REACH, ship)?;
    world.get_mut(id)?.mined += 1;
    Some(())
}

/// Moves one ore from the nearest asteroid to a ship. `None` if none is in reach.
fn mine(world: &mut World, from: Point, reach: f32, ship: Id<Ship>) -> Option<()> {
    let (asteroid, _) = nearest(from, reach, world.iter::<Asteroid>().map(|(id, it)| (id, it.center)))?;
    world.get_mut(ship)?.ore += 1;
    hurt(world, asteroid.cast(), 1, ship.any())
}

fn shoot(world: &mut World, id: Id<Turret>) -> Option<()> {
    match world.get(id)?.target {
        Some(target) => hurt(world, target.cast(), TURRET_DAMAGE, id.any()),
        None => pick_target(world, id),
    }
}

/// A turret never checks on its target: it lets go only on hearing of its death.
fn pick_target(world: &mut World, id: Id<Turret>) -> Option<()> {
    let (center, old) = (world.get(id.cast::<Building>())?.center, world.get(id)?.target);
    let others = world.iter::<Raider>().filter(|&(raider, _)| Some(raider) != old);
    let target = nearest(center, TURRET_RANGE, others.map(|(id, it)| (id, it.center))).map(|(raider, _)| raider);
    if target != old {
        world.at(id).aim(target);
    }
    world.on::<Died>(target?.cast(), move |world, _| {
        pick_target(world, id);
    });
    Some(())
}

fn raid(world: &mut World, id: Id<Raider>) -> Option<()> {
    let center = world.get(id)?.center;
    let (prey, at) = nearest(center, f32::INFINITY, world.iter::<Building>().map(|(id, it)| (id, it.center)))?;
    if distance(center, at) <= SHIP_REACH {
        return hurt(world, prey.cast(), 1, id.any());
    }
    world.get_mut(id)?.center = step(center, at, RAIDER_SPEED);
    Some(())
}

fn hurt(world: &mut World, id: Id<Health>, damage: u32, by: AnyId) -> Option<()> {
    let health = world.get_mut(id)?;
    health.points = health.points.saturating_sub(damage);
    if health.points == 0 {
        world.at(id).die(by);
        world.despawn(id);
    }
    Some(())
}

pub(crate) fn nearest<T>(from: Point, reach: f32, places: impl Iterator<Item = (T, Point)>) -> Option<(T, Point)> {
    places
        .filter(|(_, at)| distance(from, *at) <= reach)
        .min_by(|(_, a), (_, b)| distance(from, *a).total_cmp(&distance(from, *b)))
}

/// A point at this distance, in a random direction.
pub(crate) fn around([x, y]: Point, distance: f32) -> Point {
    let (sin, cos) = (fastrand::f32() * TAU).sin_cos();
    [x + cos * distance, y + sin * distance]
}

fn distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

fn step(from: Point, to: Point, length: f32) -> Point {
    let share = length / distance(from, to);
    if share >= 1.0 { to } else { [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * share) }
}
