//! What a handler or a listener is given.

use std::{
    any::Any,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    time::Duration,
};

use super::{
    objects::{Objects, expect_state},
    world::{ClientSide, ServerSide, Side, World},
};
use crate::{
    reflection::descriptor::{Lent, Occasion},
    vocabulary::id::{Id, PeerId},
};

/// The world as a listener has it: with the state that `poll_with` has lent. It derefs to [`World`].
pub struct Scope<'a, S: Side> {
    pub(crate) world: &'a mut World<S>,
    lent: Lent<'a>,
}

impl<'a, S: Side> Scope<'a, S> {
    pub(crate) fn new(world: &'a mut World<S>, lent: Lent<'a>) -> Self {
        Self { world, lent }
    }

    /// Undoes the erasure of the world's type.
    #[inline]
    pub(crate) fn recover<'l: 'a>(world: &'a mut dyn Any, lent: Lent<'l>) -> Self {
        Self::new(world.downcast_mut().expect("game code runs only on the side that it was made for"), lent)
    }

    /// The game's own data of type `R`, if it was lent or stored.
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        self.lent.as_deref_mut().and_then(<dyn Any>::downcast_mut).or_else(|| self.world.try_state())
    }

    /// The game's own data of type `R`: lent by `poll_with`, or stored by `insert_state`.
    ///
    /// # Panics
    /// If there is none. A call made from the frame loop runs outside `poll_with`, so nothing is lent to it.
    #[track_caller]
    pub fn state<R: 'static>(&mut self) -> &mut R {
        expect_state(self.try_state())
    }
}

/// A handler's view of its call and of the world. Write it as [`ServerCx`] or [`ClientCx`].
///
/// It derefs to [`Scope`], [`World`] and [`Objects`]. Calls and despawns made through it queue, and
/// run in order when the handler has returned.
pub struct Context<'a, S: Side, T> {
    pub(crate) scope: Scope<'a, S>,
    occasion: &'a Occasion,
    object: PhantomData<fn() -> T>,
}

/// The context of a `to = server` method.
pub type ServerCx<'a, T> = Context<'a, ServerSide, T>;
/// The context of a `to = peer` method.
pub type ClientCx<'a, T> = Context<'a, ClientSide, T>;

impl<'a, S: Side, T> Context<'a, S, T> {
    #[inline]
    pub(super) fn new(scope: Scope<'a, S>, occasion: &'a Occasion) -> Self {
        Self { scope, occasion, object: PhantomData }
    }

    /// The object whose method is running.
    pub fn id(&self) -> Id<T> {
        self.occasion.target.cast()
    }

    /// Who made the call. It comes from the connection, so no client can claim to be another.
    pub fn caller(&self) -> PeerId {
        self.occasion.caller
    }

    /// When the call was sent, on the server's clock. A client's claim is never later than now.
    pub fn sent(&self) -> Duration {
        self.occasion.sent
    }
}

/// The context of a `to = all` method, which runs on both sides. It derefs to [`Objects`].
///
/// It cannot make calls, because every client would repeat them: go through [`server`](Self::server).
pub struct Cx<'a, T>(pub(super) Either<'a, T>);

pub(super) enum Either<'a, T> {
    Server(ServerCx<'a, T>),
    Client(ClientCx<'a, T>),
}

macro_rules! on_either {
    ($either:expr, $cx:ident => $body:expr) => {
        match $either {
            Either::Server($cx) => $body,
            Either::Client($cx) => $body,
        }
    };
}

impl<'a, T> Cx<'a, T> {
    /// The object whose method is running.
    pub fn id(&self) -> Id<T> {
        on_either!(&self.0, cx => cx.id())
    }

    /// Who made the call.
    pub fn caller(&self) -> PeerId {
        on_either!(&self.0, cx => cx.caller())
    }

    /// When the call was sent to this machine, on the server's clock.
    pub fn sent(&self) -> Duration {
        on_either!(&self.0, cx => cx.sent())
    }

    /// The server's context, when the method is running there.
    pub fn server(&mut self) -> Option<&mut ServerCx<'a, T>> {
        if let Either::Server(cx) = &mut self.0 { Some(cx) } else { None }
    }

    /// As [`Scope::try_state`].
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        on_either!(&mut self.0, cx => cx.try_state())
    }

    /// As [`Scope::state`].
    #[track_caller]
    pub fn state<R: 'static>(&mut self) -> &mut R {
        expect_state(self.try_state())
    }

    // These two exist to turn an attempt to call into an error that names the fix.
    #[doc(hidden)]
    pub fn at<P: CannotCallFromBothSides>(&mut self, _: Id<P>) -> P::Proxy {
        P::proxy()
    }

    #[doc(hidden)]
    pub fn emit<P: CannotCallFromBothSides, E>(&mut self, _: Id<P>, _: E) {}
}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a `to = all` method cannot make calls: every client would repeat them",
    label = "call on the server alone: `if let Some(server) = cx.server() {{ server.at(..) }}`"
)]
pub trait CannotCallFromBothSides {
    /// Never made.
    type Proxy;
    /// Never called.
    fn proxy() -> Self::Proxy;
}

impl<T> Deref for Cx<'_, T> {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        on_either!(&self.0, cx => cx)
    }
}

impl<T> DerefMut for Cx<'_, T> {
    fn deref_mut(&mut self) -> &mut Objects {
        on_either!(&mut self.0, cx => cx)
    }
}

impl<S: Side> Deref for Scope<'_, S> {
    type Target = World<S>;

    fn deref(&self) -> &World<S> {
        self.world
    }
}

impl<S: Side> DerefMut for Scope<'_, S> {
    fn deref_mut(&mut self) -> &mut World<S> {
        self.world
    }
}

impl<'a, S: Side, T> Deref for Context<'a, S, T> {
    type Target = Scope<'a, S>;

    fn deref(&self) -> &Scope<'a, S> {
        &self.scope
    }
}

impl<'a, S: Side, T> DerefMut for Context<'a, S, T> {
    fn deref_mut(&mut self) -> &mut Scope<'a, S> {
        &mut self.scope
    }
}
