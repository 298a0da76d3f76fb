//! What each thing looks like, in plain shapes.

use std::f32::consts::TAU;

use macroquad::prelude::*;

use super::canvas::{ACCENT, BAD, EDGE, ORE, PANEL, TEXT};
use crate::rules::Breed;

const ROCK: Color = Color::from_hex(0x3d4152);
const ROCK_EDGE: Color = Color::from_hex(0x757b94);

fn clock() -> f32 {
    get_time() as f32
}

pub(super) fn line(from: Vec2, to: Vec2, width: f32, color: Color) {
    draw_line(from.x, from.y, to.x, to.y, width, color);
}

pub(super) fn ring(at: Vec2, radius: f32, width: f32, color: Color) {
    let point = |step: u8| at + Vec2::from_angle(f32::from(step) * TAU / 64.0) * radius;
    for step in 0..64 {
        line(point(step), point(step + 1), width, color);
    }
}

/// Draws a filled outline. Every corner must be visible from `at`.
fn shape(at: Vec2, corners: &[Vec2], fill: Color, edge: Color) {
    let sides = || corners.iter().zip(corners.iter().cycle().skip(1)).map(|(a, b)| (at + *a, at + *b));
    for (a, b) in sides() {
        draw_triangle(at, a, b, fill);
    }
    for (a, b) in sides() {
        line(a, b, 1.6, edge);
    }
}

/// Draws a craft. Its outline is given with the nose to the right, in units of its radius.
fn craft(at: Vec2, facing: Vec2, radius: f32, outline: &[(f32, f32)], color: Color) {
    let corners: Vec<_> = outline.iter().map(|&corner| facing.rotate(corner.into()) * radius).collect();
    shape(at, &corners, color.with_alpha(0.45), color);
}

pub(super) fn ship(at: Vec2, facing: Vec2, color: Color, is_moving: bool) {
    if is_moving {
        let tail = at - facing * 6.0;
        let side = facing.perp() * 4.0;
        draw_triangle(tail + side, tail - side, tail - facing * (11.0 + 7.0 * fastrand::f32()), ORE);
    }
    draw_circle(at.x, at.y, 17.0, color.with_alpha(0.1));
    craft(at, facing, 12.0, &[(1.15, 0.0), (-0.8, 0.8), (-0.4, 0.0), (-0.8, -0.8)], color);
}

/// Returns a breed's radius and colour.
pub(super) fn raider_looks(breed: Breed) -> (f32, Color) {
    match breed {
        Breed::Dart => (8.0, BAD),
        Breed::Saboteur => (8.0, Color::from_hex(0xff6ee0)),
        Breed::Brute => (13.0, Color::from_hex(0xff9548)),
        Breed::Warlord => (25.0, Color::from_hex(0xff3050)),
    }
}

pub(super) fn raider(at: Vec2, facing: Vec2, breed: Breed) {
    let outline: &[_] = match breed {
        Breed::Dart => &[(1.1, 0.0), (-0.8, 0.7), (-0.8, -0.7)],
        Breed::Saboteur => &[(1.3, 0.0), (-0.3, 0.55), (-1.1, 0.0), (-0.3, -0.55)],
        Breed::Brute => &[(1.0, 0.4), (0.0, 0.9), (-0.9, 0.6), (-0.9, -0.6), (0.0, -0.9), (1.0, -0.4)],
        Breed::Warlord => &[(0.5, 0.0), (1.1, 0.5), (-0.3, 1.0), (-1.0, 0.0), (-0.3, -1.0), (1.1, -0.5)],
    };
    let (radius, color) = raider_looks(breed);
    craft(at, facing, radius, outline, color);
}

pub(super) fn asteroid(at: Vec2, radius: f32) {
    // The asteroid's position is the seed, so its shape is the same in every frame and in every window.
    let mut dice = fastrand::Rng::with_seed(at.x.to_bits().into());
    let spin = clock() * (dice.f32() - 0.5) * 0.5;
    let mut spoke = |step: u8, min: f32, spread: f32| {
        Vec2::from_angle(spin + f32::from(step) * TAU / 9.0) * radius * (min + spread * dice.f32())
    };
    shape(at, &(0..9).map(|step| spoke(step, 0.75, 0.3)).collect::<Vec<_>>(), ROCK, ROCK_EDGE);
    for step in [0, 2, 5, 7] {
        let vein = at + spoke(step, 0.15, 0.4);
        draw_poly(vein.x, vein.y, 4, 2.4, 0.0, ORE);
    }
}

pub(super) fn outpost(at: Vec2, health: f32) {
    let color = if health < 0.3 { BAD } else { ACCENT };
    draw_poly(at.x, at.y, 40, 42.0 + 2.0 * (clock() * 2.0).sin(), 0.0, color.with_alpha(0.07));
    draw_poly(at.x, at.y, 6, 22.0, clock() * 10.0, EDGE);
    draw_poly_lines(at.x, at.y, 6, 22.0, clock() * 10.0, 2.0, color);
    draw_poly(at.x, at.y, 6, 11.0, clock() * -25.0, color);
    draw_circle(at.x, at.y, 4.0, TEXT);
    draw_arc(at.x, at.y, 48, 29.0, -90.0, 3.0, 360.0 * health, color);
}

pub(super) fn turret(at: Vec2, facing: Vec2, color: Color) {
    draw_poly(at.x, at.y, 8, 9.0, 22.5, PANEL);
    draw_poly_lines(at.x, at.y, 8, 9.0, 22.5, 1.6, color);
    line(at, at + facing * 15.0, 3.5, color);
    draw_circle(at.x, at.y, 4.5, color);
}

pub(super) fn miner(at: Vec2, color: Color) {
    draw_rectangle(at.x - 8.0, at.y - 8.0, 16.0, 16.0, PANEL);
    draw_rectangle_lines(at.x - 8.0, at.y - 8.0, 16.0, 16.0, 3.0, color);
    draw_poly(at.x, at.y, 3, 5.5, clock() * 200.0, ORE);
}

/// Draws arrows that run inwards.
pub(super) fn warning(at: Vec2, inwards: Vec2) {
    for step in [0.0, 1.0, 2.0] {
        let tip = at + inwards * 12.0 * step;
        let color = BAD.with_alpha(0.65 + 0.35 * (clock() * 7.0 - step).sin());
        for side in [inwards.perp(), -inwards.perp()] {
            line(tip, tip - inwards * 9.0 + side * 13.0, 3.0, color);
        }
    }
}
