//! What a generated `invoke` calls to run a method.

use std::any::Any;

use serde::de::DeserializeOwned;

use super::{
    calling::Bodiless,
    context::{Context, Cx, Either, Scope},
    world::{ClientSide, ServerSide, Side, World},
};
use crate::{
    reflection::descriptor::{Invocation, Ran, Remote},
    state::reply::Answering,
    vocabulary::{
        codec::{self, Rules},
        lock,
        reason::Reason,
        route::RunsOn,
    },
};

#[inline(always)]
pub(super) fn run_with<'a, T: Remote, S: Side, A>(
    call: Invocation<'a>,
    decode: impl FnOnce(&[u8], Rules) -> Result<A, Box<Reason>>,
    body: impl FnOnce(&mut T, &mut Context<'a, S, T>, A, Answering<'_>),
) -> Ran {
    let args = decode(call.args, call.rules)?;
    let (object, mut cx, answer) = open(call);
    body(object, &mut cx, args, answer);
    Ok(())
}

#[inline(always)]
fn open<'a, T: Remote, S: Side>(call: Invocation<'a>) -> (&'a mut T, Context<'a, S, T>, Answering<'a>) {
    let (object, world) = recover(call.object, call.world);
    (object, Context::new(Scope::new(world, call.lent), call.occasion), Answering(call.answer))
}

/// Undoes the erasure of their types. The methods of a type share it, so that each is small.
#[inline(never)]
fn recover<'a, T: Remote, S: Side>(object: &'a mut dyn Any, world: &'a mut dyn Any) -> (&'a mut T, &'a mut World<S>) {
    object.downcast_mut().zip(world.downcast_mut()).expect("a method is dispatched only to its own type and side")
}

/// Runs a `to = server` or `to = peer` method.
#[inline]
pub fn run_on<'a, S: Side, T: Remote, A: DeserializeOwned>(
    call: Invocation<'a>,
    body: impl FnOnce(&mut T, &mut Context<'a, S, T>, A, Answering<'_>),
) -> Ran {
    run_with(call, codec::decode_lean, body)
}

/// Runs a `to = all` method.
#[inline]
pub fn run_on_either<'a, T: Remote, A: DeserializeOwned>(
    call: Invocation<'a>,
    body: impl FnOnce(&mut T, &mut Cx<'a, T>, A, Answering<'_>),
) -> Ran {
    let args = codec::decode_lean(call.args, call.rules)?;
    let (object, cx, answer) = if call.world.is::<World<ServerSide>>() {
        let (object, cx, answer) = open(call);
        (object, Either::Server(cx), answer)
    } else {
        let (object, cx, answer) = open(call);
        (object, Either::Client(cx), answer)
    };
    body(object, &mut Cx(cx), args, answer);
    Ok(())
}

/// Asks an `allow_if`.
pub fn run_guard<'a, T: Remote>(
    call: Invocation<'a>,
    guard: impl FnOnce(&T, &mut Context<'a, ServerSide, T>) -> bool,
) -> bool {
    let (object, mut cx, _) = open(call);
    guard(object, &mut cx)
}

/// Runs the body that `handle` supplied. A broadcast with none is only an event.
pub fn run_supplied<E: Bodiless>(call: Invocation<'_>) -> Ran {
    let hub = match call.world.downcast_ref::<World<ServerSide>>() {
        Some(server) => Some(&server.hub),
        None => call.world.downcast_ref::<World<ClientSide>>().map(|client| &client.hub),
    };
    match hub.and_then(|hub| hub.supplied.get(&E::method().index.get())).cloned() {
        Some(body) => lock(&body)(call),
        None if E::method().to == RunsOn::All => E::decode(call.args, call.rules).map(drop).map_err(Box::new),
        None => Err(Reason::NoHandler.into()),
    }
}
