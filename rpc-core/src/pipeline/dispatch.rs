//! Runs game code: one piece at a time, within a budget, and through its panics.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use sync_wrapper::SyncWrapper;

use crate::{
    reflection::{
        descriptor::{Invocation, Lent, Occasion, Ran, Remote},
        registry::{Method, type_index},
    },
    state::{
        events::{Body, Fault, GoneReason, News, Topic},
        jobs::{Job, Lineage},
        listeners::{Collected, Listener, Sink},
        reply::Answer,
        store::PartRef,
    },
    surface::world::{Side, World},
    vocabulary::{
        codec::Encoded,
        id::{AnyId, Id, PeerId},
        reason::{CallError, Reason},
        text::clip,
    },
};

type Caught<R> = Result<R, Box<dyn Any + Send>>;

/// Events count against `chain_calls` only beyond this depth: one handler may well despawn a million objects.
const SHALLOW: u32 = 8;
/// The faults that closures still hear when a chain is over its budget. More could feed the loop.
const LAST_FAULTS: u32 = 16;

pub(crate) fn panic_reason(payload: &(dyn Any + Send)) -> Reason {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    Reason::Panicked(clip(text.unwrap_or("with no message")))
}

/// Runs a piece of the game's that the framework must outlive.
#[inline(always)]
pub(crate) fn survive<R>(body: impl FnOnce() -> R) -> Result<R, Reason> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| panic_reason(&*panic))
}

impl<S: Side> World<S> {
    /// Lends one object together with the rest of the world, from which it is absent meanwhile.
    /// Calls and despawns queue until the closure returns. `None` if there is no such object.
    pub fn with<T: Remote, R>(&mut self, id: Id<T>, body: impl FnOnce(&mut T, &mut Self) -> R) -> Option<R> {
        let run = |world: &mut Self, _: Lent<'_>| {
            let at = world.store.find(id.any(), type_index::<T>())?;
            S::before_lending(world, at);
            world.lend(at, true, |world, object| object.downcast_mut().map(|object| body(object, world)))
        };
        let caught = if self.hub.jobs.is_busy() { run(self, None) } else { self.run_in_turn(None, run) };
        caught?.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Does what must not happen under a running handler: at once if there is none, and else after it.
    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut Self) + Send + 'static) {
        if self.hub.jobs.is_busy() { self.queue_edit(edit) } else { edit(self) }
    }

    pub(crate) fn queue_edit(&mut self, edit: impl FnOnce(&mut Self) + Send + 'static) {
        let erased = move |world: &mut dyn Any| {
            world.downcast_mut().into_iter().zip([edit]).for_each(|(world, edit)| edit(world))
        };
        self.hub.jobs.push(Job::Edit(SyncWrapper::new(Box::new(erased))));
    }

    /// Runs all that is queued.
    #[inline(always)]
    pub(crate) fn settle(&mut self, lent: Lent<'_>) {
        if !self.hub.jobs.roots.is_empty() {
            self.run_roots(lent);
        }
    }

    fn run_roots(&mut self, mut lent: Lent<'_>) {
        while let Some(job) = self.hub.jobs.roots.pop_front() {
            self.chain(lent.as_deref_mut(), |world, lent| world.run_job(job, lent));
        }
    }

    /// Runs what is queued, then `start`, then all that it leads to.
    #[inline]
    pub(crate) fn run_in_turn<R>(&mut self, mut lent: Lent<'_>, start: impl FnOnce(&mut Self, Lent<'_>) -> R) -> R {
        self.settle(lent.as_deref_mut());
        self.chain(lent, start)
    }

    /// Runs `start` and all that it leads to. Nothing may be queued.
    #[inline(always)]
    pub(crate) fn chain<R>(&mut self, mut lent: Lent<'_>, start: impl FnOnce(&mut Self, Lent<'_>) -> R) -> R {
        self.hub.jobs.lineage = Lineage { depth: 1, after: "a listener" };
        let result = start(self, lent.as_deref_mut());
        if !self.hub.jobs.chain.is_empty() {
            self.finish_chain(lent);
        }
        self.hub.jobs.lineage = Lineage::default();
        result
    }

    fn finish_chain(&mut self, mut lent: Lent<'_>) {
        let (mut spent, mut late_faults, mut was_told) = (0_u32, 0, false);
        while let Some((job, lineage)) = self.hub.jobs.chain.pop_front() {
            self.hub.jobs.lineage = lineage;
            spent = spent.saturating_add(u32::from(matches!(job, Job::Call(_)) || lineage.depth > SHALLOW));
            let is_over = lineage.depth > self.hub.limits.chain_depth || spent > self.hub.limits.chain_calls;
            match job {
                Job::Call(call) if is_over => self.fail(&call, Reason::Runaway(lineage.after.into())),
                Job::Tell(news, horizon) if is_over => {
                    late_faults += u32::from(news.topic == Topic::FAULTS);
                    let to_closures = news.topic == Topic::FAULTS && late_faults <= LAST_FAULTS;
                    let skipped = self.tell(&news, horizon, to_closures, lent.as_deref_mut());
                    if let Some(event) = skipped.filter(|_| !std::mem::replace(&mut was_told, true)) {
                        let error = CallError::new(event, None, Reason::Runaway(lineage.after.into()));
                        self.fault(PeerId::SERVER, Fault::Dropped(error));
                    }
                }
                job => self.run_job(job, lent.as_deref_mut()),
            }
        }
    }

    fn run_job(&mut self, job: Job, lent: Lent<'_>) {
        match job {
            Job::Call(mut call) => {
                S::perform(self, &mut call, lent);
                self.hub.recycle(call.args);
            }
            Job::Edit(edit) => edit.into_inner()(self),
            Job::Tell(news, horizon) => _ = self.tell(&news, horizon, true, lent),
            Job::Forget(subject, horizon) => self.hub.listeners.forget(subject, horizon),
        }
    }

    /// Gives the name of the event if a closure was passed over.
    fn tell(&mut self, news: &News, horizon: Listener, to_closures: bool, mut lent: Lent<'_>) -> Option<&'static str> {
        let mut skipped = None;
        for listener in self.hub.listeners.audience(news, horizon) {
            let Some((mut sink, event)) = self.hub.listeners.lend(listener) else { continue };
            let trouble = match &mut sink {
                Sink::Closure(_) if !to_closures => {
                    skipped = Some(event);
                    None
                }
                Sink::Closure(closure) => survive(|| closure(self, lent.as_deref_mut(), news)).err(),
                Sink::Inbox(collect) => match collect(news) {
                    Collected::Done => None,
                    Collected::Overflowed(limit) => Some(Reason::OverLimit(limit)),
                    Collected::InboxDropped => {
                        self.hub.listeners.cancel(listener);
                        None
                    }
                },
            };
            self.hub.listeners.put_back(listener, sink);
            if let Some(reason) = trouble {
                let target = news.topic.is_about_objects().then_some(AnyId(news.subject));
                let fault = Fault::dropped(CallError::new(event, target, reason));
                // A listener of faults that panics must not be told so, and panic again.
                if news.topic == Topic::FAULTS && matches!(fault, Fault::Panicked(_)) {
                    self.hub.fault_log.note(news.caller, &fault, false);
                } else {
                    self.fault(news.caller, fault);
                }
            }
        }
        skipped
    }

    /// Runs the continuations whose replies have ended.
    #[inline]
    pub(crate) fn run_continuations(&mut self, mut lent: Lent<'_>) {
        for (method, continuation) in self.hub.continuations.take_ended() {
            self.run_guarded(method, lent.as_deref_mut(), |world, lent| continuation(world, lent));
        }
    }

    /// Runs game code that is not a method, and reports its panic under `name`.
    pub(crate) fn run_guarded(&mut self, name: &'static str, lent: Lent<'_>, body: impl FnOnce(&mut Self, Lent<'_>)) {
        self.run_in_turn(lent, |world, lent| {
            if let Err(reason) = survive(|| body(world, lent)) {
                world.fault(PeerId::SERVER, Fault::Panicked(CallError::new(name, None, reason)));
            }
        });
    }

    /// Takes a part out for `body`, and puts it back even after a panic. `None` if it is out already.
    #[inline(always)]
    fn lend<R>(
        &mut self,
        at: PartRef,
        mutates: bool,
        body: impl FnOnce(&mut Self, &mut dyn Any) -> R,
    ) -> Option<Caught<R>> {
        let (mut value, was_dirty) = self.objects.store.lend(at)?;
        let result = catch_unwind(AssertUnwindSafe(|| body(self, &mut *value)));
        self.objects.store.put_back(at, value, mutates || was_dirty);
        Some(result)
    }

    /// Runs one of a method's generated functions.
    #[inline(always)]
    pub(crate) fn enter<R>(
        &mut self,
        run: &Run<'_>,
        lent: Lent<'_>,
        answer: &mut Answer,
        function: fn(Invocation<'_>) -> R,
    ) -> Result<R, Box<Reason>> {
        let Run { at, method, ref occasion, args } = *run;
        let from_client = S::IS_SERVER && occasion.caller != PeerId::SERVER;
        let rules = self.hub.rules_for(method.descriptor, from_client);
        self.hub.jobs.lineage.after = &method.name;
        // What a client calls is seen, and so needs no preparing.
        if !from_client {
            S::before_lending(self, at);
        }
        let caught = self.lend(at, method.descriptor.mutates, |world, object| {
            function(Invocation { object, world, lent, occasion, args, rules, answer })
        });
        caught.ok_or_else(|| Box::new(Reason::NoTarget))?.map_err(|panic| panic_reason(&*panic).into())
    }

    /// Runs a method's body. It must be inside a chain.
    #[inline(always)]
    pub(crate) fn invoke(&mut self, run: &Run<'_>, lent: Lent<'_>, answer: &mut Answer) -> Ran {
        let descriptor = run.method.descriptor;
        if descriptor.returns.is_some() {
            answer.bytes = self.hub.buffer();
            answer.rules = self.hub.rules_for(descriptor, !S::IS_SERVER);
        }
        self.enter(run, lent, answer, descriptor.invoke)?
    }

    /// Queues a method's event for its listeners, ahead of the calls that its body made.
    #[inline(always)]
    pub(crate) fn announce_call(&mut self, run: &Run<'_>) {
        if run.method.descriptor.event.is_some() && self.hub.listeners.any_on(Topic::calls(run.method.of)) {
            self.queue_event(run);
        }
    }

    fn queue_event(&mut self, run: &Run<'_>) {
        let body = Body::Call { method: run.method.index, args: Encoded::from_slice(run.args), rules: self.hub.rules };
        let Occasion { target, caller, sent } = run.occasion;
        let news = News { topic: Topic::calls(run.method.of), subject: target.0, caller, sent, body };
        self.hub.jobs.push_next(Job::Tell(news, self.hub.listeners.horizon()));
    }

    /// Queues news of a part for the listeners of its type's `Lifecycle`.
    #[inline]
    pub(crate) fn announce_life(&mut self, id: AnyId, at: PartRef, body: impl FnOnce() -> Body) {
        self.hub.announce(Topic::lifecycle(at.of()), id.0, self.objects.server_time, body);
    }

    /// Removes a part from the store, and tells its listeners.
    pub(crate) fn retire_part(&mut self, at: PartRef, why: GoneReason) {
        let part = self.objects.store.remove_part(at);
        let size = part.published.iter().map(|field| field.len()).sum();
        if let Some(last) = part.value {
            self.announce_life(part.id, at, || Body::Gone {
                why,
                last: (last as Box<dyn Any + Send + Sync>).into(),
                size,
            });
        }
    }

    /// Removes an object with its parts and, once they have heard of it, its listeners.
    pub(crate) fn retire_object(&mut self, object: usize, why: GoneReason) {
        let id = self.store.objects[object].id;
        self.store.objects[object].parts.clone().into_iter().for_each(|at| self.retire_part(at, why));
        self.objects.store.remove_object(object);
        if !id.is_singleton() {
            self.hub.forget(id.0);
        }
    }
}

/// A call that has found its target on this machine.
pub(crate) struct Run<'a> {
    pub(crate) at: PartRef,
    pub(crate) method: &'static Method,
    pub(crate) occasion: Occasion,
    pub(crate) args: &'a [u8],
}
