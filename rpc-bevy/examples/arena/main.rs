//! Joins a game of the arena example, and draws it with Bevy. The rules are those of the other clients, unchanged.

mod controls;
mod hud;
mod scene;

use arena_rules::{Fighter, Fired, GAME, Rocket, VERSION};
use bevy::{prelude::*, window::WindowResolution};
use farcall::ClientOptions;
use farcall_bevy::prelude::*;

const USAGE: &str = "usage: arena INVITE [NAME]    `cargo run --example web_arena` hosts a game, and prints its invite";

fn main() -> Result<AppExit> {
    let mut args = std::env::args().skip(1);
    let Some(invite) = args.next() else {
        eprintln!("{USAGE}");
        return Ok(AppExit::from_code(2));
    };
    let name = args.next().unwrap_or_else(|| "Bevy".into());
    let client = ClientOptions::new().game(GAME, VERSION).name(name).connect(invite)?;

    let window = Window { title: "Arena".into(), resolution: WindowResolution::new(720, 720), ..default() };
    Ok(App::new()
        .add_plugins((DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }), FarcallPlugin))
        .replicate::<Part<Fighter>>()
        .replicate::<Part<Rocket>>()
        .receive::<Fired>()
        .drive_transform(|fighter: &Fighter| &fighter.position)
        .drive_transform(|rocket: &Rocket| &rocket.position)
        .insert_resource(Client::new(client))
        .add_plugins((controls::plugin, hud::plugin, scene::plugin))
        .run())
}
