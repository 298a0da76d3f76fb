//! The ways to make a call: through a proxy, as an event, or by name.

use std::{sync::Arc, time::Duration};

use serde::de::DeserializeOwned;

use super::world::{ClientSide, ServerSide, Side, World};
use crate::{
    reflection::{
        descriptor::{MethodDescriptor, Remote},
        registry::{Method, registry},
        schema::unknown,
    },
    state::{
        events::{Event, Heard},
        jobs::{Abroad, Awaited, Outgoing},
        reply::{Answering, Reply, Slot},
    },
    vocabulary::{
        codec::{Encode, Rules, Value},
        error::{Error, ErrorKind, Result},
        id::{AnyId, Id, PeerId},
        limits::{Limit, UNRELIABLE_BYTES},
        reason::Reason,
        route::{Delivery, RunsOn},
    },
    wire::call::Call,
};

/// A remote type that has a `#[farcall::methods]` block. The macro implements it; do not write it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no remote methods",
    label = "put `#[farcall::methods]` on the `impl` block that holds its `#[rpc]` methods"
)]
pub trait Methods: Remote {
    /// What `at` gives: it has one method for each `#[rpc]`, and no other.
    type Proxy<'a, S: Side>;
    #[doc(hidden)]
    fn proxy<S: Side>(target: Aimed<'_, S>) -> Self::Proxy<'_, S>;
}

/// The event of one method, which `emit` turns into its call. The macro implements it; do not write it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be emitted",
    label = "only the `event = ..` of an `#[rpc]` method can"
)]
pub trait CallEvent: Event<Target = Id<<Self as CallEvent>::Object>> {
    /// The type whose method it is.
    type Object: Remote;
    /// What emitting it gives: `()`, or a [`Reply`].
    type Output: Output;
    #[doc(hidden)]
    type Callers;
    #[doc(hidden)]
    fn method() -> &'static MethodDescriptor;
    #[doc(hidden)]
    fn encode(&self, out: &mut Vec<u8>, rules: Rules) -> Result<(), Reason>;
    #[doc(hidden)]
    fn decode(bytes: &[u8], rules: Rules) -> Result<Self, Reason>;
}

/// The event of a method that was declared without a body. The macro implements it; do not write it.
#[diagnostic::on_unimplemented(
    message = "the method of `{Self}` already has a body",
    label = "end its declaration with `;` to supply the body here, or listen with `on_any`"
)]
pub trait Bodiless: CallEvent {
    /// What the method was declared to return.
    type Returns;
    #[doc(hidden)]
    type RunsOn;
    #[doc(hidden)]
    fn answer(answer: Answering<'_>, returned: Self::Returns);
}

/// Stands for `from = server`, or `to = server`.
pub enum OnlyServer {}
/// Stands for `to = peer`.
pub enum OnlyClients {}
/// Stands for any other `from =` or `to =`.
pub enum BothSides {}

/// A side that may call a method with these callers.
#[diagnostic::on_unimplemented(
    message = "only the server may call this method",
    label = "to let clients call a `to = server` or `to = all` method, give it `from = owner` or `from = anyone`"
)]
pub trait MayCall<Callers> {}
impl<S: Side> MayCall<BothSides> for S {}
impl MayCall<OnlyServer> for ServerSide {}
// No method has these callers. With only one impl for clients, a wrong `emit` is a bare type mismatch.
impl<S: Side> MayCall<OnlyClients> for S {}

/// A side on which a method with this `to =` runs.
#[diagnostic::on_unimplemented(
    message = "this method does not run on this side",
    label = "supply a `to = server` body on the server, and a `to = peer` body on the client"
)]
pub trait Runs<To> {}
impl<S: Side> Runs<BothSides> for S {}
impl Runs<OnlyServer> for ServerSide {}
impl Runs<OnlyClients> for ClientSide {}

/// What a call gives its maker.
pub trait Output: Sized {
    /// Makes it, and the slot that its outcome goes to if it has one.
    fn prepare(slot: impl FnOnce() -> Arc<Slot>) -> (Self, Option<Arc<Slot>>);
}

impl Output for () {
    #[inline]
    fn prepare(_: impl FnOnce() -> Arc<Slot>) -> (Self, Option<Arc<Slot>>) {
        ((), None)
    }
}

impl<T: DeserializeOwned> Output for Reply<T> {
    fn prepare(slot: impl FnOnce() -> Arc<Slot>) -> (Self, Option<Arc<Slot>>) {
        let slot = slot();
        (Self::typed(slot.clone()), Some(slot))
    }
}

/// The reply of a call by name.
struct Dynamic(Reply<Value>);

impl Output for Dynamic {
    fn prepare(slot: impl FnOnce() -> Arc<Slot>) -> (Self, Option<Arc<Slot>>) {
        let slot = slot();
        (Self(Reply::untyped(slot.clone())), Some(slot))
    }
}

/// A call in the making, with its audience or its deadline set. See `to` and `within`.
#[must_use = "it does nothing until `at`, `emit` or `send`"]
pub struct Caller<'a, S: Side> {
    world: &'a mut World<S>,
    to: Option<PeerId>,
    abroad: Option<Box<Abroad>>,
    timeout: Option<Duration>,
}

/// A call that has its target, and waits for its method.
pub struct Aimed<'a, S: Side>(Caller<'a, S>, AnyId);

impl<S: Side> Aimed<'_, S> {
    /// Makes the call.
    #[inline(always)]
    pub fn call<O: Output>(self, descriptor: &'static MethodDescriptor, encode: Encode<'_>) -> O {
        let Self(Caller { world, to, abroad, timeout }, target) = self;
        world.make_call(descriptor, target, encode, to, abroad, timeout)
    }
}

impl<S: Side> World<S> {
    /// All methods share this code, so that a game with many stays in the cache.
    #[inline(never)]
    fn make_call<O: Output>(
        &mut self,
        descriptor: &'static MethodDescriptor,
        target: AnyId,
        encode: Encode<'_>,
        to: Option<PeerId>,
        abroad: Option<Box<Abroad>>,
        timeout: Option<Duration>,
    ) -> O {
        let (method, hub) = (registry().method(descriptor), &mut self.hub);
        let args_rules = hub.rules_for(descriptor, !S::IS_SERVER);
        let reply_rules = hub.rules_for(descriptor, descriptor.to == RunsOn::Peer);
        let (output, slot) = O::prepare(|| Slot::new(&method.name, Some(target), reply_rules));
        let deadline = || hub.platform.now().saturating_add(timeout.unwrap_or(hub.limits.reply_timeout));
        let reply = slot.map(|slot| Awaited { slot, deadline: deadline() });
        let mut call = Outgoing { method, target, to, abroad, args: hub.buffer(), reply };
        match encode(&mut call.args, args_rules).and_then(|()| check_size(method, &call.args, hub.sendable_bytes)) {
            Ok(()) => S::submit(self, &mut call),
            Err(reason) => self.fail(&call, reason),
        }
        self.hub.recycle(call.args);
        output
    }
}

#[inline]
pub(crate) fn check_size(method: &Method, args: &[u8], message_bytes: usize) -> Result<(), Reason> {
    if args.len() > UNRELIABLE_BYTES && method.descriptor.delivery == Delivery::Unreliable {
        Err(Reason::OverLimit(Limit::UnreliableBytes))
    } else if args.len() > message_bytes {
        Err(Reason::OverLimit(Limit::MessageBytes))
    } else {
        Ok(())
    }
}

impl<'a, S: Side> Caller<'a, S> {
    /// Fails the reply if none has come after this long, in place of `Limits::reply_timeout`.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// As [`World::at`].
    #[inline]
    pub fn at<T: Methods>(self, id: Id<T>) -> T::Proxy<'a, S> {
        T::proxy(Aimed(self, id.any()))
    }

    /// As [`World::emit`].
    #[inline]
    pub fn emit<E: CallEvent>(self, id: Id<E::Object>, event: E) -> E::Output
    where
        S: MayCall<E::Callers>,
    {
        Aimed(self, id.any()).call(E::method(), &|out, rules| event.encode(out, rules))
    }

    /// As [`World::send`].
    pub fn send(self, call: Call) -> Result<Reply<Value>> {
        let method = self.world.find_method(call.target(), call.method())?;
        let mut args = Vec::new();
        (method.descriptor.recode)(&call.args().0, &mut args, self.world.hub.rules).map_err(|reason| {
            let (of, info) = registry().info(method);
            Error::new(ErrorKind::Invalid, format!("the arguments do not fit `{}.{info}`: {reason}", of.name))
        })?;
        let recode = |out: &mut Vec<u8>, rules| (method.descriptor.recode)(&args, out, rules);
        let Dynamic(reply) = Aimed(self, call.target()).call(method.descriptor, &recode);
        Ok(reply)
    }
}

impl<S: Side> World<S> {
    #[inline]
    fn caller(&mut self) -> Caller<'_, S> {
        Caller { world: self, to: None, abroad: None, timeout: None }
    }

    /// Calls a method of an object: `at(id).method(args)`. That gives `()`, or a [`Reply`] where the
    /// method returns a value. It leaves at the next `flush`.
    #[inline]
    pub fn at<T: Methods>(&mut self, id: Id<T>) -> T::Proxy<'_, S> {
        self.caller().at(id)
    }

    /// Calls the method whose event this is.
    #[inline]
    pub fn emit<E: CallEvent>(&mut self, id: Id<E::Object>, event: E) -> E::Output
    where
        S: MayCall<E::Callers>,
    {
        self.caller().emit(id, event)
    }

    /// Calls a method by name. An unknown name or unfit arguments fail here; all else fails the reply.
    ///
    /// For a method that returns nothing, the reply is `()`: once it has run, or, if it is `unreliable`
    /// or `latest`, once it is on its way.
    pub fn send(&mut self, call: Call) -> Result<Reply<Value>> {
        self.caller().send(call)
    }

    /// Sets the deadline of the next call: `within(timeout).at(id).method(args)`.
    pub fn within(&mut self, timeout: Duration) -> Caller<'_, S> {
        self.caller().within(timeout)
    }

    /// A bare name is looked for among the object's parts, or among all types if it is not here.
    fn find_method(&self, target: AnyId, name: &str) -> Result<&'static Method> {
        let methods = &registry().methods;
        if name.contains('.') {
            let found = methods.iter().find(|method| method.name == name);
            return found.ok_or_else(|| unknown("method", name, methods.iter().map(|method| method.name.as_str())));
        }
        let parts = self.store.slot_of(target).map(|slot| &self.store.objects[slot].parts);
        let could_have = |method: &&Method| match parts {
            Some(parts) => parts.iter().any(|part| part.of() == method.of),
            None => !target.is_singleton() || target == (method.descriptor.of)().singleton_id(),
        };
        let candidates = || methods.iter().filter(could_have);
        let mut named = candidates().filter(|method| method.descriptor.name == name);
        match (named.next(), named.next()) {
            (Some(method), None) => Ok(method),
            (Some(one), Some(other)) => {
                let message = format!("`{name}` could be `{}` or `{}`; name the type too", one.name, other.name);
                Err(Error::new(ErrorKind::UnknownName, message))
            }
            (None, _) => Err(unknown("method", name, candidates().map(|method| method.descriptor.name))),
        }
    }
}

impl World<ServerSide> {
    /// Narrows the next call to one client: `to(peer).at(id).method(args)`. It must see the object.
    pub fn to(&mut self, peer: PeerId) -> Caller<'_, ServerSide> {
        Caller { to: Some(peer), ..self.caller() }
    }

    pub(crate) fn abroad(&mut self, to: Abroad) -> Caller<'_, ServerSide> {
        Caller { abroad: Some(Box::new(to)), ..self.caller() }
    }
}

impl Call {
    /// The call that emitting `event` would make.
    pub fn from_event<E: CallEvent>(target: Id<E::Object>, event: &E) -> Result<Self> {
        let mut args = Vec::new();
        event.encode(&mut args, Rules::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))?;
        Ok(Self::from_parts(target.any(), registry().method(E::method()).name.clone(), Value(args)))
    }
}

impl<E: CallEvent> TryFrom<Heard<E>> for Call {
    type Error = Error;

    fn try_from(heard: Heard<E>) -> Result<Self> {
        Self::from_event(heard.target, &heard.event)
    }
}
