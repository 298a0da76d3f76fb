//! A world as text, with one part on each line, so that processes can compare their worlds.

use std::fmt::Debug;

use farcall::{Objects, prelude::*};

use crate::rules::{Asteroid, Building, Game, Health, Miner, Outpost, Raider, Ship, Turret};

/// Returns every part that this machine holds.
pub(crate) fn held(objects: &Objects) -> Vec<String> {
    describe(objects, |_, ship| ship.clone())
}

/// Returns what a player should hold of the server's objects: everything but the ore of other players.
pub(crate) fn due_to(player: PeerId, objects: &Objects) -> Vec<String> {
    describe(objects, |id, ship| Ship {
        ore: if objects.owner(id) == Some(player) { ship.ore } else { 0 },
        ..ship.clone()
    })
}

pub(crate) fn held_by(player: PeerId, line: &str) -> String {
    format!("{player:?} holds {line}")
}

pub(crate) fn print(player: PeerId, lines: Vec<String>) {
    for line in lines {
        println!("part: {}", held_by(player, &line));
    }
    println!("listed: the world of {player:?}");
}

fn describe(objects: &Objects, shown: impl Fn(Id<Ship>, &Ship) -> Ship) -> Vec<String> {
    let ships = objects.iter::<Ship>().map(|(id, ship)| line(objects, id.any(), &shown(id, ship))).collect();
    let others = [
        all::<Game>,
        all::<Outpost>,
        all::<Health>,
        all::<Building>,
        all::<Miner>,
        all::<Turret>,
        all::<Asteroid>,
        all::<Raider>,
    ];
    others.into_iter().map(|list| list(objects)).chain([ships]).flatten().collect()
}

fn all<T: Remote + Debug>(objects: &Objects) -> Vec<String> {
    objects.iter::<T>().map(|(id, part)| line(objects, id.any(), part)).collect()
}

/// Formats one part. `Debug` prints every field, and prints floats without loss.
fn line(objects: &Objects, id: AnyId, part: &dyn Debug) -> String {
    format!("{id:?} of {:?}: {part:?}", objects.owner(id))
}
