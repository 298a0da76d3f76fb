//! W, A, S and D run. The left button shoots, and the right one launches a rocket.

use std::f32::consts::TAU;

use arena_rules::Fighter;
use bevy::prelude::*;
use farcall_bevy::prelude::*;

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(Update, play.run_if(in_state(Connection::Connected)));
}

fn play(
    mut client: ResMut<Client>,
    me: Single<(&ObjectId, &Part<Fighter>), With<Mine>>,
    keys: Res<ButtonInput<KeyCode>>,
    buttons: Res<ButtonInput<MouseButton>>,
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform)>,
) {
    let (id, fighter) = (me.0.cast::<Fighter>(), me.1);
    let aim = window.cursor_position().and_then(|cursor| camera.0.viewport_to_world_2d(camera.1, cursor).ok());
    let turns = aim.map(|aim| (aim - Vec2::from(fighter.position)).to_angle() / TAU);
    let axis = |less, more| i8::from(keys.pressed(more)) - i8::from(keys.pressed(less));
    let stick = [axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyW, KeyCode::KeyS)];
    for _ in 0..client.steps_due(id) {
        client.at(id).step(stick, turns.map(|turns| (turns * 256.0).round() as i32 as u8));
    }

    let Some(aim) = aim.filter(|_| fighter.can_fire()) else { return };
    let is_down = |button| buttons.pressed(button) || buttons.just_pressed(button);
    if is_down(MouseButton::Left) {
        drop(client.at(id).shoot(aim.into()));
    } else if is_down(MouseButton::Right) {
        client.at(id).launch(aim.into());
    }
}
