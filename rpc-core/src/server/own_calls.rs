//! The calls that the server makes itself, and those that another zone hands it.

use super::{metrics::Direction, predicted_calls::run_server_step, zone::ZoneCall};
use crate::{
    codec::Value,
    invoke::{Answer, CallInfo, ReplyCell, UserState},
    rpc::{ExpectedReply, OutgoingCall, Reply, ReplyTo, ResolvedCall},
    store::{Part, PartKey},
    types::{AnyId, Handle, ObjectKey, PeerId, PeerKey, Reason, Result, RunsOn},
    wire::CallFrame,
    world::{ServerSide, World, send_request_frames},
};

/// Runs a call here, or sends it to a client or to another zone.
pub(super) fn route_call(
    world: &mut World<ServerSide>,
    call: &mut OutgoingCall,
    state: UserState<'_>,
) -> Result<(), Reason> {
    let method = call.method;
    if call.reply.is_some() {
        send_request_frames(world);
    }
    if let Some(target) = call.zone.take() {
        let zone = world.side.zone.as_mut().ok_or_else(|| Reason::NoServer("this server is not a zone".into()))?;
        zone.queue_call(call, *target, &mut world.pending)?;
        world.side.metrics.count(method, Direction::Out, 1, call.args.len());
        return Ok(());
    }
    let part = world.store.find_part(call.target, method.type_index).ok_or(Reason::NoTarget)?;
    let Part { object, handle, .. } = *world.store.part(part);
    let only = match (method.descriptor.to, call.to) {
        (RunsOn::Peer, to) => return send_to_peer(world, call, part, to.unwrap_or(world.store.object(object).owner)),
        (RunsOn::All, Some(peer)) => Some(find_recipient(world, peer, object)?),
        (RunsOn::All, None) | (RunsOn::Server, _) => None,
    };
    let info = CallInfo { target: call.target, caller: PeerId::SERVER, sent: world.server_time };
    let resolved = ResolvedCall { part, method, info, args: &call.args };
    let mut answer = Answer::default();
    let run = |world: &mut World<ServerSide>| world.run_here(&resolved, only, state, &mut answer);
    let result =
        if method.descriptor.pace.is_some() { run_server_step(world, method, handle, run) } else { run(world) };
    result.map_err(|reason| *reason)?;
    if let Some(reply) = call.reply.take() {
        // The server answers itself as it would answer a client, so a deferred answer can time out here too.
        let request = world.pending.open_request(reply, PeerId::SERVER, method, method.index.get());
        let reply_to =
            ReplyTo { peer: PeerId::SERVER, request, method: method.index.get(), handle: Handle(0), lane: 0 };
        world.finish_call(&reply_to, &resolved, &mut answer);
    }
    Ok(())
}

/// Fails unless the peer is in, and sees the object.
fn find_recipient(world: &mut World<ServerSide>, id: PeerId, object: ObjectKey) -> Result<PeerKey, Reason> {
    let peer = world.side.peers.find().by_id(id).ok_or(Reason::NoRecipient)?;
    if !world.side.replicator.interest().sees(peer, object) {
        // The peer may still be loading the world, or the object may have come into view during this frame.
        world.ordered().show_now(peer, object);
    }
    if world.side.replicator.interest().sees(peer, object) { Ok(peer) } else { Err(Reason::NoRecipient) }
}

fn send_to_peer(
    world: &mut World<ServerSide>,
    call: &mut OutgoingCall,
    part: PartKey,
    id: PeerId,
) -> Result<(), Reason> {
    let peer = find_recipient(world, id, world.store.part(part).object)?;
    call.method.check_streams(world.side.peers[peer].capabilities().streams)?;
    let kind = world.pending.expect_answer(call, id, call.method.index.get())?;
    let frame =
        CallFrame { method: call.method.index.get(), handle: world.store.part(part).handle, kind, args: &call.args };
    let (replicator, context) = world.replication();
    let bytes = replicator.send_call(context, peer, call.method, frame);
    world.side.metrics.count(call.method, Direction::Out, 1, bytes);
    Ok(())
}

/// Queues another zone's call for the next `poll`, as if this server had made it. With `peer`, it reaches no other
/// client, and the target [`AnyId::THEIRS`] means that peer's oldest object of the method's type.
pub(super) fn handle_zone_call(
    world: &mut World<ServerSide>,
    call: &ZoneCall,
    peer: Option<PeerId>,
    expects_reply: bool,
) -> Result<Option<Reply<Value>>, Reason> {
    let (method, args) = call.resolve()?;
    method.check_args_size(&args, world.env.limits().message_bytes)?;
    let target = match peer.filter(|&peer| world.has_peer(peer)) {
        Some(owner) if call.target == AnyId::THEIRS => {
            world.store.owned_by_client(owner, method.type_index).next().ok_or(Reason::NoTarget)?
        }
        _ => call.target,
    };
    let cell = expects_reply.then(|| ReplyCell::new(&method.name, Some(target), world.env.finite_options()));
    let reply = cell.clone().map(|cell| ExpectedReply { cell, deadline: world.env.default_deadline(false) });
    world.side.metrics.count(method, Direction::In, 1, args.len());
    world.executor.queue_call(OutgoingCall { method, target, to: peer, zone: None, args, reply });
    Ok(cell.map(Reply::untyped))
}
