//! Draws the map, with every object where it is at the client's render time.

use std::collections::HashMap;

use farcall::prelude::*;
use macroquad::prelude::*;

use super::{
    canvas::{self, ACCENT, BAD, DIM, EDGE, GOOD, ORE, SMALL},
    sprites, widgets,
};
use crate::rules::{self, Asteroid, Building, Game, Health, MAP_RADIUS, Outpost, Point, Raider, Ship, Turret, WAVES};

/// The part of the canvas that shows the map.
pub(super) const FIELD: Rect = Rect::new(0.0, 0.0, 720.0, 720.0);
/// The number of pixels in one unit of the map.
pub(super) const SCALE: f32 = 1.7;

pub(super) fn to_canvas(point: Point) -> Vec2 {
    FIELD.center() + Vec2::from(point) * SCALE
}

pub(super) fn to_map(point: Vec2) -> Point {
    ((point - FIELD.center()) / SCALE).into()
}

/// An object as it is drawn.
#[derive(Clone, Copy)]
pub(super) struct Body {
    pub(super) at: Vec2,
    pub(super) radius: f32,
    pub(super) color: Color,
    pub(super) is_rock: bool,
    facing: Vec2,
    is_moving: bool,
}

#[derive(Default)]
pub(super) struct Scene(HashMap<AnyId, Body>);

impl Scene {
    pub(super) fn body(&self, id: AnyId) -> Option<Body> {
        self.0.get(&id).copied()
    }

    pub(super) fn update(&mut self, client: &Client) {
        let bodies = client.ids::<Health>().filter_map(|id| Some((id.any(), self.follow(client, id.any())?)));
        self.0 = bodies.collect();
    }

    /// Works out how to draw an object. The server keeps no headings, so an object turns to where it goes, or to what
    /// it shoots.
    fn follow(&self, client: &Client, id: AnyId) -> Option<Body> {
        let (center, radius, color) = looks(client, id)?;
        let at = to_canvas(center);
        let faced = self.body(id).map_or(Vec2::NEG_Y, |body| body.facing);
        let ahead =
            client.get(id.cast::<Ship>()).map_or(Vec2::ZERO, |ship| Vec2::from(ship.course) - Vec2::from(ship.center));
        let prey = client.get(id.cast::<Raider>()).and_then(|raider| raider.prey).map(Id::any);
        let target = client.get(id.cast::<Turret>()).and_then(|turret| turret.target).map(Id::any);
        let wanted = prey.or(target).and_then(|other| self.body(other)).map_or(ahead, |other| other.at - at);
        let turn = wanted.try_normalize().map_or(0.0, |wanted| faced.perp_dot(wanted).atan2(faced.dot(wanted)));
        let facing = Vec2::from_angle(turn * (get_frame_time() * 14.0).min(1.0)).rotate(faced);
        let is_rock = client.get(id.cast::<Asteroid>()).is_some();
        Some(Body { at, radius, color, is_rock, facing, is_moving: ahead != Vec2::ZERO })
    }

    pub(super) fn draw(&self, client: &Client) {
        draw_map(client);
        for (_, body) in self.all::<Asteroid>(client) {
            sprites::asteroid(body.at, body.radius);
        }
        for (id, body) in self.all::<Outpost>(client) {
            sprites::outpost(body.at, client.get(id.cast()).map_or(0.0, Health::share));
        }
        for (id, body) in self.all::<Building>(client) {
            match client.get(id.cast::<Turret>()) {
                Some(_) => sprites::turret(body.at, body.facing, body.color),
                None => sprites::miner(body.at, body.color),
            }
            draw_health(client, id.cast(), body, GOOD);
        }
        for (id, body) in self.all::<Raider>(client) {
            let breed = client.get(id).map(|raider| raider.breed).unwrap_or_default();
            sprites::raider(body.at, body.facing, breed);
            draw_health(client, id.cast(), body, BAD);
        }
        for (id, body) in self.all::<Ship>(client) {
            let Some(ship) = client.get(id).filter(|ship| ship.rebuild == 0) else { continue };
            sprites::ship(body.at, body.facing, body.color, body.is_moving);
            canvas::centered(&canvas::clipped(&ship.pilot, 16), body.at.x, body.at.y + 28.0, SMALL, body.color);
            draw_health(client, id.cast(), body, GOOD);
        }
    }

    fn all<T: Remote>(&self, client: &Client) -> impl Iterator<Item = (Id<T>, Body)> {
        client.ids::<T>().filter_map(|id| Some((id, self.body(id.any())?)))
    }
}

/// Returns an object's position on the map, its radius in pixels, and its colour.
fn looks(client: &Client, id: AnyId) -> Option<(Point, f32, Color)> {
    let paint_of = |ship: Option<Id<Ship>>| {
        let ship = ship.filter(|&ship| rules::is_piloted(client, ship)).and_then(|ship| client.get(ship));
        ship.map_or(DIM, |ship| canvas::paint(ship.paint))
    };
    if let Some(raider) = client.get(id.cast::<Raider>()) {
        let (radius, color) = sprites::raider_looks(raider.breed);
        Some((client.interpolated(id.cast::<Raider>(), |raider| &raider.center)?, radius, color))
    } else if let Some(center) = client.interpolated(id.cast::<Ship>(), |ship| &ship.center) {
        Some((center, 12.0, paint_of(Some(id.cast()))))
    } else if let Some(building) = client.get(id.cast::<Building>()) {
        Some((building.center, 10.0, paint_of(building.builder)))
    } else if let Some(asteroid) = client.get(id.cast::<Asteroid>()) {
        Some((asteroid.center, 8.0 + (client.get(id.cast::<Health>())?.points.min(200) as f32).sqrt(), ORE))
    } else {
        client.get(id.cast::<Outpost>()).map(|_| ([0.0; 2], Outpost::RADIUS * SCALE, ACCENT))
    }
}

fn draw_map(client: &Client) {
    for (share, alpha) in [(1.0, 0.9), (0.66, 0.3), (0.33, 0.3)] {
        sprites::ring(FIELD.center(), MAP_RADIUS * SCALE * share, 1.5, EDGE.with_alpha(alpha));
    }
    let Some(game) = client.get(Game::ID).filter(|game| game.wave < WAVES && game.countdown <= 15) else { return };
    for bearing in rules::fronts(game.wave + 1, game.bearing) {
        let outwards = Vec2::from_angle(bearing);
        sprites::warning(FIELD.center() + outwards * (MAP_RADIUS * SCALE - 6.0), -outwards);
    }
}

fn draw_health(client: &Client, id: Id<Health>, Body { at, radius, .. }: Body, color: Color) {
    if let Some(share) = client.get(id).map(Health::share).filter(|&share| share < 1.0) {
        widgets::bar(Rect::new(at.x - radius, at.y - radius - 8.0, radius * 2.0, 3.0), share, color);
    }
}
