//! A player's fighter, and all that a player can do.

use std::f32::consts::TAU;

use farcall::{Angle, Spawn, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{
    Rocket, STEP,
    geometry::{Point, direction, distance, moved, ray_to_circle},
    map, rocket,
};

const SPEED: f32 = 7.0;
const FULL_HEALTH: u32 = 100;
const SHOT_DAMAGE: u32 = 10;
const SHOT_PUSH: f32 = 2.0;
/// A fighter is never pushed faster than this, so that one step cannot take it through a wall.
const MAX_PUSH: f32 = 20.0;
/// A push slows down by this many metres a second in each step.
const FRICTION: f32 = 0.5;
const STEPS_TO_RELOAD_GUN: u32 = 12;
const STEPS_TO_RELOAD_ROCKET: u32 = 40;
const STEPS_TO_RESPAWN: u32 = 90;

/// A player's fighter. All that a step reads or writes is `latest`, so that a correction arrives in one piece.
#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub struct Fighter {
    /// The player's name.
    pub name: String,
    /// Where it stands.
    #[remote(latest, rewind, precision = 0.01)]
    pub position: Point,
    /// Where it looks.
    #[remote(latest, precision = 0.025)]
    pub facing: Angle,
    /// From 100 down to 0, at which it is dead.
    #[remote(latest)]
    pub health: u32,
    /// The speed with which it is being knocked back.
    #[remote(latest, owner_only, precision = 0.01)]
    pub push: Point,
    /// Its own clock: the number of steps that it has made.
    #[remote(latest, owner_only)]
    pub steps: u32,
    /// The step from which it can fire again, or at which it respawns if it is dead.
    #[remote(latest, owner_only)]
    pub ready_at: u32,
    /// How many other fighters it has killed.
    pub kills: u32,
    /// How often it has died.
    pub deaths: u32,
}

/// What became of a shot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shot {
    /// The fighter was dead or reloading.
    NotFired,
    /// It ended in a wall.
    Missed,
    /// It hit this fighter.
    Hit(Id<Fighter>),
}

#[farcall::methods]
impl Fighter {
    /// Runs for a sixtieth of a second in the direction of the stick, and turns to `facing` 256ths of a circle.
    #[rpc(to = server, predict, pace = 60)]
    pub fn step(&mut self, cx: &mut PredictCx<Self>, stick: [i8; 2], facing: Option<u8>) {
        self.steps += 1;
        if self.is_alive() {
            let run = direction([0.0; 2], stick.map(f32::from));
            self.position = map::slide(self.position, moved(self.push, run, SPEED).map(|speed| speed * STEP));
            self.push = with_speed(self.push, |speed| (speed - FRICTION).max(0.0));
            self.facing = facing.map_or(self.facing, |share| Angle(f32::from(share) * TAU / 256.0));
        } else if self.steps >= self.ready_at
            && let Some(server) = cx.server()
        {
            server.teleport(server.id());
            (self.position, self.health) = (map::safest_start(server), FULL_HEALTH);
        }
        for id in cx.owner(cx.id()).map(|owner| cx.owned_by::<Rocket>(owner)).into_iter().flatten() {
            rocket::fly(self, cx, id);
        }
    }

    /// Shoots at a point. The shot hits the first fighter that the player saw in its way.
    #[rpc(to = server, predict)]
    pub fn shoot(&mut self, cx: &mut PredictCx<Self>, aim: Point) -> Shot {
        if !self.start_reload(STEPS_TO_RELOAD_GUN) {
            return Shot::NotFired;
        }
        let (victim, end) = first_in_line(self.position, aim, targets(cx));
        cx.emit(cx.id(), Fired { aim, end });
        let Some(victim) = victim else { return Shot::Missed };
        self.hurt(cx, victim, SHOT_DAMAGE, direction(self.position, aim).map(|axis| axis * SHOT_PUSH));
        Shot::Hit(victim)
    }

    /// Launches a rocket. It explodes at `aim`, unless it meets a wall or a fighter first.
    #[rpc(to = server, predict)]
    pub fn launch(&mut self, cx: &mut PredictCx<Self>, aim: Point) {
        if self.start_reload(STEPS_TO_RELOAD_ROCKET) {
            cx.spawn_with(Spawn::new(Rocket::new(self.position, aim)).owner(cx.caller()));
            cx.emit(cx.id(), Launched { aim });
        }
    }

    /// The fighter has shot at `aim`, and the shot has gone as far as `end`.
    #[rpc(to = all, unreliable, event = Fired)]
    pub fn show_shot(&self, aim: Point, end: Point) {}

    /// The fighter has launched a rocket.
    #[rpc(to = all, unreliable, event = Launched)]
    pub fn show_launch(&self, aim: Point) {}
}

impl Fighter {
    /// How far a fighter reaches from its position.
    pub const RADIUS: f32 = 0.5;

    pub(crate) fn new(name: String, position: Point) -> Self {
        Self { name, position, health: FULL_HEALTH, ..Self::default() }
    }

    /// Whether it has any health left.
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// Whether it can shoot or launch a rocket now.
    pub fn can_fire(&self) -> bool {
        self.is_alive() && self.steps >= self.ready_at
    }

    /// Returns false if the fighter cannot fire now.
    fn start_reload(&mut self, steps: u32) -> bool {
        let can_fire = self.can_fire();
        if can_fire {
            self.ready_at = self.steps + steps;
        }
        can_fire
    }

    pub(crate) fn knock_back(&mut self, push: Point) {
        self.push = with_speed(moved(self.push, push, 1.0), |speed| speed.min(MAX_PUSH));
    }

    /// Hurts another fighter. Only the server does that, so a client never shows a kill that did not happen.
    pub(crate) fn hurt(&mut self, cx: &mut PredictCx<Self>, victim: Id<Self>, damage: u32, push: Point) {
        let Some(victim) = cx.server().and_then(|server| server.get_mut(victim)).filter(|it| it.is_alive()) else {
            return;
        };
        victim.health = victim.health.saturating_sub(damage);
        victim.knock_back(push);
        if !victim.is_alive() {
            (victim.push, victim.ready_at) = ([0.0; 2], victim.steps + STEPS_TO_RESPAWN);
            victim.deaths += 1;
            self.kills += 1;
        }
    }
}

/// Returns a velocity with the same direction and another speed.
fn with_speed(velocity: Point, change: impl FnOnce(f32) -> f32) -> Point {
    moved([0.0; 2], direction([0.0; 2], velocity), change(distance([0.0; 2], velocity)))
}

/// The other fighters, where the caller saw them. A dead one stops shots too.
pub(crate) fn targets(cx: &PredictCx<Fighter>) -> impl Iterator<Item = (Id<Fighter>, Point)> {
    cx.ids::<Fighter>().filter_map(|id| Some((id, cx.seen(id, |fighter| &fighter.position)?)))
}

/// Returns the first of these fighters on the line from `from` through `aim`, unless a wall comes before it. It also
/// returns where the line ends.
pub fn first_in_line(
    from: Point,
    aim: Point,
    fighters: impl Iterator<Item = (Id<Fighter>, Point)>,
) -> (Option<Id<Fighter>>, Point) {
    let direction = direction(from, aim);
    let hits = fighters.filter_map(|(id, at)| Some((Some(id), ray_to_circle(from, direction, at, Fighter::RADIUS)?)));
    let wall = (None, map::ray_to_wall(from, direction));
    let (first, length) = hits.fold(wall, |first, hit| if hit.1 < first.1 { hit } else { first });
    (first, moved(from, direction, length))
}
