//! A top-down shooter: fighters run between walls, shoot, and launch rockets.
//!
//! A client calls a [`Fighter`]'s methods. A server calls [`join`] for each new player, and [`tick`] in each frame.

mod fighter;
mod geometry;
mod map;
mod rocket;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use farcall::{Objects, ServerSide, World, prelude::*};

pub use self::{
    fighter::{Fighter, Fired, Launched, Shot, first_in_line},
    geometry::{Point, distance},
    map::{HALF_SIZE, WALLS, Wall, touches_wall},
    rocket::Rocket,
};

/// The game's name, for `ServerOptions::game` and `ClientOptions::game`.
pub const GAME: &str = "arena";
/// The version of these rules.
pub const VERSION: &str = "1";
/// The pace of [`Fighter`]'s `step`.
pub const STEPS_PER_SECOND: u32 = 60;

/// The seconds that one step stands for.
const STEP: f32 = 1.0 / STEPS_PER_SECOND as f32;

/// Gives a new player a fighter.
pub fn join(world: &mut World<ServerSide>, player: PeerId, name: String) -> Id<Fighter> {
    let fighter = Fighter::new(name, map::safest_start(world));
    world.spawn_for(player, fighter)
}

/// Keeps the fighters of silent players going, so that they are knocked back, respawn, and their rockets fly on.
pub fn tick(world: &mut World<ServerSide>) {
    for id in world.ids::<Fighter>() {
        for _ in 0..world.steps_due(id) {
            world.at(id).step([0, 0], None);
        }
    }
}

/// Returns the fighters, the best first.
pub fn scoreboard(objects: &Objects) -> Vec<&Fighter> {
    let mut fighters: Vec<_> = objects.iter::<Fighter>().map(|(_, fighter)| fighter).collect();
    fighters.sort_by_key(|fighter| (Reverse(fighter.kills), fighter.deaths, &fighter.name));
    fighters
}
