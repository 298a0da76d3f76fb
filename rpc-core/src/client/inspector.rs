//! What a tool can do with a client that observes.

use std::{collections::BTreeMap, sync::Arc};

use super::replica::{DynamicReplica, ObservedEvent, ObservedObject};
use crate::{
    codec::Value,
    invoke::ReplyCell,
    rpc::{ExpectedReply, Reply, ReplyStream},
    schema::Schema,
    types::{AnyId, Limit, PeerId, Reason},
    wire::{CallFrame, CallKind},
    world::{ClientSide, World},
};

/// The world of a client that was made to observe, as the server's schema describes it.
pub struct Inspector<'a>(&'a mut World<ClientSide>);

impl<'a> Inspector<'a> {
    /// Returns `None` until the client has been let in.
    pub fn of(client: &'a mut World<ClientSide>) -> Option<Self> {
        client.side.replica.dynamic().is_some().then_some(Self(client))
    }

    fn replica(&self) -> &DynamicReplica {
        self.0.side.replica.dynamic().expect("`of` found it")
    }

    /// The server's schema. Its texts come from the server, so print them through `Escaped`.
    pub fn schema(&self) -> &Schema {
        self.replica().schema()
    }

    /// The objects in sight.
    pub fn objects(&self) -> &BTreeMap<AnyId, ObservedObject> {
        self.replica().objects()
    }

    /// What the last `poll` saw, in order. The next `poll` discards whatever has not been taken.
    pub fn take_events(&mut self) -> Vec<ObservedEvent> {
        self.0.side.replica.take_observed_events()
    }

    /// Calls a method. `type_number` and `method` are positions in the schema, and `args` is an array. The call is
    /// reliable whatever the method's delivery class, and its reply tells how it ended. Only the server checks the
    /// rights and the arguments.
    pub fn call(&mut self, target: AnyId, type_number: usize, method: usize, args: &Value) -> Reply<Value> {
        Reply::untyped(self.ask(target, type_number, method, args, false))
    }

    /// Works like [`call`](Self::call), for a method that returns a stream.
    pub fn stream(&mut self, target: AnyId, type_number: usize, method: usize, args: &Value) -> ReplyStream<Value> {
        ReplyStream::untyped(self.ask(target, type_number, method, args, true))
    }

    fn ask(
        &mut self,
        target: AnyId,
        type_number: usize,
        method: usize,
        args: &Value,
        is_stream: bool,
    ) -> Arc<ReplyCell> {
        let found = self.replica().find_method(target, type_number, method);
        let World { env, pending, side, .. } = &mut *self.0;
        let cell = ReplyCell::new("the call", Some(target), env.options());
        match (found, side.connection.close_reason()) {
            (_, Some(reason)) => cell.end(Err(Reason::NotConnected(reason.clone()))),
            (None, _) => cell.end(Err(Reason::NoTarget)),
            _ if args.0.len() > env.max_send_bytes() => cell.end(Err(Reason::OverLimit(Limit::MessageBytes))),
            (Some((handle, method)), None) => {
                let reply = ExpectedReply { cell: cell.clone(), deadline: env.default_deadline(is_stream) };
                let kind =
                    CallKind::Ask { request: pending.open_request_on(reply, PeerId::SERVER, method, 0, is_stream) };
                let args = side.replica.forms().args(method).compact(&args.0, &mut side.compact_args);
                side.connection.session_mut().outbound.write_call(0, CallFrame { method, handle, kind, args });
            }
        }
        cell
    }
}
