//! The ways to make a call: through a proxy, as an event, or by name.

use std::{sync::Arc, time::Duration};

use super::{
    World,
    call_traits::{CallEvent, MayCall, Methods, Output},
    env::Settings,
    mailbox::{Mail, Mailbox},
    side::{ServerSide, Side},
};
use crate::{
    codec::{CodecOptions, Encode, Value},
    events::Heard,
    invoke::ReplyCell,
    link::Platform,
    rpc::{Call, ExpectedReply, OutgoingCall, Reply, ZoneTarget},
    schema::{Method, MethodDescriptor, registry, unknown},
    store::Store,
    types::{AnyId, Error, ErrorKind, Id, PeerId, Reason, Result, RunsOn},
};

/// The reply of a call by name.
struct DynamicReply(Reply<Value>);

impl Output for DynamicReply {
    fn prepare(cell: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>) {
        let cell = cell();
        (Self(Reply::untyped(cell.clone())), Some(cell))
    }
}

/// Where a call goes once it is encoded.
enum Route<'a, S: Side> {
    World(&'a mut World<S>),
    /// The call is made through an `AsyncHandle`, perhaps on another thread.
    Mailbox(&'a Mailbox<S>),
}

/// What the game may say about a call besides its target and its method.
#[derive(Default)]
struct CallOptions {
    to: Option<PeerId>,
    zone: Option<Box<ZoneTarget>>,
    timeout: Option<Duration>,
}

/// A call that is being built, and already has its recipient or its timeout. See `to` and `within`.
#[must_use = "it does nothing until `at`, `emit` or `send`"]
pub struct Caller<'a, S: Side> {
    route: Route<'a, S>,
    options: CallOptions,
}

/// A call that is being built. It has its target, but no method yet.
pub struct CallTarget<'a, S: Side>(Caller<'a, S>, AnyId);

impl<S: Side> CallTarget<'_, S> {
    /// Makes the call.
    #[inline(always)] // For the `oneway` benchmark.
    pub fn call<O: Output>(self, descriptor: &'static MethodDescriptor, encode: Encode<'_>) -> O {
        let Self(Caller { route, options }, target) = self;
        match route {
            Route::World(world) if options.are_default() => call_plainly(world, descriptor, target, encode),
            Route::World(world) => call_in_world(world, descriptor, target, encode, options),
            Route::Mailbox(mailbox) => call_by_mail(mailbox, descriptor, target, encode, options),
        }
    }
}

/// All methods share this code, so that a game with many methods still fits in the instruction cache.
#[inline(never)]
fn call_plainly<S: Side, O: Output>(
    world: &mut World<S>,
    descriptor: &'static MethodDescriptor,
    target: AnyId,
    encode: Encode<'_>,
) -> O {
    S::try_send(world, descriptor, target, encode)
        .unwrap_or_else(|| call_in_world(world, descriptor, target, encode, CallOptions::default()))
}

#[inline(never)]
fn call_in_world<S: Side, O: Output>(
    world: &mut World<S>,
    descriptor: &'static MethodDescriptor,
    target: AnyId,
    encode: Encode<'_>,
    options: CallOptions,
) -> O {
    let args = world.env.buffer();
    let (output, mut call) = options.prepare::<O>(descriptor, target, args, &world.env.settings, world.env.platform());
    let encoded = encode(&mut call.args, world.env.options_for(descriptor, !S::IS_SERVER));
    world.submit(&mut call, encoded);
    world.env.recycle(call.args);
    output
}

#[inline(never)]
fn call_by_mail<S: Side, O: Output>(
    mailbox: &Mailbox<S>,
    descriptor: &'static MethodDescriptor,
    target: AnyId,
    encode: Encode<'_>,
    options: CallOptions,
) -> O {
    /// Most arguments fit this, so that their buffer is allocated once.
    const TYPICAL_BYTES: usize = 56;
    let Mailbox { settings, context, .. } = mailbox;
    let args = Vec::with_capacity(TYPICAL_BYTES);
    let (output, mut call) = options.prepare::<O>(descriptor, target, args, settings, &*context.platform);
    let encoded = encode(&mut call.args, settings.options_for(descriptor, !S::IS_SERVER));
    mailbox.push(Mail::Call(call, encoded));
    output
}

impl CallOptions {
    #[inline]
    fn are_default(&self) -> bool {
        self.to.is_none() && self.zone.is_none() && self.timeout.is_none()
    }

    /// Returns what the game gets for a call, and the call itself. Its arguments must still be encoded into `args`.
    #[inline(always)] // For the `oneway` benchmark.
    fn prepare<O: Output>(
        self,
        descriptor: &'static MethodDescriptor,
        target: AnyId,
        args: Vec<u8>,
        settings: &Settings,
        clock: &dyn Platform,
    ) -> (O, OutgoingCall) {
        let Self { to, zone, timeout } = self;
        let method = registry().method(descriptor);
        let reply_options = settings.options_for(descriptor, descriptor.to == RunsOn::Peer);
        let (output, cell) = O::prepare(|| ReplyCell::new(&method.name, Some(target), reply_options));
        let reply =
            cell.map(|cell| ExpectedReply { cell, deadline: settings.deadline(timeout, descriptor.streams, clock) });
        (output, OutgoingCall { method, target, to, zone, args, reply })
    }
}

impl<S: Side> World<S> {
    /// Hands a call to this side, or fails it if its arguments could not be `encoded` or are too large.
    #[inline(always)] // For the `oneway` benchmark.
    pub(super) fn submit(&mut self, call: &mut OutgoingCall, encoded: Result<(), Reason>) {
        match encoded.and_then(|()| call.method.check_args_size(&call.args, self.env.max_send_bytes())) {
            Ok(()) => S::submit(self, call),
            Err(reason) => self.pending.fail_call(call, reason, &mut self.executor),
        }
    }
}

impl<'a, S: Side> Caller<'a, S> {
    pub(super) fn through(mailbox: &'a Mailbox<S>) -> Self {
        Self { route: Route::Mailbox(mailbox), options: CallOptions::default() }
    }

    /// Sets the call's timeout, instead of `Limits::reply_timeout`. If no answer arrives in that time, the reply fails
    /// and the call is cancelled. A stream must have ended by then.
    pub fn within(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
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
        let (store, settings) = match &self.route {
            Route::World(world) => (Some(&world.store), &world.env.settings),
            Route::Mailbox(mailbox) => (None, &mailbox.settings),
        };
        let method = find_method(store, call.target(), call.method())?;
        if method.descriptor.streams {
            let message = format!("`{}` returns a stream, which a call by name cannot; use `at`", method.name);
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let mut args = Vec::new();
        (method.descriptor.recode)(&call.args().0, &mut args, settings.options_for(method.descriptor, false)).map_err(
            |reason| {
                let (type_info, info) = registry().info(method);
                Error::new(
                    ErrorKind::Invalid,
                    format!("the arguments do not fit `{}.{info}`: {reason}", type_info.name),
                )
            },
        )?;
        let recode = |out: &mut Vec<u8>, options| (method.descriptor.recode)(&args, out, options);
        let DynamicReply(reply) = CallTarget(self, call.target()).call(method.descriptor, &recode);
        Ok(reply)
    }
}

impl<S: Side> World<S> {
    #[inline]
    fn caller(&mut self) -> Caller<'_, S> {
        Caller { route: Route::World(self), options: CallOptions::default() }
    }

    /// Calls a method of an object: `at(id).method(args)`. The call returns `()`, a [`Reply`] if the method returns a
    /// value, or a [`ReplyStream`](crate::ReplyStream). A call to another machine is sent at the next `flush`.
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
fn find_method(store: Option<&Store>, target: AnyId, name: &str) -> Result<&'static Method> {
    let methods = &registry().methods;
    if name.contains('.') {
        let found = registry().methods_named(name).find(|method| method.name == name);
        return found.ok_or_else(|| unknown("method", name, methods.iter().map(|method| method.name.as_str())));
    }
    let holder = store.filter(|store| store.find_object(target).is_some());
    let could_have = |method: &&Method| match holder {
        Some(store) => store.has_part(target, method.type_index),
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
        self.caller().for_peer(peer)
    }
}

impl<'a> Caller<'a, ServerSide> {
    pub(super) fn for_peer(mut self, peer: PeerId) -> Self {
        self.options.to = Some(peer);
        self
    }

    /// Calls a method that returns nothing.
    pub(crate) fn call(world: &'a mut World<ServerSide>, target: AnyId, method: &Method, encode: Encode<'_>) {
        CallTarget(world.caller(), target).call(method.descriptor, encode)
    }

    /// Starts a call that goes to other servers.
    pub(crate) fn to_zone(world: &'a mut World<ServerSide>, zone: ZoneTarget) -> Self {
        Self {
            route: Route::World(world),
            options: CallOptions { zone: Some(Box::new(zone)), ..CallOptions::default() },
        }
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
