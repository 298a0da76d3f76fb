//! Rockets. The steps of its owner's fighter move a rocket, so the owner predicts its flight.

use farcall::prelude::*;

use crate::{
    Fighter, STEP,
    fighter::targets,
    geometry::{Point, direction, distance, moved},
    map,
};

const SPEED: f32 = 18.0;
const DAMAGE: u32 = 35;
const PUSH: f32 = 14.0;
const BLAST_STEPS: u8 = 15;

/// A rocket, or the fireball that it has become.
///
/// The fireball is a field and not an effect. A correction can move an explosion to another step, and an effect would
/// then play twice.
#[derive(Remote, Default, Clone, Debug, PartialEq)]
pub struct Rocket {
    /// Where it is.
    #[remote(latest, precision = 0.01)]
    pub position: Point,
    /// The point that it flies to.
    pub aim: Point,
    /// Whether it has exploded.
    pub has_exploded: bool,
    /// For how many steps its fireball has burnt.
    #[remote(latest, owner_only)]
    blast_steps: u8,
}

impl Rocket {
    /// How far an explosion reaches.
    pub const BLAST_RADIUS: f32 = 2.5;

    pub(crate) fn new(position: Point, aim: Point) -> Self {
        Self { position, aim, ..Self::default() }
    }
}

/// Advances a rocket of `owner` by one step.
pub(crate) fn fly(owner: &mut Fighter, cx: &mut PredictCx<Fighter>, id: Id<Rocket>) {
    let Some(rocket) = cx.get_mut(id) else { return };
    if rocket.has_exploded {
        rocket.blast_steps = rocket.blast_steps.saturating_add(1);
        if rocket.blast_steps >= BLAST_STEPS
            && let Some(server) = cx.server()
        {
            server.despawn(id);
        }
        return;
    }
    let at = moved(rocket.position, direction(rocket.position, rocket.aim), SPEED * STEP);
    let has_arrived = distance(at, rocket.aim) < SPEED * STEP || at == rocket.position || map::touches_wall(at, 0.0);
    let caught: Vec<_> = targets(cx).filter(|&(_, seen)| distance(seen, at) <= Rocket::BLAST_RADIUS).collect();
    let has_exploded = has_arrived || caught.iter().any(|&(_, seen)| distance(seen, at) <= Fighter::RADIUS);
    if let Some(rocket) = cx.get_mut(id) {
        (rocket.position, rocket.has_exploded) = (at, has_exploded);
    }
    if !has_exploded {
        return;
    }
    let push = |fighter: Point| direction(at, fighter).map(|axis| axis * PUSH);
    for (victim, seen) in caught {
        owner.hurt(cx, victim, DAMAGE, push(seen));
    }
    // Its owner is only knocked back, and predicts that too.
    if owner.is_alive() && distance(owner.position, at) <= Rocket::BLAST_RADIUS {
        owner.knock_back(push(owner.position));
    }
}
