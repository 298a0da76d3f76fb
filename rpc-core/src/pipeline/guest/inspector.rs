//! What a tool can do with a client that observes.

use std::{collections::BTreeMap, mem};

use super::observer::{SeenObject, Sighting};
use crate::{
    reflection::schema::Schema,
    state::{
        pending::Asked,
        reply::{Reply, Slot},
    },
    surface::world::{ClientSide, World},
    vocabulary::{
        codec::Value,
        id::{AnyId, PeerId},
        limits::Limit,
        reason::Reason,
    },
    wire::frame::{CallFrame, CallKind},
};

/// The world of a client that was made to observe, by the server's table.
pub struct Inspector<'a>(&'a mut World<ClientSide>);

impl<'a> Inspector<'a> {
    /// `None` until it has been let in.
    pub fn of(client: &'a mut World<ClientSide>) -> Option<Self> {
        client.side.observer.is_some().then_some(Self(client))
    }

    fn observer(&self) -> &super::observer::Observer {
        self.0.side.observer.as_ref().expect("`of` found it")
    }

    /// The server's table. Its texts are the server's own words.
    pub fn schema(&self) -> &Schema {
        &self.observer().schema
    }

    /// The objects in sight.
    pub fn objects(&self) -> &BTreeMap<AnyId, SeenObject> {
        &self.observer().objects
    }

    /// What the last `poll` saw, in order. The next `poll` discards what has not been taken.
    pub fn take_sightings(&mut self) -> Vec<Sighting> {
        self.0.side.observer.as_mut().map(|observer| mem::take(&mut observer.sightings)).unwrap_or_default()
    }

    /// Calls a type's method, both by index. `args` is an array. Whatever the method's delivery, the call is
    /// reliable and its reply tells how it ended. The server alone judges the rights and the arguments.
    pub fn call(&mut self, target: AnyId, of: usize, method: usize, args: &Value) -> Reply<Value> {
        let slot = Slot::new("the call", Some(target), self.0.hub.rules);
        let observer = self.observer();
        let part = observer.objects.get(&target).and_then(|object| object.parts.iter().find(|part| part.of == of));
        let found = part.map(|part| part.handle).zip(observer.methods.binary_search(&(of, method)).ok());
        let World { hub, side, .. } = &mut *self.0;
        match (found, &side.connection.ended) {
            (_, Some(reason)) => slot.end(Err(Reason::NotConnected(reason.clone()))),
            (None, _) => slot.end(Err(Reason::NoTarget)),
            _ if args.0.len() > hub.sendable_bytes => slot.end(Err(Reason::OverLimit(Limit::MessageBytes))),
            (Some((handle, method)), None) => {
                let deadline = hub.platform.now().saturating_add(hub.limits.reply_timeout);
                let request = hub.requests.open(Asked { slot: slot.clone(), peer: PeerId::SERVER, deadline });
                let call = CallFrame { method, handle, kind: CallKind::Ask { request }, args: &args.0 };
                side.session.outbound.write_call(0, call);
            }
        }
        Reply::untyped(slot)
    }
}
