//! A call's path on a client: the calls that the game makes, and the calls that the server sends.

use std::mem;

use super::{
    call_queue::ReceivedCall, connection::Connection, direct_calls, predicted_calls::PredictedCalls,
    prediction::NewCall, state::ClientState,
};
use crate::{
    codec::{self, Encode, Encoded},
    invoke::{Answer, CallInfo, UserState},
    rpc::{OutgoingCall, ReplyTo, ResolvedCall},
    schema::{Incompatibility, Method, MethodDescriptor, SchemaMap, registry},
    session::LinkLoad,
    store::{PartKey, Store},
    types::{AnyId, CallError, Callers, Delivery, Lane, Limit, PeerId, Reason, Result, RunsOn},
    wire::{CallFrame, CallKind, RequestFrame},
    world::{ClientSide, Output, SideImpl, World, send_request_frames},
};

impl SideImpl for ClientSide {
    type State = ClientState;
    const IS_SERVER: bool = false;

    #[inline(always)] // For the `oneway` benchmark.
    fn try_send<O: Output>(
        world: &mut World<Self>,
        method: &'static MethodDescriptor,
        target: AnyId,
        encode: Encode<'_>,
    ) -> Option<O> {
        direct_calls::try_send(world, method, target, encode)
    }

    #[inline]
    fn submit(world: &mut World<Self>, call: &mut OutgoingCall) {
        let ClientState { connection, calls, prediction, .. } = &world.side;
        let waiting_bytes = connection.backlog_bytes().max(prediction.bytes()) + calls.outgoing_bytes();
        if waiting_bytes + call.args.len() > world.env.limits().backlog_bytes {
            world.pending.fail_call(call, Reason::OverLimit(Limit::BacklogBytes), &mut world.executor);
        } else if calls.is_empty() && is_ready(call, connection, &world.store) {
            Self::execute(world, call, None);
        } else {
            world.side.calls.push(call.take());
        }
    }

    #[inline]
    fn execute(world: &mut World<Self>, call: &mut OutgoingCall, _: UserState<'_>) {
        if let Err(reason) = world.send_call(call) {
            world.pending.fail_call(call, reason, &mut world.executor);
        }
    }

    fn answer(world: &mut World<Self>, to: ReplyTo, outcome: Result<&[u8], Reason>) {
        if world.side.connection.close_reason().is_none() {
            to.write(&mut world.side.connection.session_mut().outbound, outcome, world.side.replica.forms());
        }
    }

    fn send_item(world: &mut World<Self>, to: ReplyTo, item: &[u8]) -> usize {
        to.write_item(&mut world.side.connection.session_mut().outbound, item, world.side.replica.forms())
    }

    fn send_request_frame(world: &mut World<Self>, _: PeerId, lane: Lane, frame: RequestFrame<'_>) {
        if world.side.has_streams && world.side.connection.close_reason().is_none() {
            world.side.connection.session_mut().write_request_frame(lane, frame);
        }
    }

    fn link_load(world: &World<Self>, _: PeerId) -> LinkLoad {
        world.side.connection.session().link_load(world.side.connection.link())
    }
}

/// Whether a call can be sent, or failed, now. While the world is loading, a target that is missing may still arrive.
#[inline]
fn is_ready(call: &OutgoingCall, connection: &Connection, store: &Store) -> bool {
    !connection.is_loading() || store.find_part(call.target, call.method.type_index).is_some()
}

// The calls that the game makes.
impl World<ClientSide> {
    /// Sends the queued calls that are ready, in the order in which they were made.
    #[inline]
    pub(super) fn send_queued_calls(&mut self) {
        while let Some(mut call) =
            self.side.calls.pop_if(|call| is_ready(call, &self.side.connection, &self.objects.store))
        {
            ClientSide::execute(self, &mut call, None);
        }
    }

    fn send_call(&mut self, call: &mut OutgoingCall) -> Result<(), Reason> {
        let method = call.method;
        if let Some(reason) = self.side.connection.close_reason() {
            return Err(Reason::NotConnected(reason.clone()));
        }
        if self.side.is_replay {
            return Err(Reason::NoServer("a recording takes no calls".into()));
        }
        if method.descriptor.from == Callers::Server {
            return Err(Reason::WrongDirection);
        }
        let remote =
            self.side.replica.schema_map().remote_method(method).map_err(|why| Reason::Mismatch(why.into()))?;
        method.check_streams(self.side.has_streams)?;
        let mut own_args = None;
        if let Some(count) = remote.other_arity {
            codec::fit_arguments(own_args.insert(mem::take(&mut call.args)), count.into(), &mut call.args);
        }
        // A stand-in means nothing to the server.
        let handle = self.store.handle_of(call.target, method.type_index).filter(|_| !call.target.is_stand_in());
        let Some(handle) = handle else { return Err(Reason::NoTarget) };
        // A queued call was measured before the server's limit was known.
        method.check_args_size(&call.args, self.env.max_send_bytes())?;
        if call.reply.is_some() {
            send_request_frames(self);
        }
        let kind = self.pending.expect_answer(call, PeerId::SERVER, remote.number)?;
        let ClientState { connection, replica, prediction, compact_args, .. } = &mut self.side;
        let args = replica.forms().args(remote.number).compact(&call.args, compact_args);
        let frame = CallFrame { method: remote.number, handle, kind, args };
        let session = connection.session_mut();
        if registry().predicts && method.descriptor.delivery == Delivery::Reliable && method.lane == 0 {
            let pace = replica.schema_map().pace(method);
            if let Some(remote) = replica.schema_map().remote_prediction(method).filter(|_| prediction.is_on()) {
                let args = Encoded::from_slice(own_args.as_ref().unwrap_or(&call.args));
                let (sent, render_time) = (self.objects.server_time, replica.interpolation().render_time());
                let call = NewCall { method, is_agreed: remote.is_agreed, pace, args, frame, sent, render_time };
                prediction.add_call(call, &mut session.outbound);
                session.queue_call(method, frame);
                self.edit(|world| PredictedCalls(world).run_new());
                return Ok(());
            }
            prediction.note_ordinary_call(frame, pace);
        }
        session.queue_call(method, frame);
        Ok(())
    }
}

// The calls that the server sends.
impl World<ClientSide> {
    pub(super) fn run_call(&mut self, received: ReceivedCall<'_>, state: UserState<'_>) {
        let ReceivedCall { frame, sent, wire_bytes } = received;
        let reply_to = ReplyTo::new(PeerId::SERVER, &frame, 0);
        let mut expanded = Vec::new();
        let limit = (Limit::MessageBytes, self.env.limits().message_bytes);
        let args = self.side.replica.forms().args(frame.method).expand(frame.args, &mut expanded, limit);
        if self.side.replica.dynamic().is_some() {
            if let Ok(args) = args
                && self.side.is_newest(&self.objects.store, &frame)
            {
                self.side.replica.observe_call(&CallFrame { args, ..frame }, sent, wire_bytes);
            }
            // A tool has no method to answer with.
            if let CallKind::Ask { .. } = frame.kind {
                ClientSide::answer(self, reply_to, Err(Reason::NoHandler));
            }
            return;
        }
        if self.side.is_dropping || self.side.connection.is_seeking() {
            return;
        }
        let method = match find_method(self.side.replica.schema_map(), frame.method) {
            Ok(method) => method,
            Err(error) => return self.refuse(reply_to, error),
        };
        let reply_to = ReplyTo { lane: method.lane, ..reply_to };
        let checked = args.and_then(|args| Ok((self.check_call(method, &CallFrame { args, ..frame })?, args)));
        let (part, args) = match checked {
            Ok(checked) if self.side.is_newest(&self.objects.store, &frame) => checked,
            Ok(_) => return,
            // A datagram may cross its target's despawn on the way, which is nobody's fault.
            Err(Reason::NoTarget) if method.descriptor.delivery != Delivery::Reliable => return,
            Err(reason) => return self.refuse(reply_to, CallError::new(method.name.as_str(), None, reason)),
        };
        let mut fitted = Vec::new();
        if self.side.replica.schema_map().remote_method(method).is_ok_and(|remote| remote.other_arity.is_some()) {
            codec::fit_arguments(args, method.descriptor.args.len(), &mut fitted);
        }
        let info = CallInfo { target: self.store.part(part).id, caller: self.side.replica.caller_of(&frame), sent };
        let call = ResolvedCall { part, method, info, args: if fitted.is_empty() { args } else { &fitted } };
        let mut answer = Answer::default();
        let result = self.run_in_turn(state, |world, state| world.invoke(&call, state, &mut answer));
        self.side.replica.revert_local_writes(&mut self.objects.store);
        match result {
            Ok(()) => {
                // The event stays in the queue until the call's effects, which follow it, have been applied.
                self.executor.emit_call(&call, &self.env);
                self.finish_call(&reply_to, &call, &mut answer);
            }
            Err(reason) => self.refuse(reply_to, CallError::new(method.name.as_str(), Some(info.target), *reason)),
        }
    }

    /// Returns the target of a call from the server, if the call may run.
    fn check_call(&self, method: &Method, call: &CallFrame<'_>) -> Result<PartKey, Reason> {
        if method.descriptor.to == RunsOn::Server {
            return Err(Reason::WrongDirection);
        }
        let part = self
            .store
            .resolve(call.handle)
            .filter(|part| part.type_index() == method.type_index)
            .ok_or(Reason::NoTarget)?;
        method.check_args_size(call.args, self.env.limits().message_bytes)?;
        if method.descriptor.returns.is_some() {
            self.pending.check_can_defer(PeerId::SERVER, method)?;
        }
        Ok(part)
    }
}

fn find_method(schema_map: &SchemaMap, number: usize) -> Result<&'static Method, CallError> {
    let (name, why) = match schema_map.local_method(number) {
        Some(Ok(method)) => return Ok(method),
        Some(Err(Incompatibility { name, why })) => (name.clone(), why.clone()),
        None => (format!("method {number}"), "the server's table has no method of that number".into()),
    };
    Err(CallError::new(name, None, Reason::Mismatch(why)))
}
