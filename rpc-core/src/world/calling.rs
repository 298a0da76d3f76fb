//! The ways to make a call: through a proxy, as an event, or by name.

use std::{sync::Arc, time::Duration};

use super::{
    World,
    call_traits::{CallEvent, MayCall, Methods, Output},
    side::{ServerSide, Side},
};
use crate::{
    codec::{CodecOptions, Encode, Value},
    events::Heard,
    invoke::ReplyCell,
    rpc::{Call, ExpectedReply, OutgoingCall, Reply, ZoneTarget},
    schema::{Method, MethodDescriptor, registry, unknown},
    store::Store,
    types::{AnyId, Error, ErrorKind, Id, PeerId, Result, RunsOn},
};

/// The reply of a call by name.
struct DynamicReply(Reply<Value>);

impl Output for DynamicReply {
    fn prepare(cell: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>) {
        let cell = cell();
        (Self(Reply::untyped(cell.clone())), Some(cell))
    }
}

/// A call that is being built, and already has its recipient or its timeout. See `to` and `within`.
#[must_use = "it does nothing until `at`, `emit` or `send`"]
pub struct Caller<'a, S: Side> {
    world: &'a mut World<S>,
    to: Option<PeerId>,
    zone: Option<Box<ZoneTarget>>,
    timeout: Option<Duration>,
}

/// A call that is being built. It has its target, but no method yet.
pub struct CallTarget<'a, S: Side>(Caller<'a, S>, AnyId);

impl<S: Side> CallTarget<'_, S> {
    /// Makes the call.
    #[inline(always)] // For the `oneway` benchmark.
    pub fn call<O: Output>(self, descriptor: &'static MethodDescriptor, encode: Encode<'_>) -> O {
        let Self(Caller { world, to, zone, timeout }, target) = self;
        world.make_call(descriptor, target, encode, to, zone, timeout)
    }
}

impl<S: Side> World<S> {
    /// All methods share this code, so that a game with many methods still fits in the instruction cache.
    #[inline(never)]
    fn make_call<O: Output>(
        &mut self,
        descriptor: &'static MethodDescriptor,
        target: AnyId,
        encode: Encode<'_>,
        to: Option<PeerId>,
        zone: Option<Box<ZoneTarget>>,
        timeout: Option<Duration>,
    ) -> O {
        let method = registry().method(descriptor);
        let args_options = self.env.options_for(descriptor, !S::IS_SERVER);
        let reply_options = self.env.options_for(descriptor, descriptor.to == RunsOn::Peer);
        let (output, cell) = O::prepare(|| ReplyCell::new(&method.name, Some(target), reply_options));
        let reply = cell.map(|cell| ExpectedReply { cell, deadline: self.env.reply_deadline(timeout) });
        let mut call = OutgoingCall { method, target, to, zone, args: self.env.buffer(), reply };
        match encode(&mut call.args, args_options)
            .and_then(|()| method.check_args_size(&call.args, self.env.max_send_bytes()))
        {
            Ok(()) => S::submit(self, &mut call),
            Err(reason) => self.pending.fail_call(&call, reason, &mut self.executor),
        }
        self.env.recycle(call.args);
        output
    }
}

impl<'a, S: Side> Caller<'a, S> {
    /// Sets the call's timeout, instead of `Limits::reply_timeout`. The reply fails if no answer arrives in that time.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Works like [`World::at`].
    #[inline]
    pub fn at<T: Methods>(self, id: Id<T>) -> T::Proxy<'a, S> {
        T::proxy(CallTarget(self, id.any()))
    }

    /// Works like [`World::emit`].
    #[inline]
    pub fn emit<E: CallEvent>(self, id: Id<E::Object>, event: E) -> E::Output
    where
        S: MayCall<E::Callers>,
    {
        CallTarget(self, id.any()).call(E::method(), &|out, options| event.encode(out, options))
    }

    /// Works like [`World::send`].
    pub fn send(self, call: Call) -> Result<Reply<Value>> {
        let method = find_method(&self.world.store, call.target(), call.method())?;
        let mut args = Vec::new();
        (method.descriptor.recode)(&call.args().0, &mut args, self.world.env.options()).map_err(|reason| {
            let (type_info, info) = registry().info(method);
            Error::new(ErrorKind::Invalid, format!("the arguments do not fit `{}.{info}`: {reason}", type_info.name))
        })?;
        let recode = |out: &mut Vec<u8>, options| (method.descriptor.recode)(&args, out, options);
        let DynamicReply(reply) = CallTarget(self, call.target()).call(method.descriptor, &recode);
        Ok(reply)
    }
}

impl<S: Side> World<S> {
    #[inline]
    fn caller(&mut self) -> Caller<'_, S> {
        Caller { world: self, to: None, zone: None, timeout: None }
    }

    /// Calls a method of an object: `at(id).method(args)`. The call returns `()`, or a [`Reply`] if the method returns
    /// a value. A call to another machine is sent at the next `flush`.
    #[inline]
    pub fn at<T: Methods>(&mut self, id: Id<T>) -> T::Proxy<'_, S> {
        self.caller().at(id)
    }

    /// Calls the method that `event` belongs to, with the event's fields as the arguments.
    #[inline]
    pub fn emit<E: CallEvent>(&mut self, id: Id<E::Object>, event: E) -> E::Output
    where
        S: MayCall<E::Callers>,
    {
        self.caller().emit(id, event)
    }

    /// Calls a method by name. Returns an error if the name is unknown, or if the arguments do not match the method.
    /// Any other failure is reported by the reply.
    ///
    /// If the method returns nothing, the reply's value is `()`, and arrives once the method has run. For an
    /// `unreliable` or `latest` method, the reply does not wait for the method: it ends once the call is on its way.
    pub fn send(&mut self, call: Call) -> Result<Reply<Value>> {
        self.caller().send(call)
    }

    /// Sets the timeout of one call: `within(timeout).at(id).method(args)`.
    pub fn within(&mut self, timeout: Duration) -> Caller<'_, S> {
        self.caller().within(timeout)
    }
}

/// Finds a method by its name. A name without a type is looked for among the parts of the target, or among all types
/// if this machine does not hold the target.
fn find_method(store: &Store, target: AnyId, name: &str) -> Result<&'static Method> {
    let methods = &registry().methods;
    if name.contains('.') {
        let found = registry().methods_named(name).find(|method| method.name == name);
        return found.ok_or_else(|| unknown("method", name, methods.iter().map(|method| method.name.as_str())));
    }
    let object = store.find_object(target);
    let could_have = |method: &&Method| match object {
        Some(_) => store.has_part(target, method.type_index),
        None => !target.is_singleton() || target == (method.descriptor.type_descriptor)().singleton_id(),
    };
    let candidates = || methods.iter().filter(could_have);
    let mut named = registry().methods_named(name).filter(could_have);
    match (named.next(), named.next()) {
        (Some(method), None) => Ok(method),
        (Some(one), Some(other)) => {
            let message = format!("`{name}` could be `{}` or `{}`; name the type too", one.name, other.name);
            Err(Error::new(ErrorKind::UnknownName, message))
        }
        (None, _) => Err(unknown("method", name, candidates().map(|method| method.descriptor.name))),
    }
}

impl World<ServerSide> {
    /// Sends one call to only one client: `to(peer).at(id).method(args)`. That client must see the object.
    pub fn to(&mut self, peer: PeerId) -> Caller<'_, ServerSide> {
        Caller { to: Some(peer), ..self.caller() }
    }
}

impl<'a> Caller<'a, ServerSide> {
    /// Calls a method that returns nothing.
    pub(crate) fn call(world: &'a mut World<ServerSide>, target: AnyId, method: &Method, encode: Encode<'_>) {
        CallTarget(world.caller(), target).call(method.descriptor, encode)
    }

    /// Starts a call that goes to other servers.
    pub(crate) fn to_zone(world: &'a mut World<ServerSide>, zone: ZoneTarget) -> Self {
        Self { zone: Some(Box::new(zone)), ..world.caller() }
    }
}

impl Call {
    /// Creates the call that emitting `event` would make.
    pub fn from_event<E: CallEvent>(target: Id<E::Object>, event: &E) -> Result<Self> {
        let mut args = Vec::new();
        event.encode(&mut args, CodecOptions::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))?;
        Ok(Self::from_parts(target.any(), registry().method(E::method()).name.clone(), Value(args)))
    }
}

impl<E: CallEvent> TryFrom<Heard<E>> for Call {
    type Error = Error;

    fn try_from(heard: Heard<E>) -> Result<Self> {
        Self::from_event(heard.target, &heard.event)
    }
}
