//! The game's own settings type, as a part of each lobby.

use farcall::{Objects, ServerSide, Spawn, World, prelude::*};

use super::Lobby;

/// The operations that lobbies need on the game's settings type, with that type erased.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) spawn: fn(Lobby) -> Spawn<Lobby>,
    pub(super) watch: fn(&mut World<ServerSide>),
    /// Clears `ready` if the settings have changed. Calls run this too, because the listener would run too late for a
    /// `start` that arrives in the same poll as the change.
    pub(super) check_for_change: fn(&mut Objects, Id<Lobby>),
}

impl Settings {
    pub(super) const NONE: Self = Self { spawn: Spawn::new, watch: |_| {}, check_for_change: |_, _| {} };

    pub(super) fn new<S: Remote + Default + Clone + PartialEq>() -> Self {
        Self {
            spawn: |lobby| Spawn::new(Lobby { agreed: Some(Box::new(S::default())), ..lobby }).part(S::default()),
            watch: |world| {
                _ = world.on_any::<Lifecycle<S>>(|world, heard| check_for_change::<S>(world, heard.target.cast()))
            },
            check_for_change: check_for_change::<S>,
        }
    }
}

fn check_for_change<S: Remote + Clone + PartialEq>(objects: &mut Objects, id: Id<Lobby>) {
    let Some(settings) = objects.get(id.cast::<S>()).cloned() else { return };
    let Some(lobby) = objects.get_mut(id).filter(|lobby| lobby.room.is_none()) else { return };
    if lobby.agreed.as_ref().and_then(|agreed| agreed.downcast_ref()) != Some(&settings) {
        lobby.agreed = Some(Box::new(settings));
        lobby.revise();
    }
}
