//! A player's ship, and all that a player may ask for.

use farcall::{Objects, Spawn, prelude::*};

use super::{
    Beat, Building, Health, Kind, Point, Raider, World, around, asteroid, building, distance,
    geometry::{MIDDLE, on_map, step},
    health::{heal, living},
    is_playing, nearest, raider,
};

pub(crate) const SHIP_SPEED: f32 = 85.0;
pub(crate) const PULSE_RADIUS: f32 = 50.0;
const PULSE_DAMAGE: u32 = 30;
const SECONDS_TO_RECHARGE: u32 = 10;
const SECONDS_TO_REBUILD: u32 = 5;
const HULL: u32 = 120;
const GUN_RANGE: f32 = 55.0;
const GUN_DAMAGE: u32 = 6;
const DRILL_REACH: f32 = 26.0;
const REPAIR_REACH: f32 = 40.0;

/// A player's ship. It shoots raiders in range, or else mines an asteroid in reach. It also has a `Health`.
#[derive(Remote, Default, Clone, Debug)]
pub(crate) struct Ship {
    /// The player's name.
    pub(crate) pilot: String,
    /// The number of the ship's colour.
    pub(crate) paint: u8,
    /// The ship's position.
    #[remote(latest, precision = 0.01)]
    pub(crate) center: Point,
    /// The point that the ship is flying to.
    pub(crate) course: Point,
    /// The ore that the ship can spend on buildings.
    #[remote(owner_only)]
    pub(crate) ore: u32,
    /// How many raiders the ship and its turrets have destroyed.
    pub(crate) kills: u32,
    /// Seconds until the ship can pulse again.
    pub(crate) recharge: u32,
    /// Seconds until a wrecked ship flies again.
    pub(crate) rebuild: u32,
}

#[farcall::methods]
impl Ship {
    /// The ship has moved.
    #[rpc(to = all, event = Moved)]
    pub(crate) fn show_move(&self, center: Point) {}

    /// Sets the point to fly to. The map reaches 200 from `[0, 0]`.
    #[rpc(to = server, predict)]
    pub(crate) fn steer(&mut self, cx: &mut PredictCx<Self>, course: Point) {
        if self.check_fit(cx).is_ok() {
            self.course = on_map(course);
        }
    }

    /// Flies on the course for one tick. The server makes these steps for a player who does not.
    #[rpc(to = server, predict, pace = 30)]
    pub(crate) fn fly(&mut self, cx: &mut PredictCx<Self>) {
        if self.check_fit(cx).is_ok() && self.center != self.course {
            // The ship brakes before it arrives.
            let speed = SHIP_SPEED.min(4.0 + 12.0 * distance(self.center, self.course));
            self.center = step(self.center, self.course, speed);
            cx.emit(cx.id(), Moved { center: self.center });
        }
    }

    /// Buys a "Miner" or a "Turret" within 70 of the ship, or says why not.
    #[rpc(to = server, rate = 10)]
    pub(crate) fn build(&mut self, cx: &mut ServerCx<Self>, kind: Kind, center: Point) -> Result<Id<Building>, String> {
        self.check_fit(cx)?;
        let id = cx.id();
        let player = cx.caller();
        building::check_site(cx, kind, center, self.center)?;
        let cost = kind.cost(cx, id).ok_or("you cannot run any more buildings")?;
        self.ore =
            self.ore.checked_sub(cost).ok_or_else(|| format!("it costs {cost} ore, and you have {}", self.ore))?;
        Ok(building::spawn(cx, kind, center, id, player))
    }

    /// Hurts every raider nearby, or says why not.
    #[rpc(to = server, rate = 10)]
    pub(crate) fn pulse(&mut self, cx: &mut ServerCx<Self>) -> Result<(), String> {
        self.check_fit(cx)?;
        if self.recharge > 0 {
            return Err(format!("the pulse is ready in {} s", self.recharge));
        }
        self.recharge = SECONDS_TO_RECHARGE;
        let id = cx.id();
        cx.emit(id, Pulsed { center: self.center });
        Ok(())
    }

    /// A pulse has gone off.
    #[rpc(to = all, event = Pulsed)]
    pub(crate) fn shake(&self, center: Point) {}
}

impl Ship {
    fn check_fit(&self, objects: &Objects) -> Result<(), &'static str> {
        match (is_playing(objects), self.rebuild) {
            (false, _) => Err("no match is running"),
            (true, 1..) => Err("your ship is being rebuilt"),
            (true, 0) => Ok(()),
        }
    }
}

/// Gives a new player a ship.
pub(crate) fn launch(world: &mut World, player: PeerId, pilot: String) {
    let is_free = |paint: &u8| world.iter::<Ship>().all(|(_, ship)| ship.paint != *paint);
    let ship = new_ship(pilot, (0..u8::MAX).find(is_free).unwrap_or_default());
    let id = world.spawn_with(Spawn::new(ship).owner(player).part(Health::full(HULL)));
    // The damage is done in a listener, because each kill pays the ship, and a ship is absent from the world while its
    // own method runs.
    world.on::<Pulsed>(id, move |world, heard| {
        let is_caught = |(_, at): &(_, Point)| distance(*at, heard.event.center) <= PULSE_RADIUS;
        for (raider, _) in living::<Raider>(world).filter(is_caught).collect::<Vec<_>>() {
            raider::shoot_at(world, raider, PULSE_DAMAGE, id.any(), Some(id));
        }
    });
}

fn new_ship(pilot: String, paint: u8) -> Ship {
    let center = dock();
    Ship { pilot, paint, center, course: center, ore: Kind::Turret.base_cost(), ..Ship::default() }
}

fn dock() -> Point {
    around(MIDDLE, 28.0)
}

/// Makes the steps that are due for a client's own ship. Call it in each frame.
pub(crate) fn fly_own_ship(client: &mut Client) {
    if let Some(id) = client.mine::<Ship>() {
        for _ in 0..client.steps_due(id) {
            client.at(id).fly();
        }
    }
}

/// Returns whether a player flies this ship. The server also keeps the ships of players who may come back.
pub(crate) fn is_piloted(objects: &Objects, id: Id<Ship>) -> bool {
    objects.owner(id).is_some_and(|owner| owner != PeerId::SERVER)
}

/// Resets a ship for the next match.
pub(super) fn refit(world: &mut World, id: Id<Ship>) -> Option<()> {
    world.teleport(id);
    heal(world, id.cast(), HULL);
    let ship = world.get_mut(id)?;
    *ship = new_ship(ship.pilot.clone(), ship.paint);
    Some(())
}

/// Turns a ship into a wreck. Returns `None` if the object is not a ship.
pub(super) fn wreck(world: &mut World, id: Id<Ship>) -> Option<()> {
    world.get_mut(id).map(|ship| ship.rebuild = SECONDS_TO_REBUILD)
}

pub(super) fn tick(world: &mut World, id: Id<Ship>, beat: Beat) -> Option<()> {
    if !is_piloted(world, id) {
        return None;
    }
    if beat.times_a_second(1) {
        recover(world, id);
    }
    for _ in 0..world.steps_due(id) {
        world.at(id).fly();
    }
    let center = world.get(id).filter(|ship| ship.rebuild == 0)?.center;
    if !beat.times_a_second(5) {
        return None;
    }
    match nearest(center, GUN_RANGE, living::<Raider>(world)) {
        Some((raider, _)) => raider::shoot_at(world, raider, GUN_DAMAGE, id.any(), Some(id)),
        None => asteroid::mine(world, center, DRILL_REACH, id.any(), id),
    }
}

fn recover(world: &mut World, id: Id<Ship>) -> Option<()> {
    let ship = world.get_mut(id)?;
    let center = ship.center;
    let rebuild = ship.rebuild;
    (ship.recharge, ship.rebuild) = (ship.recharge.saturating_sub(1), rebuild.saturating_sub(1));
    match rebuild {
        0 => heal(world, id.cast(), if distance(center, MIDDLE) <= REPAIR_REACH { 12 } else { 2 }),
        1 => {
            let center = dock();
            (ship.center, ship.course) = (center, center);
            world.teleport(id);
            world.emit(id, Moved { center });
            heal(world, id.cast(), HULL);
        }
        _ => {}
    }
    Some(())
}
