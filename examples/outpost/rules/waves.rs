//! When raiders come, from where, and how many.

use std::f32::consts::TAU;

use super::{
    Breed, Game, MAP_RADIUS, World, around, game,
    geometry::{MIDDLE, towards},
    raider,
};

pub(crate) const WAVES: u32 = 10;
const SECONDS_APART: u32 = 28;

pub(super) fn any_bearing() -> f32 {
    fastrand::f32() * TAU
}

/// Returns the directions from which a wave comes. Later waves come from several.
pub(crate) fn fronts(wave: u32, bearing: f32) -> impl Iterator<Item = f32> {
    let count = 1 + wave.min(WAVES) / 4;
    (0..count).map(move |front| bearing + TAU * front as f32 / count as f32)
}

/// Counts down to the next wave. It runs once a second.
pub(super) fn count_down(world: &mut World) -> Option<()> {
    let game = world.get_mut(Game::ID).filter(|game| game.wave < WAVES)?;
    game.countdown = game.countdown.saturating_sub(1);
    if game.countdown == 0 {
        let wave = game.wave + 1;
        let bearing = game.bearing;
        (game.wave, game.countdown, game.bearing) = (wave, SECONDS_APART, any_bearing());
        send(world, wave, bearing);
    }
    Some(())
}

fn send(world: &mut World, wave: u32, bearing: f32) {
    // Each further player adds 50% of the raiders that one player gets.
    let scaled = |count: u32| count as usize * (1 + game::crew(world).min(8)) / 2;
    let mix = [
        (Breed::Dart, scaled(3 + 2 * wave + wave * wave / 12)),
        (Breed::Saboteur, scaled(wave - 1)),
        (Breed::Brute, scaled(wave.saturating_sub(2))),
        (Breed::Warlord, scaled(u32::from(wave.is_multiple_of(5)) * wave / 5)),
    ];
    let fronts: Vec<_> = fronts(wave, bearing).collect();
    let breeds = mix.into_iter().flat_map(|(breed, count)| std::iter::repeat_n(breed, count));
    for (breed, &front) in breeds.zip(fronts.iter().cycle()) {
        raider::spawn(world, breed, wave, around(towards(MIDDLE, front, MAP_RADIUS + 25.0), 22.0 * fastrand::f32()));
    }
}
