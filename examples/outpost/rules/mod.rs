//! The game: its objects, what players may ask for, and what happens in a tick.

mod asteroid;
mod building;
mod game;
mod geometry;
mod health;
mod raider;
mod ship;
mod waves;

use std::time::Duration;

pub(crate) use asteroid::Asteroid;
pub(crate) use building::{Aimed, BUILDING_REACH, BUILDINGS_PER_SHIP, Building, Kind, Miner, Turret, buildings_of};
pub(crate) use game::{Ended, Game, Outpost, Phase, is_playing, new_match, open};
pub(crate) use geometry::{MAP_RADIUS, Point, around, distance, nearest};
pub(crate) use health::{Died, Health, Hit, destroy};
pub(crate) use raider::{Breed, Raider};
pub(crate) use ship::{Moved, PULSE_RADIUS, Pulsed, SHIP_SPEED, Ship, fly_own_ship, is_piloted, launch};
pub(crate) use waves::{WAVES, fronts};

pub(crate) type World = farcall::World<farcall::ServerSide>;

pub(crate) const TICKS_A_SECOND: u64 = 30;
pub(crate) const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICKS_A_SECOND);

/// A tick's number. It times the things that do not happen on every tick.
#[derive(Clone, Copy)]
pub(crate) struct Beat(pub(crate) u64);

impl Beat {
    fn times_a_second(self, times: u64) -> bool {
        self.0.is_multiple_of(TICKS_A_SECOND / times)
    }
}

/// Advances the match by one tick. The match stands still while nobody plays.
pub(crate) fn tick(world: &mut World, beat: Beat) {
    if !is_playing(world) || game::crew(world) == 0 {
        return;
    }
    for id in world.ids::<Ship>() {
        ship::tick(world, id, beat);
    }
    for id in world.ids::<Building>() {
        building::tick(world, id, beat);
    }
    for id in world.ids::<Raider>() {
        raider::tick(world, id);
    }
    if beat.times_a_second(1) {
        asteroid::replenish(world);
        waves::count_down(world);
    }
    game::judge(world);
}
