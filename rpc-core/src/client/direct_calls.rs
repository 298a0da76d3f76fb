//! Encodes the usual call straight onto the main log. This changes nothing but the speed.
//!
//! The usual call is reliable, is not predicted, and has nothing to wait for. Any other call takes the path in
//! `calls.rs`, and so does a call that fails, because that path reports the reason.

use super::state::ClientState;
use crate::{
    codec::Encode,
    schema::{MethodDescriptor, registry},
    types::{AnyId, PeerId},
    wire::{CallFrame, CallKind},
    world::{ClientSide, Output, World},
};

/// Returns `None`, and has then done nothing, unless the call is of the usual kind.
#[inline(always)] // For the `oneway` benchmark.
pub(super) fn try_send<O: Output>(
    world: &mut World<ClientSide>,
    descriptor: &'static MethodDescriptor,
    target: AnyId,
    encode: Encode<'_>,
) -> Option<O> {
    let World { objects, side, env, pending, .. } = world;
    let ClientState { connection, replica, calls, prediction, is_replay, .. } = side;
    let direct = replica.schema_map().direct_method(descriptor.method_index())?;
    if !connection.is_synced() || !calls.is_empty() || prediction.has_calls() || *is_replay || target.is_stand_in() {
        return None;
    }
    let handle = objects.store.handle_of(target, direct.type_index)?;
    let kind = if O::AWAITS_ANSWER {
        CallKind::Ask { request: pending.next_request(PeerId::SERVER)? }
    } else {
        CallKind::Plain
    };
    let header = CallFrame { method: direct.number as usize, handle, kind, args: &[] };
    let max_bytes = env.limits().backlog_bytes.saturating_sub(connection.backlog_bytes()).min(env.max_send_bytes());
    let options = env.options_for(descriptor, true);
    connection.session_mut().outbound.write_call_with(header, max_bytes, |out| encode(out, options).is_ok())?;
    prediction.count_call();
    let (output, cell) = O::prepare(|| {
        pending.next_cell(&registry().method(descriptor).name, target, env.options_for(descriptor, false))
    });
    if let Some(cell) = cell {
        pending.open_direct_request(cell, header.method);
    }
    Some(output)
}
