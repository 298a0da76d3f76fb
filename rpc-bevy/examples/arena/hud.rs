//! Shows the scores, and the state of the connection.

use arena_rules::{Fighter, HALF_SIZE};
use bevy::{prelude::*, sprite::Anchor};
use farcall::{ConnectionState, Escaped};
use farcall_bevy::prelude::*;

use crate::scene::TEXT_SCALE;

#[derive(Component)]
struct Hud;

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn).add_systems(Update, update);
}

fn spawn(mut commands: Commands) {
    let corner = Transform::from_xyz(0.5 - HALF_SIZE, 0.5 - HALF_SIZE, 2.0).with_scale(TEXT_SCALE);
    commands.spawn((Hud, Text2d::default(), TextFont::from_font_size(16.0), Anchor::TOP_LEFT, corner));
}

fn update(client: Res<Client>, mut hud: Single<&mut Text2d, With<Hud>>) {
    let line = |it: &Fighter| format!("{} / {}  {}\n", it.kills, it.deaths, Escaped(&it.name));
    let text = match client.connection() {
        ConnectionState::Connected => arena_rules::scoreboard(&client).into_iter().map(line).collect(),
        ConnectionState::Resuming => "The connection was lost. Reconnecting...".into(),
        ConnectionState::Closed(reason) => format!("Disconnected: {reason}"),
        _ => "Connecting...".into(),
    };
    if hud.0 != text {
        hud.0 = text;
    }
}
