//! The functions that generated code calls to run a method.

use std::any::Any;

use serde::de::DeserializeOwned;

use super::{
    World,
    call_traits::Bodiless,
    context::{Context, Cx, Either, Scope},
    executor::DynamicHandler,
    predict_cx::PredictCx,
    side::{ClientSide, ServerSide, Side},
};
use crate::{
    codec::{self, CodecOptions},
    invoke::{Invocation, InvokeResult},
    rpc::AnswerWriter,
    schema::{MethodDescriptor, Remote},
    types::{Reason, Result, RunsOn, lock},
};

/// Decodes the arguments, and runs `body` with the object and the context.
#[inline(always)] // For the `methods` benchmark.
pub(super) fn run_with<'a, T: Remote, S: Side, A>(
    call: Invocation<'a>,
    decode: impl FnOnce(&[u8], CodecOptions) -> Result<A, Box<Reason>>,
    body: impl FnOnce(&mut T, &mut Context<'a, S, T>, A, AnswerWriter<'_>),
) -> InvokeResult {
    let args = decode(call.args, call.options)?;
    let (object, mut cx, answer) = unpack(call);
    body(object, &mut cx, args, answer);
    Ok(())
}

#[inline(always)] // For the `methods` benchmark.
fn unpack<'a, T: Remote, S: Side>(call: Invocation<'a>) -> (&'a mut T, Context<'a, S, T>, AnswerWriter<'a>) {
    let (object, world) = downcast_both(call.object, call.world);
    (object, Context::new(Scope::new(world, call.state), call.info), AnswerWriter(call.answer))
}

/// Downcasts the object and the world. All methods of a type share this code, which keeps each method small.
#[inline(never)]
fn downcast_both<'a, T: Remote, S: Side>(
    object: &'a mut dyn Any,
    world: &'a mut dyn Any,
) -> (&'a mut T, &'a mut World<S>) {
    object.downcast_mut().zip(world.downcast_mut()).expect("a method is dispatched only to its own type and side")
}

/// Runs a `to = server` or `to = peer` method.
#[inline]
pub fn run_on<'a, S: Side, T: Remote, A: DeserializeOwned>(
    call: Invocation<'a>,
    body: impl FnOnce(&mut T, &mut Context<'a, S, T>, A, AnswerWriter<'_>),
) -> InvokeResult {
    run_with(call, codec::decode_lean, body)
}

/// Runs a `to = all` method.
#[inline]
pub fn run_on_either<'a, T: Remote, A: DeserializeOwned>(
    call: Invocation<'a>,
    body: impl FnOnce(&mut T, &mut Cx<'a, T>, A, AnswerWriter<'_>),
) -> InvokeResult {
    let args = codec::decode_lean(call.args, call.options)?;
    let (object, cx, answer) = unpack_either(call);
    body(object, &mut Cx(cx), args, answer);
    Ok(())
}

/// Runs a `predict` method.
#[inline]
pub fn run_predicted<'a, T: Remote, A: DeserializeOwned>(
    call: Invocation<'a>,
    body: impl FnOnce(&mut T, &mut PredictCx<'a, T>, A, AnswerWriter<'_>),
) -> InvokeResult {
    let args = codec::decode_lean(call.args, call.options)?;
    let (object, cx, answer) = unpack_either(call);
    body(object, &mut PredictCx::new(cx), args, answer);
    Ok(())
}

#[inline]
fn unpack_either<'a, T: Remote>(call: Invocation<'a>) -> (&'a mut T, Either<'a, T>, AnswerWriter<'a>) {
    if call.world.is::<World<ServerSide>>() {
        let (object, cx, answer) = unpack(call);
        (object, Either::Server(cx), answer)
    } else {
        let (object, cx, answer) = unpack(call);
        (object, Either::Client(cx), answer)
    }
}

/// Runs a method's `allow_if`, and returns its result.
pub fn run_guard<'a, T: Remote>(
    call: Invocation<'a>,
    guard: impl FnOnce(&T, &mut Context<'a, ServerSide, T>) -> bool,
) -> bool {
    let (object, mut cx, _) = unpack(call);
    guard(object, &mut cx)
}

/// Runs the body that `handle` supplied. A `to = all` method needs no body, and is then only an event.
pub fn run_dynamic_handler<E: Bodiless>(call: Invocation<'_>) -> InvokeResult {
    let handler =
        handler_on::<ServerSide>(call.world, E::method()).or_else(|| handler_on::<ClientSide>(call.world, E::method()));
    match handler {
        Some(body) => lock(&body)(call),
        None if E::method().to == RunsOn::All => E::decode(call.args, call.options).map(drop).map_err(Box::new),
        None => Err(Reason::NoHandler.into()),
    }
}

fn handler_on<S: Side>(world: &dyn Any, method: &MethodDescriptor) -> Option<DynamicHandler> {
    world.downcast_ref::<World<S>>()?.executor.handler(method)
}
