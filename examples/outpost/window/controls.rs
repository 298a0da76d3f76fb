//! Turns keys and the mouse into calls on the player's ship.

use farcall::prelude::*;
use macroquad::prelude::*;

use super::{
    canvas::{DIM, TEXT},
    input::{Action, Input},
    scene::{self, FIELD, SCALE, Scene},
    session::show_refusal,
    sprites,
};
use crate::rules::{BUILDING_REACH, Kind, SHIP_SPEED, Ship};

/// The keys set the course this far ahead of the ship. The ship coasts that far.
const SECONDS_AHEAD: f32 = 0.12;

pub(super) fn frame(client: &mut Client, input: &Input) -> Option<()> {
    let id = client.mine::<Ship>()?;
    let &Ship { center, course, .. } = client.get(id)?;
    let pointer = FIELD.contains(input.pointer).then_some(input.pointer);

    let lead = SHIP_SPEED * SECONDS_AHEAD;
    let by_keys = held_direction().map(|direction| (Vec2::from(center) + direction * lead).into());
    let by_mouse = match input.action {
        Some(Action::Click(at)) => FIELD.contains(at).then_some(at),
        _ => pointer.filter(|_| is_mouse_button_down(MouseButton::Left)),
    };
    if let Some(wanted) = by_keys.or(by_mouse.map(scene::to_map)).filter(|&wanted| wanted != course) {
        client.at(id).steer(wanted);
    }

    let site = pointer.map_or(center, scene::to_map);
    for key in input.pressed.chars() {
        if key == ' ' {
            let reply = client.at(id).pulse();
            show_refusal(client, reply);
        } else if let Some((_, kind)) = [('1', Kind::Miner), ('2', Kind::Turret)].iter().find(|(its, _)| *its == key) {
            let reply = client.at(id).build(*kind, site);
            show_refusal(client, reply);
        }
    }
    Some(())
}

fn held_direction() -> Option<Vec2> {
    let keys = [
        (KeyCode::W, KeyCode::Up, Vec2::NEG_Y),
        (KeyCode::A, KeyCode::Left, Vec2::NEG_X),
        (KeyCode::S, KeyCode::Down, Vec2::Y),
        (KeyCode::D, KeyCode::Right, Vec2::X),
    ];
    let held = keys.into_iter().filter(|&(letter, arrow, _)| is_key_down(letter) || is_key_down(arrow));
    held.map(|(.., direction)| direction).sum::<Vec2>().try_normalize()
}

/// Shows where the ship can build, and what a turret there would cover.
pub(super) fn draw_site(client: &Client, input: &Input, scene: &Scene) -> Option<()> {
    let ship = scene.body(client.mine::<Ship>()?.any())?.at;
    let pointer = Some(input.pointer).filter(|&pointer| FIELD.contains(pointer))?;
    sprites::ring(ship, BUILDING_REACH * SCALE, 1.0, DIM.with_alpha(0.22));
    if ship.distance(pointer) <= BUILDING_REACH * SCALE {
        draw_rectangle_lines(pointer.x - 8.0, pointer.y - 8.0, 16.0, 16.0, 2.0, TEXT.with_alpha(0.5));
        sprites::ring(pointer, Kind::Turret.range() * SCALE, 1.0, DIM.with_alpha(0.1));
    }
    Some(())
}
