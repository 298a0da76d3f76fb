//! Shots, sparks and explosions, made from the events that the server sends.

use std::f32::consts::TAU;

use farcall::{Inbox, prelude::*};
use macroquad::prelude::*;

use super::{
    canvas::{ORE, TEXT},
    scene::{SCALE, Scene},
    sprites,
};
use crate::rules::{Died, Hit, PULSE_RADIUS, Pulsed};

/// The effects need a limit, because a window that was hidden for a while gets many events at once.
const MAX_EFFECTS: usize = 1500;

enum Shape {
    Beam { to: Vec2 },
    Spark { travel: Vec2 },
    Blast { radius: f32 },
}

struct Effect {
    shape: Shape,
    at: Vec2,
    color: Color,
    age: f32,
    lifetime: f32,
}

pub(super) struct Effects {
    hits: Inbox<Hit>,
    deaths: Inbox<Died>,
    pulses: Inbox<Pulsed>,
    running: Vec<Effect>,
}

impl Effects {
    pub(super) fn new(client: &mut Client) -> Self {
        Self { hits: client.inbox(), deaths: client.inbox(), pulses: client.inbox(), running: Vec::new() }
    }

    pub(super) fn hear(&mut self, scene: &Scene) {
        let mut add = |shape, at, color, lifetime| {
            if self.running.len() < MAX_EFFECTS {
                self.running.push(Effect { shape, at, color, age: 0.0, lifetime });
            }
        };
        for hit in self.hits.drain() {
            let (Some(from), Some(to)) = (scene.body(hit.event.by), scene.body(hit.target.any())) else { continue };
            if to.is_rock {
                add(Shape::Beam { to: to.at }, from.at, ORE.with_alpha(0.35), 0.4);
                add(Shape::Spark { travel: from.at - to.at }, to.at, ORE, 0.6);
            } else {
                add(Shape::Beam { to: to.at }, from.at, from.color, 0.2);
                for _ in 0..3 {
                    add(spark(18.0), to.at, TEXT, 0.25);
                }
            }
        }
        for body in self.deaths.drain().filter_map(|died| scene.body(died.target.any())) {
            add(Shape::Blast { radius: body.radius * 3.0 }, body.at, body.color, 0.45);
            for _ in 0..body.radius as u32 * 2 {
                add(spark(body.radius * 5.0), body.at, body.color, 0.8);
            }
        }
        for body in self.pulses.drain().filter_map(|pulsed| scene.body(pulsed.target.any())) {
            add(Shape::Blast { radius: PULSE_RADIUS * SCALE }, body.at, body.color, 0.5);
        }
    }

    pub(super) fn draw(&mut self) {
        for effect in &mut self.running {
            let at = effect.at;
            let left = 1.0 - effect.age / effect.lifetime;
            let color = effect.color.with_alpha(effect.color.a * left);
            let eased = 1.0 - left * left;
            match effect.shape {
                Shape::Beam { to } => {
                    sprites::line(at, to, 5.0, color.with_alpha(color.a * 0.25));
                    sprites::line(at, to, 1.6, color);
                }
                Shape::Spark { travel } => {
                    let at = at + travel * eased;
                    draw_rectangle(at.x - 1.5, at.y - 1.5, 3.0, 3.0, color);
                }
                Shape::Blast { radius } => {
                    draw_poly(at.x, at.y, 32, radius * eased, 0.0, color.with_alpha(left * 0.3));
                    sprites::ring(at, radius * eased, 2.5, color);
                }
            }
            effect.age += get_frame_time();
        }
        self.running.retain(|effect| effect.age < effect.lifetime);
    }
}

fn spark(reach: f32) -> Shape {
    Shape::Spark { travel: Vec2::from_angle(fastrand::f32() * TAU) * reach * (0.3 + 0.7 * fastrand::f32()) }
}
