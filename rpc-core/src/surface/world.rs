//! One machine's view of the game, and its listeners.

use std::{
    any::Any,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex},
};

use super::{
    calling::{Bodiless, Runs},
    context::{Context, Scope},
    glue,
    hub::{Asker, Hub},
    objects::Objects,
};
use crate::{
    reflection::descriptor::{Invocation, Lent},
    state::{
        events::{Event, Fault, Heard, News, Subject},
        jobs::Outgoing,
        listeners::{Inbox, Listener, Sink},
        reply::Reply,
        store::PartRef,
    },
    vocabulary::{
        id::{AnyId, PeerId},
        reason::{CallError, Reason},
    },
};

/// Marks the server's [`World`].
#[derive(Debug)]
pub enum ServerSide {}

/// Marks a client's [`World`].
#[derive(Debug)]
pub enum ClientSide {}

/// [`ServerSide`] or [`ClientSide`], for code that works on both. It is sealed.
pub trait Side: Plumbing {}

impl<S: Plumbing> Side for S {}

/// What the two sides do differently. The pipeline implements it.
pub trait Plumbing: Sized + 'static {
    /// All that only this side holds.
    type State: Send + Sync;
    /// Whether this is the server.
    const IS_SERVER: bool;
    /// Carries out a call of this machine's, when its turn has come.
    fn perform(world: &mut World<Self>, call: &mut Outgoing, lent: Lent<'_>);
    /// Takes a call from game code. It is only lent, since moving it costs as much as sending it.
    fn submit(world: &mut World<Self>, call: &mut Outgoing);
    /// Runs before a part is taken out of the store for game code.
    fn before_lending(_: &mut World<Self>, _: PartRef) {}
    /// Sends the outcome of another machine's call.
    fn answer(world: &mut World<Self>, to: Asker, outcome: Result<&[u8], Reason>);
}

/// The objects, calls and events of one machine. `Server`, `Client` and the contexts deref to it,
/// and it derefs to [`Objects`].
///
/// ```
/// use farcall::{ServerSide, World, prelude::*};
///
/// #[derive(Remote, Default)]
/// struct Tree {
///     height: u32,
/// }
///
/// // The frame loop, a handler and a listener can all call it.
/// fn grow(world: &mut World<ServerSide>) {
///     world.iter_mut::<Tree>().for_each(|(_, tree)| tree.height += 1);
/// }
///
/// let mut server = farcall::ServerOptions::new().offline()?;
/// let tree = server.spawn(Tree::default());
/// grow(&mut server);
/// assert_eq!(server.get(tree).unwrap().height, 1);
/// # Ok::<(), farcall::Error>(())
/// ```
pub struct World<S: Side> {
    pub(crate) objects: Objects,
    pub(crate) hub: Hub,
    pub(crate) side: S::State,
}

impl<S: Side> Deref for World<S> {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        &self.objects
    }
}

impl<S: Side> DerefMut for World<S> {
    fn deref_mut(&mut self) -> &mut Objects {
        &mut self.objects
    }
}

impl<S: Side> World<S> {
    /// This machine's own steady clock, as of the last `poll`; under `sim`, the virtual one. Only differences mean
    /// anything. Unlike `server_time`, it runs on a client that was never let in or has closed.
    pub fn local_time(&self) -> std::time::Duration {
        self.hub.now
    }

    /// Runs `listener` whenever `E` happens to `target`, until it is cancelled or the target has gone
    /// from this machine. A singleton's listeners stay, since its id does.
    pub fn on<E: Event>(
        &mut self,
        target: E::Target,
        listener: impl FnMut(&mut Scope<'_, S>, Heard<E>) + Send + 'static,
    ) -> Listener {
        let listener = self.listen(Some(target.key()), listener);
        let id = AnyId(target.key());
        // On a client the object may be on its way; on the server it will never be back.
        if S::IS_SERVER && E::topic().is_about_objects() && !id.is_singleton() && self.owner(id).is_none() {
            self.cancel(listener);
        }
        listener
    }

    /// Runs `listener` whenever `E` happens, until it is cancelled.
    pub fn on_any<E: Event>(&mut self, listener: impl FnMut(&mut Scope<'_, S>, Heard<E>) + Send + 'static) -> Listener {
        self.listen(None, listener)
    }

    fn listen<E: Event>(
        &mut self,
        subject: Option<u64>,
        mut listener: impl FnMut(&mut Scope<'_, S>, Heard<E>) + Send + 'static,
    ) -> Listener {
        let erased = move |world: &mut dyn Any, lent: Lent<'_>, news: &News| {
            if let Some(heard) = Heard::from_news(news) {
                listener(&mut Scope::recover(world, lent), heard);
            }
        };
        self.hub.listeners.add::<E>(subject, Sink::Closure(Box::new(erased)))
    }

    /// Removes a listener, and says whether it was still there.
    pub fn cancel(&mut self, listener: Listener) -> bool {
        self.hub.listeners.cancel(listener)
    }

    /// Collects every `E` from now on, for the frame loop to drain.
    #[must_use = "an inbox stops collecting when it is dropped"]
    pub fn inbox<E: Event>(&mut self) -> Inbox<E> {
        let (inbox, collector) = Inbox::new(&self.hub.limits);
        self.hub.listeners.add::<E>(None, Sink::Inbox(collector));
        inbox
    }

    /// Runs `then` inside the `poll` in which the reply ends.
    pub fn on_reply<T: 'static>(
        &mut self,
        reply: Reply<T>,
        then: impl FnOnce(&mut Scope<'_, S>, Result<T, CallError>) + Send + 'static,
    ) {
        let slot = reply.slot.clone();
        let erased =
            move |world: &mut dyn Any, lent: Lent<'_>| then(&mut Scope::recover(world, lent), reply.take_ended());
        self.hub.continuations.watch(&slot, (slot.method, Box::new(erased)));
    }

    /// Supplies the body of a method that was declared without one, in place of any before.
    ///
    /// The closure gets the object, the context, and the arguments as the method's event.
    pub fn handle<E: Bodiless>(
        &mut self,
        mut body: impl FnMut(&mut E::Object, &mut Context<'_, S, E::Object>, E) -> E::Returns + Send + 'static,
    ) where
        S: Runs<E::RunsOn>,
    {
        let erased = move |call: Invocation<'_>| {
            let decode = |bytes: &[u8], rules| E::decode(bytes, rules).map_err(Box::new);
            glue::run_with(call, decode, |object, cx, event, answer| E::answer(answer, body(object, cx, event)))
        };
        self.hub.supplied.insert(E::method().index.get(), Arc::new(Mutex::new(erased)));
    }

    pub(crate) fn fault(&mut self, peer: PeerId, fault: Fault) {
        self.hub.fault(peer, self.objects.server_time, fault);
    }

    pub(crate) fn fail(&mut self, call: &Outgoing, reason: Reason) {
        self.hub.fail(call, self.objects.server_time, reason);
    }
}
