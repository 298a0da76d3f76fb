//! The contexts that handlers and listeners receive.

use std::{
    any::Any,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    time::Duration,
};

use super::{
    World,
    objects::{Objects, expect_state},
    side::{ClientSide, ServerSide, Side},
};
use crate::{
    invoke::{CallInfo, UserState},
    types::{Id, PeerId},
};

/// What a listener receives: the world, and the game's own data that was passed to `poll_with`. It derefs to [`World`].
pub struct Scope<'a, S: Side> {
    pub(crate) world: &'a mut World<S>,
    state: UserState<'a>,
}

impl<'a, S: Side> Scope<'a, S> {
    pub(crate) fn new(world: &'a mut World<S>, state: UserState<'a>) -> Self {
        Self { world, state }
    }

    /// Returns the game's own data of type `R`, if it was passed to `poll_with` or stored with `insert_state`.
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        self.state.as_deref_mut().and_then(<dyn Any>::downcast_mut).or_else(|| self.world.try_state())
    }

    /// Works like [`try_state`](Self::try_state), but only reads. So it also works in an `allow_if`.
    pub fn get_state<R: Send + Sync + 'static>(&self) -> Option<&R> {
        self.state.as_deref().and_then(<dyn Any>::downcast_ref).or_else(|| self.world.get_state())
    }

    /// Returns the game's own data of type `R`, which was passed to `poll_with` or stored with `insert_state`.
    ///
    /// # Panics
    /// Panics if there is no such data. A call that the frame loop makes runs outside `poll_with`, so its handler gets
    /// only the data that was stored with `insert_state`.
    #[track_caller]
    pub fn state<R: 'static>(&mut self) -> &mut R {
        expect_state(self.try_state())
    }
}

/// What a handler receives: information about its call, and the world. Write it as [`ServerCx`] or [`ClientCx`].
///
/// It derefs to [`Scope`], [`World`] and [`Objects`]. Calls and despawns that you make through it are queued. They run
/// in order after the handler has returned.
pub struct Context<'a, S: Side, T> {
    pub(crate) scope: Scope<'a, S>,
    info: &'a CallInfo,
    object: PhantomData<fn() -> T>,
}

/// The context of a `to = server` method.
pub type ServerCx<'a, T> = Context<'a, ServerSide, T>;
/// The context of a `to = peer` method.
pub type ClientCx<'a, T> = Context<'a, ClientSide, T>;

impl<'a, S: Side, T> Context<'a, S, T> {
    #[inline]
    pub(super) fn new(scope: Scope<'a, S>, info: &'a CallInfo) -> Self {
        Self { scope, info, object: PhantomData }
    }

    /// Returns the id of the object whose method is running.
    pub fn id(&self) -> Id<T> {
        self.info.target.cast()
    }

    /// Returns the peer that made the call. The id comes from the connection, so a client cannot pretend to be another.
    pub fn caller(&self) -> PeerId {
        self.info.caller
    }

    /// Returns when the call was sent, on the server's clock. A client reports this time itself, but the result is
    /// never later than the current time.
    pub fn sent(&self) -> Duration {
        self.info.sent
    }
}

/// The context of a `to = all` method, which runs on both sides. It derefs to [`Objects`].
///
/// It cannot make calls, because every client would repeat them. To make a call, use [`server`](Self::server).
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

pub(super) use on_either;

impl<'a, T> Cx<'a, T> {
    /// Returns the id of the object whose method is running.
    pub fn id(&self) -> Id<T> {
        on_either!(&self.0, cx => cx.id())
    }

    /// Returns the peer that made the call.
    pub fn caller(&self) -> PeerId {
        on_either!(&self.0, cx => cx.caller())
    }

    /// Returns when the call was sent to this machine, on the server's clock.
    pub fn sent(&self) -> Duration {
        on_either!(&self.0, cx => cx.sent())
    }

    /// Returns the server's context if the method is running on the server, and `None` on a client.
    pub fn server(&mut self) -> Option<&mut ServerCx<'a, T>> {
        if let Either::Server(cx) = &mut self.0 { Some(cx) } else { None }
    }

    /// Works like [`Scope::try_state`].
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        on_either!(&mut self.0, cx => cx.try_state())
    }

    /// Works like [`Scope::get_state`].
    pub fn get_state<R: Send + Sync + 'static>(&self) -> Option<&R> {
        on_either!(&self.0, cx => cx.get_state())
    }

    /// Works like [`Scope::state`].
    #[track_caller]
    pub fn state<R: 'static>(&mut self) -> &mut R {
        expect_state(self.try_state())
    }

    // These two methods exist only to turn an attempted call into a compile error that names the fix.
    #[doc(hidden)]
    pub fn at<P: CannotCallFromBothSides>(&mut self, _: Id<P>) -> P::Proxy {
        P::proxy()
    }

    #[doc(hidden)]
    pub fn emit<P: CannotCallFromBothSides, E>(&mut self, _: Id<P>, _: E) {}
}

/// No type implements this trait. It exists only for its compile error.
#[diagnostic::on_unimplemented(
    message = "a `to = all` method cannot make calls: every client would repeat them",
    label = "call on the server alone: `if let Some(server) = cx.server() {{ server.at(..) }}`"
)]
pub trait CannotCallFromBothSides {
    /// No value of this type is ever created.
    type Proxy;
    /// This function is never called.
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
