//! Runs consecutive calls of an isolated method in a loop that knows its types. This changes nothing but the speed.
//!
//! A method is *isolated* if it takes no context, returns nothing, and has no event and no `allow_if`. Such a call can
//! change only its own object. So the object stays in the store, and nothing has to be checked between two calls.

use super::authorize::check_access;
use crate::{
    codec::Arguments,
    invoke::{RunInvocation, RunProgress},
    rpc::ReplyTo,
    schema::{Method, Remote, registry},
    types::{Handle, MethodIndex, PeerKey, Reason, catch_panic},
    wire::{Cursor, RunFormat},
    world::{ServerSide, World},
};

/// Runs calls until one is not of the usual kind. All methods of a type that take the same arguments share this code.
#[inline(never)]
pub fn run_isolated<T: Remote, A: Arguments>(run: RunInvocation<'_>, body: fn(&mut T, A)) -> RunProgress {
    let RunInvocation { world, caller, frames, max_calls } = run;
    let world: &mut World<ServerSide> = world.downcast_mut().expect("only a server has runs");
    let mut cursor = Cursor(frames);
    let Some(format) = RunFormat::at(cursor).filter(|format| !format.is_asking) else { return RunProgress::default() };
    let method = &registry().methods[MethodIndex::new(format.method)];
    let max_args_bytes = method.max_args_bytes(world.env.limits().message_bytes);
    let options = world.env.options_for(method.descriptor, true);
    let (from, mutates) = (method.descriptor.from, method.descriptor.mutates);
    let viewers = world.side.replicator.interest();
    let mut parts = world.objects.store.parts_of_type(method.type_index);

    let (mut progress, mut failure) = (RunProgress::default(), None);
    // A call whose `Deserialize` panics has not been counted, so `calls.rs` reads it again and refuses it.
    let _ = catch_panic(|| {
        while progress.calls < max_calls
            && let Some((handle, _)) = format.read_header(&mut cursor)
            && let Some(object) = parts.lend(handle, mutates, |it| check_access(viewers, caller, from, it).is_ok())
            && let Some(object) = object.downcast_mut()
            && let Some((args, rest)) = A::decode_usual(cursor.0, options)
            && cursor.0.len() - rest.len() <= max_args_bytes
        {
            progress.add_call(cursor.0.len() - rest.len(), frames.len() - rest.len());
            cursor.0 = rest;
            if let Err(reason) = catch_panic(|| body(object, args)) {
                failure = Some((handle, reason));
                break;
            }
        }
    });
    if let Some((handle, reason)) = failure {
        report_panic(world, caller, method, handle, reason);
    }
    progress
}

#[cold]
fn report_panic(
    world: &mut World<ServerSide>,
    caller: PeerKey,
    method: &'static Method,
    handle: Handle,
    reason: Reason,
) {
    let peer = world.side.peers[caller].id();
    world.reject_call(
        ReplyTo { peer, request: 0, method: method.index.get(), handle, lane: method.lane },
        method,
        reason,
    );
}
