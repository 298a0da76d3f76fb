//! Lets a handler write `cx.at(cx.id())`.
//!
//! A method reached through `DerefMut` borrows the context before its arguments are read, so that
//! would not compile. These are the world's own methods again, on the context itself.

use std::fmt::Display;

use crate::{
    reflection::descriptor::Remote,
    state::grid::View,
    surface::{
        calling::{CallEvent, Caller, MayCall, Methods},
        context::{Context, ServerCx},
        spawn::Spawn,
        world::{ServerSide, Side},
    },
    vocabulary::id::{AnyId, Id, PeerId, Room},
};

macro_rules! forward {
    ($(fn $name:ident$([$($generics:tt)*])?($($arg:ident: $kind:ty),*) -> $returns:ty $(where [$($bounds:tt)*])?;)*) => {$(
        #[doc(hidden)]
        #[inline]
        pub fn $name$(<$($generics)*>)?(&mut self, $($arg: $kind),*) -> $returns $(where $($bounds)*)? {
            self.scope.world.$name($($arg),*)
        }
    )*};
}

impl<S: Side, T> Context<'_, S, T> {
    forward! {
        fn at[P: Methods](id: Id<P>) -> P::Proxy<'_, S>;
        fn emit[E: CallEvent](id: Id<E::Object>, event: E) -> E::Output where [S: MayCall<E::Callers>];
    }
}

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
        fn enter_room(peer: PeerId, room: Room) -> bool;
        fn leave_room(peer: PeerId, room: Room) -> bool;
        fn set_view(peer: PeerId, view: impl Into<Option<View>>) -> bool;
        fn reveal(peer: PeerId, id: impl Into<AnyId>) -> bool;
        fn hide(peer: PeerId, id: impl Into<AnyId>) -> bool;
        fn kick(peer: PeerId, reason: impl Display) -> bool;
        fn peer_data_mut[D: 'static](peer: PeerId) -> Option<&mut D>;
    }
}

impl<S: Side, T> Context<'_, S, T> {
    #[doc(hidden)]
    #[inline]
    pub fn get_mut<P: Remote>(&mut self, id: Id<P>) -> Option<&mut P> {
        self.scope.world.get_mut(id)
    }
}
