//! The game itself, which is one object a match.

use farcall::{Room, ServerSide, Spawn, World, prelude::*};

/// Only those in the match's room see it.
#[derive(Remote, Default)]
pub(crate) struct Arena {
    pub(crate) title: String,
}

pub(crate) fn spawn(world: &mut World<ServerSide>, room: Room, title: String) {
    world.spawn_with(Spawn::new(Arena { title }).room(room));
}
