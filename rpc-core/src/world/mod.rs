//! `World`, which is what game code holds, and the machinery that runs game code on both sides.

mod async_handle;
mod blend;
mod call_traits;
mod calling;
mod context;
mod dispatch;
mod env;
mod executor;
mod glue;
mod ids;
mod interpolate;
mod jobs;
mod mailbox;
mod objects;
mod predict_cx;
mod results;
mod root_jobs;
mod shorthand;
mod side;
mod spawn;
mod states;
mod streaming;
mod tasks;

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex},
    task::Waker,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    async_handle::AsyncHandle,
    call_traits::{
        Bodiless, BothSides, Broadcast, CallEvent, EachFurtherMethodsBlockNeedsTheKeyExtends, MayCall, Methods,
        OnlyClients, OnlyServer,
    },
    calling::{CallTarget, Caller},
    context::{ClientCx, Context, Cx, Scope, ServerCx},
    glue::{run_dynamic_handler, run_guard, run_on, run_on_either, run_predicted},
    ids::Ids,
    interpolate::{Angle, Interpolate},
    objects::Objects,
    predict_cx::PredictCx,
    side::{ClientSide, ServerSide, Side},
    spawn::Spawn,
};
pub(crate) use self::{
    async_handle::Polled,
    blend::{Blend, Gaps, MAX_INTERVAL, MAX_SAMPLE_BYTES, Rewound, Sample},
    call_traits::Output,
    env::Env,
    mailbox::deliver_mail,
    predict_cx::{EffectName, PredictingSide},
    shorthand::forward,
    side::SideImpl,
    spawn::SpawnData,
    streaming::{flush_calls_under_way, send_request_frames},
};
use self::{call_traits::Runs, executor::Executor, mailbox::MailReceiver, tasks::Task};
use crate::{
    events::{Event, EventRecord, Heard, Inbox, Listener, Sink, Subject},
    invoke::{Invocation, UserState},
    rpc::{PendingCalls, Reply},
    session::NEXT_FLUSH,
    types::{AnyId, CallError, Result},
};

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
    pub(crate) env: Env,
    pub(crate) executor: Executor<S>,
    pub(crate) pending: PendingCalls,
    pub(crate) side: S::State,
    /// It is made for the first `AsyncHandle`.
    mail: Option<MailReceiver<S>>,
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
    pub(crate) fn new(env: Env, side: S::State) -> Self {
        let poller = Waker::from(env.wake().clone());
        let (executor, pending) = (Executor::new(&poller), PendingCalls::new(env.limits(), &poller));
        Self { objects: Objects::new(), env, executor, pending, side, mail: None }
    }

    pub(crate) fn set_server_time(&mut self, time: Duration) {
        self.objects.server_time = time;
        self.executor.set_server_time(time);
    }

    /// Returns the next time at which there is work to do even if nothing arrives. It includes the side's own deadline.
    pub(crate) fn next_deadline(&self, side_deadline: Option<Duration>) -> Option<Duration> {
        if self.executor.has_queued() {
            return Some(Duration::ZERO);
        }
        let next_flush = self.pending.has_unsent().then(|| self.env.now() + NEXT_FLUSH);
        [side_deadline, self.pending.next_deadline(), next_flush].into_iter().flatten().min()
    }

    /// This machine's own monotonic clock, as of the last `poll`. Under `sim` it is the virtual clock. Use it only to
    /// measure differences. Unlike `server_time`, it also runs on a client that has not joined yet, or has closed.
    pub fn local_time(&self) -> Duration {
        self.env.now()
    }

    /// Runs `listener` whenever `E` happens to `target`. The listener is removed when you cancel it, or when the target
    /// is removed from this machine. A singleton's listeners stay, because its id never changes.
    pub fn on<E: Event>(
        &mut self,
        target: E::Target,
        listener: impl FnMut(&mut Scope<'_, S>, Heard<E>) + Send + 'static,
    ) -> Listener {
        let listener = self.listen(Some(target.key()), listener);
        let id = AnyId(target.key());
        // An object that the server does not have will never appear. A client may still receive the object later.
        if S::IS_SERVER && E::topic().is_about_objects() && !id.is_singleton() && self.owner(id).is_none() {
            self.cancel(listener);
        }
        // If the running handler has replaced the target, the listener is not meant for the old one.
        let replacements = &self.objects.store.replacements;
        if let Some(type_index) = E::topic().type_index() {
            let of_part = replacements.find_part(id, type_index).map(|(key, _)| key);
            if let Some(replacement) = of_part.or(replacements.find_object(id)) {
                self.executor.listeners().mute(listener, replacement);
            }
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
        let closure = move |world: &mut Self, state: UserState<'_>, record: &EventRecord| {
            if let Some(heard) = Heard::from_record(record) {
                listener(&mut Scope::new(world, state), heard);
            }
        };
        self.executor.listeners().add::<E>(subject, Sink::Closure(Box::new(closure)))
    }

    /// Removes a listener, and returns whether it was still registered.
    pub fn cancel(&mut self, listener: Listener) -> bool {
        self.executor.listeners().cancel(listener)
    }

    /// Returns an inbox that collects every `E` from now on. Drain the inbox in the frame loop.
    #[must_use = "an inbox stops collecting when it is dropped"]
    pub fn inbox<E: Event>(&mut self) -> Inbox<E> {
        let (inbox, collector) = Inbox::new(self.env.limits());
        self.executor.listeners().add::<E>(None, Sink::Inbox(collector));
        inbox
    }

    /// Runs `then` with the reply's result, inside the `poll` in which the reply ends.
    pub fn on_reply<T: 'static>(
        &mut self,
        reply: Reply<T>,
        then: impl FnOnce(&mut Scope<'_, S>, Result<T, CallError>) + Send + 'static,
    ) {
        let cell = reply.cell.clone();
        let callback =
            move |world: &mut Self, state: UserState<'_>| then(&mut Scope::new(world, state), reply.take_ended());
        self.executor.add_reply_callback(&cell, Box::new(callback));
    }

    /// Awaits `future`, and then runs `then` with the world and the future's output. The reply gets what `then` returns,
    /// so a handler can return it.
    ///
    /// The future is polled inside `poll`, so it must not block. If the reply is cancelled, the future is dropped and
    /// `then` does not run. If the reply is only dropped, both run to their end.
    pub fn run_when<F, T>(
        &mut self,
        future: F,
        then: impl FnOnce(&mut Scope<'_, S>, F::Output) -> T + Send + 'static,
    ) -> Reply<T>
    where
        F: Future<Output: Send> + Send + 'static,
        T: Serialize + DeserializeOwned,
    {
        let (task, reply) = Task::new("run_when", future, then);
        self.executor.tasks().add(task);
        reply
    }

    /// Returns a handle through which other tasks and threads can reach this world. What they ask for runs inside
    /// `poll`, and ends `wait` and `ready`. This handle does not keep the server or the client alive.
    pub fn new_handle(&mut self) -> AsyncHandle<S> {
        let new = || MailReceiver::new(self.env.settings, self.env.context.clone());
        AsyncHandle::new(self.mail.get_or_insert_with(new).mailbox())
    }

    /// Supplies the body of a method that was declared without one. It replaces any body that was supplied before.
    ///
    /// The closure gets the object, the context, and the arguments as the method's event.
    pub fn handle<E: Bodiless>(
        &mut self,
        mut body: impl FnMut(&mut E::Object, &mut Context<'_, S, E::Object>, E) -> E::Returns + Send + 'static,
    ) where
        S: Runs<E::RunsOn>,
    {
        let handler = move |call: Invocation<'_>| {
            let decode = |bytes: &[u8], options| E::decode(bytes, options).map_err(Box::new);
            glue::run_with(call, decode, |object, cx, event, answer| E::answer(answer, body(object, cx, event)))
        };
        self.executor.set_handler(E::method(), Arc::new(Mutex::new(handler)));
    }
}
