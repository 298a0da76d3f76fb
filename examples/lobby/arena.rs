//! The game itself. Each match has one object.

use farcall::{Room, ServerSide, Spawn, World, prelude::*};

/// Only the players in the match's room see this object.
#[derive(Remote, Default)]
pub(crate) struct Arena {
    pub(crate) title: String,
}

pub(crate) fn spawn(world: &mut World<ServerSide>, room: Room, title: String) {
    world.spawn_with(Spawn::new(Arena { title }).room(room));
}
