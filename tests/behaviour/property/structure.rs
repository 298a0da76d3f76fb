//! Draws children, added views and groups.

use farcall::{ChildLifetime, Objects, Spawn, View, prelude::*};

use super::{
    play::{Eye, Play},
    types::*,
};

pub(super) fn root_of(world: &Objects, id: AnyId) -> AnyId {
    std::iter::successors(Some(id), |&id| world.parent(id)).last().unwrap()
}

/// Where a view's centre is. It is `None` if the view follows something that has no position now.
pub(super) fn centre_of(world: &Objects, eye: Eye) -> Option<[f32; 2]> {
    match eye {
        Eye::At(point) => Some(point),
        Eye::On(id) => Some(world.get(root_of(world, id.any()).cast::<Spot>())?.at),
    }
}

pub(super) fn view(eye: Eye, radius: f32, margin: f32) -> View {
    match eye {
        Eye::At(point) => View::at(point, radius),
        Eye::On(id) => View::following(id, radius),
    }
    .hysteresis(margin)
}

/// Returns a child that this machine holds without its parent.
pub(super) fn find_orphan(world: &Objects) -> Option<Id<Pawn>> {
    world
        .iter::<Pawn>()
        .map(|(id, _)| id)
        .find(|&id| world.parent(id).is_some_and(|parent| world.owner(parent).is_none()))
}

impl Play {
    pub(super) fn change_structure(&mut self, index: usize) {
        let [Some(one), Some(other)] = [(); 2].map(|()| self.rng.choice(self.rig.server.ids::<Pawn>())) else { return };
        let Some(peer) = self.rig.clients[index].peer_id() else { return };
        let (number, at) = (self.tag(0).number, self.point());
        let lifetime = if self.rng.u8(..3) == 0 { ChildLifetime::Parent } else { ChildLifetime::Own };
        let (server, player) = (&mut self.rig.server, &mut self.players[index]);
        match self.rng.u8(..12) {
            0..3 => {
                let is_loop =
                    std::iter::successors(Some(other.any()), |&id| server.parent(id)).any(|id| id == one.any());
                assert_eq!(server.set_parent(one, other, lifetime), !is_loop);
            }
            3 => _ = server.clear_parent(one),
            4 => {
                let child = Spawn::new(Pawn { instance: number, orders: 1, ..Pawn::default() }).parent(one, lifetime);
                server.spawn_with(if self.rng.bool() { child.owner(peer) } else { child.group(self.rooms[0]) });
            }
            5 | 6 => _ = server.set_group(one, self.rooms.get(self.rng.usize(..3)).copied()),
            7 => server.get_mut(one).unwrap().orders = number,
            8 => server.get_mut(one).unwrap().rally = number,
            9 if !player.added_views.is_empty() => {
                let (eye, ..) = player.added_views.swap_remove(self.rng.usize(..player.added_views.len()));
                server.remove_view(peer, view(eye, 0.0, 0.0));
            }
            _ => {
                let eye = if self.rng.bool() { Eye::On(one.cast()) } else { Eye::At(at) };
                let (radius, margin) = (self.rng.u8(1..25).into(), if self.rng.bool() { 0.0 } else { 8.0 });
                assert!(server.add_view(peer, view(eye, radius, margin)));
                player.added_views.retain(|(other, ..)| *other != eye);
                player.added_views.push((eye, radius, margin));
            }
        }
    }
}
