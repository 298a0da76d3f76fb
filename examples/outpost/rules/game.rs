//! The match: its start, its goal and its end.

use farcall::{Objects, Spawn, prelude::*};
use serde::{Deserialize, Serialize};

use super::{Asteroid, Building, Health, Raider, Ship, WAVES, World, asteroid, is_piloted, raider, ship, waves};

const SECONDS_TO_PREPARE: u32 = 15;

/// The state of the match. The hosting player owns it, if there is one.
#[derive(Remote, Default, Debug)]
#[remote(singleton)]
pub(crate) struct Game {
    /// Whether the match is yet to start, running or over.
    pub(crate) phase: Phase,
    /// How many waves have come.
    pub(crate) wave: u32,
    /// Seconds until the next wave.
    pub(crate) countdown: u32,
    /// Where the next wave comes from, in radians.
    pub(crate) bearing: f32,
}

#[farcall::methods]
impl Game {
    /// Starts a match, from the lobby or after the last match. Only the host may call it.
    #[rpc(to = server)]
    pub(crate) fn start(&self, cx: &mut ServerCx<Self>) -> Result<(), String> {
        if self.phase == Phase::Playing {
            return Err("the match has started already".into());
        }
        cx.at(Game::ID).begin(SECONDS_TO_PREPARE);
        Ok(())
    }

    /// Clears the map for a new match, whose first wave comes after `countdown` seconds.
    #[rpc(to = server, from = server)]
    fn begin(&mut self, cx: &mut ServerCx<Self>, countdown: u32) {
        *self = Self { phase: Phase::Playing, wave: 0, countdown, bearing: waves::any_bearing() };
        reset_map(cx);
    }

    /// The match is over.
    #[rpc(to = all, event = Ended)]
    pub(crate) fn end(&mut self, is_won: bool) {
        self.phase = if is_won { Phase::Won } else { Phase::Lost };
    }
}

/// How far a match has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Lobby,
    Playing,
    Won,
    Lost,
}

/// What the players defend, at `[0, 0]`. It also has a `Health`.
#[derive(Remote, Default, Debug)]
pub(crate) struct Outpost;

#[farcall::methods]
impl Outpost {}

impl Outpost {
    pub(crate) const RADIUS: f32 = 14.0;
}

/// Sets a server up, with no match running yet.
pub(crate) fn open(world: &mut World) {
    world.spawn_singleton(Game::default());
    world.on_any(raider::avenge);
}

pub(crate) fn new_match(world: &mut World, seconds_to_prepare: u32) {
    world.at(Game::ID).begin(seconds_to_prepare);
}

pub(crate) fn is_playing(objects: &Objects) -> bool {
    objects.get(Game::ID).is_some_and(|game| game.phase == Phase::Playing)
}

/// Returns how many ships have a player.
pub(super) fn crew(objects: &Objects) -> usize {
    objects.ids::<Ship>().filter(|&id| is_piloted(objects, id)).count()
}

pub(super) fn judge(world: &mut World) {
    if world.ids::<Outpost>().len() == 0 {
        world.at(Game::ID).end(false);
    } else if world.get(Game::ID).is_some_and(|game| game.wave == WAVES) && world.ids::<Raider>().len() == 0 {
        world.at(Game::ID).end(true);
    }
}

fn reset_map(world: &mut World) {
    for clear in [clear::<Raider>, clear::<Building>, clear::<Asteroid>, clear::<Outpost>] {
        clear(world);
    }
    world.spawn_with(Spawn::new(Outpost).part(Health::full(1500)));
    asteroid::scatter(world);
    for id in world.ids::<Ship>() {
        ship::refit(world, id);
    }
}

fn clear<T: Remote>(world: &mut World) {
    for id in world.ids::<T>() {
        world.despawn(id);
    }
}
