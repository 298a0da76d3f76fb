//! The server's methods again, on a handler's context. `world/shorthand.rs` says why.

use std::fmt::Display;

use crate::{
    interest::View,
    schema::Remote,
    store::ChildLifetime,
    types::{AnyId, Id, PeerId, Room},
    world::{Caller, ServerCx, ServerSide, Spawn, forward},
};

impl<T> ServerCx<'_, T> {
    forward! {
        fn to(peer: PeerId) -> Caller<'_, ServerSide>;
        fn spawn[P: Remote](value: P) -> Id<P>;
        fn spawn_for[P: Remote](owner: PeerId, value: P) -> Id<P>;
        fn spawn_with[P: Remote](spawn: Spawn<P>) -> Id<P>;
        fn attach[P: Remote](id: impl Into<AnyId>, part: P) -> Option<Id<P>>;
        fn detach[P: Remote](id: Id<P>) -> bool;
        fn despawn(id: impl Into<AnyId>) -> bool;
        fn teleport(id: impl Into<AnyId>) -> bool;
        fn set_owner(id: impl Into<AnyId>, new: PeerId) -> bool;
        fn set_room(id: impl Into<AnyId>, room: impl Into<Option<Room>>) -> bool;
        fn set_parent(child: impl Into<AnyId>, parent: impl Into<AnyId>, lifetime: ChildLifetime) -> bool;
        fn clear_parent(child: impl Into<AnyId>) -> bool;
        fn set_group(id: impl Into<AnyId>, group: impl Into<Option<Room>>) -> bool;
        fn enter_room(peer: PeerId, room: Room) -> bool;
        fn leave_room(peer: PeerId, room: Room) -> bool;
        fn set_view(peer: PeerId, view: impl Into<Option<View>>) -> bool;
        fn add_view(peer: PeerId, view: View) -> bool;
        fn remove_view(peer: PeerId, view: View) -> bool;
        fn reveal(peer: PeerId, id: impl Into<AnyId>) -> bool;
        fn hide(peer: PeerId, id: impl Into<AnyId>) -> bool;
        fn kick(peer: PeerId, reason: impl Display) -> bool;
        fn peer_data_mut[D: 'static](peer: PeerId) -> Option<&mut D>;
    }
}
