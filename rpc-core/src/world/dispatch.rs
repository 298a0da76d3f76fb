//! Runs game code: one piece at a time, within a budget, and without letting its panics escape.
//!
//! A call or a despawn that game code asks for is queued, and runs when that code has returned. The first piece of code
//! and all the jobs that it leads to form a chain. The limits `chain_depth` and `chain_calls` stop an endless one.

use std::{
    any::Any,
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use super::{World, jobs::Job, side::Side, tasks};
use crate::{
    events::{Collected, Emitter, EventRecord, Fault, Listener, Sink, Topic},
    invoke::{Answer, Invocation, InvokeResult, UserState},
    rpc::ResolvedCall,
    schema::{Remote, type_index},
    store::PartKey,
    types::{AnyId, CallError, Id, PeerId, Reason, Result, catch_panic, panic_reason},
};

type Caught<R> = Result<R, Box<dyn Any + Send>>;

/// Events count against `chain_calls` only beyond this depth, because one handler may well despawn a million objects.
const FREE_EVENT_DEPTH: u32 = 8;
/// How many faults closures still hear once a chain is over its budget. More could keep the loop going.
const MAX_FAULTS_OVER_BUDGET: u32 = 16;

impl<S: Side> World<S> {
    /// Borrows one object together with the rest of the world, and returns what the closure returns. The object is
    /// absent from the world meanwhile. Calls and despawns are queued until the closure returns.
    ///
    /// Returns `None` if there is no such object.
    pub fn with<T: Remote, R>(&mut self, id: Id<T>, body: impl FnOnce(&mut T, &mut Self) -> R) -> Option<R> {
        let run = |world: &mut Self, _: UserState<'_>| {
            let Some(part) = world.store.find_current_part(id.any(), type_index::<T>()) else {
                return world.with_new_part(id, body);
            };
            world.with_checked_out(part, true, |world, object| object.downcast_mut().map(|object| body(object, world)))
        };
        let caught = if self.executor.is_busy() { run(self, None) } else { self.run_in_turn(None, run) };
        caught?.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Does the work of [`with`](Self::with) for a part that the running handler has put in place of another.
    #[cold]
    fn with_new_part<T: Remote, R>(
        &mut self,
        id: Id<T>,
        body: impl FnOnce(&mut T, &mut Self) -> R,
    ) -> Option<Caught<Option<R>>> {
        let key = self.store.replacements.find_part(id.any(), type_index::<T>())?;
        let mut value = self.objects.store.replacements.slot(key).take()?;
        let object: &mut dyn Any = &mut *value;
        let result = catch_unwind(AssertUnwindSafe(|| object.downcast_mut().map(|object| body(object, self))));
        *self.objects.store.replacements.slot(key) = Some(value);
        Some(result)
    }

    /// Makes a change that must not happen under a running handler: at once if none runs, and otherwise after it.
    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut Self) + Send + 'static) {
        if self.executor.is_busy() { self.executor.queue_edit(edit) } else { edit(self) }
    }

    /// Runs every job that is queued.
    #[inline(always)] // For the `methods` benchmark.
    pub(crate) fn run_queued(&mut self, state: UserState<'_>) {
        if self.executor.has_queued() {
            self.run_roots(state);
        }
    }

    fn run_roots(&mut self, mut state: UserState<'_>) {
        while let Some(job) = self.executor.jobs().pop_root() {
            self.run_chain(state.as_deref_mut(), |world, state| world.run_job(job, state));
        }
    }

    /// Runs the jobs that are queued, then `start`, and then the jobs that `start` leads to.
    #[inline]
    pub(crate) fn run_in_turn<R>(
        &mut self,
        mut state: UserState<'_>,
        start: impl FnOnce(&mut Self, UserState<'_>) -> R,
    ) -> R {
        self.run_queued(state.as_deref_mut());
        self.run_chain(state, start)
    }

    /// Runs `start`, and then the jobs that it leads to. The job queue must be empty, or older jobs would be overtaken.
    #[inline(always)] // For the `methods` benchmark.
    pub(crate) fn run_chain<R>(
        &mut self,
        mut state: UserState<'_>,
        start: impl FnOnce(&mut Self, UserState<'_>) -> R,
    ) -> R {
        self.executor.jobs().begin_chain();
        let result = start(self, state.as_deref_mut());
        if self.executor.jobs().has_chained() {
            self.finish_chain(state);
        }
        self.executor.jobs().end_chain();
        result
    }

    fn finish_chain(&mut self, mut state: UserState<'_>) {
        let mut spent = 0_u32;
        let mut faults_over_budget = 0;
        let mut has_reported_event = false;
        while let Some((job, position)) = self.executor.jobs().pop_chained() {
            self.objects.store.replacements.end_handler();
            spent = spent.saturating_add(u32::from(matches!(job, Job::Call(_)) || position.depth > FREE_EVENT_DEPTH));
            let is_over_budget =
                position.depth > self.env.limits().chain_depth || spent > self.env.limits().chain_calls;
            let runaway = || Reason::Runaway(position.after.into());
            match job {
                Job::Call(call) if is_over_budget => self.pending.fail_call(&call, runaway(), &mut self.executor),
                Job::Notify(record, before) if is_over_budget => {
                    let is_fault = record.topic == Topic::FAULTS;
                    faults_over_budget += u32::from(is_fault);
                    let runs_closures = is_fault && faults_over_budget <= MAX_FAULTS_OVER_BUDGET;
                    if let Some(event) = self.notify(&record, before, runs_closures, state.as_deref_mut())
                        && !mem::replace(&mut has_reported_event, true)
                    {
                        self.executor.fault(PeerId::SERVER, Fault::Dropped(CallError::new(event, None, runaway())));
                    }
                }
                job => self.run_job(job, state.as_deref_mut()),
            }
        }
    }

    fn run_job(&mut self, job: Job<S>, state: UserState<'_>) {
        match job {
            Job::Call(mut call) => {
                S::execute(self, &mut call, state);
                self.env.recycle(call.args);
            }
            Job::Edit(edit) => edit.into_inner()(self),
            Job::Notify(record, before) => _ = self.notify(&record, before, true, state),
            Job::RemoveListeners(subject, before) => self.executor.listeners().remove_subject(subject, before),
        }
    }

    /// Delivers an event to the listeners that are older than `before`. Inboxes always get it, and closures only with
    /// `runs_closures`. Returns the name of the event if a closure was skipped.
    fn notify(
        &mut self,
        record: &EventRecord,
        before: Listener,
        runs_closures: bool,
        mut state: UserState<'_>,
    ) -> Option<&'static str> {
        let mut skipped = None;
        for listener in self.executor.listeners().audience(record, before) {
            let Some((mut sink, event)) = self.executor.listeners().check_out(listener) else { continue };
            let failure = match &mut sink {
                Sink::Closure(_) if !runs_closures => {
                    skipped = Some(event);
                    None
                }
                Sink::Closure(closure) => catch_panic(|| closure(self, state.as_deref_mut(), record)).err(),
                Sink::Inbox(collect) => match collect(record) {
                    Collected::Done => None,
                    Collected::Overflowed(limit) => Some(Reason::OverLimit(limit)),
                    Collected::InboxDropped => {
                        self.executor.listeners().cancel(listener);
                        None
                    }
                },
            };
            self.executor.listeners().check_in(listener, sink);
            if let Some(reason) = failure {
                let target = record.topic.is_about_objects().then_some(AnyId(record.subject));
                let fault = Fault::dropped(CallError::new(event, target, reason));
                // If a listener of faults panics, telling it about that would make it panic again.
                if record.topic == Topic::FAULTS && matches!(fault, Fault::Panicked(_)) {
                    self.executor.log_fault(record.caller, &fault);
                } else {
                    self.executor.fault(record.caller, fault);
                }
            }
        }
        skipped
    }

    /// Polls the futures that have been woken, and runs the `on_reply` callbacks whose replies have ended.
    #[inline]
    pub(crate) fn run_reply_callbacks(&mut self, mut state: UserState<'_>) {
        if self.executor.tasks().has_woken() {
            tasks::run_woken(self, state.as_deref_mut());
        }
        for (method, callback) in self.executor.poll_reply_callbacks() {
            self.run_guarded(method, state.as_deref_mut(), callback);
        }
    }

    /// Runs game code that is not a method, and reports its panic as a fault under `name`.
    pub(crate) fn run_guarded(
        &mut self,
        name: &'static str,
        state: UserState<'_>,
        body: impl FnOnce(&mut Self, UserState<'_>),
    ) {
        self.run_in_turn(state, |world, state| {
            if let Err(reason) = catch_panic(|| body(world, state)) {
                world.executor.fault(PeerId::SERVER, Fault::Panicked(CallError::new(name, None, reason)));
            }
        });
    }

    /// Takes a part out of the store for `body`, and puts it back even after a panic. Returns `None` if the part is
    /// checked out already.
    #[inline(always)] // For the `methods` benchmark.
    fn with_checked_out<R>(
        &mut self,
        part: PartKey,
        mutates: bool,
        body: impl FnOnce(&mut Self, &mut dyn Any) -> R,
    ) -> Option<Caught<R>> {
        let (mut value, was_dirty) = self.objects.store.check_out(part)?;
        let result = catch_unwind(AssertUnwindSafe(|| body(self, &mut *value)));
        self.objects.store.check_in(part, value, mutates || was_dirty);
        Some(result)
    }

    /// Runs one of the functions that the macro generated for a method: its `allow_if`, or its body.
    #[inline(always)] // For the `methods` benchmark.
    pub(crate) fn call_generated<R>(
        &mut self,
        call: &ResolvedCall<'_>,
        state: UserState<'_>,
        answer: &mut Answer,
        function: fn(Invocation<'_>) -> R,
    ) -> Result<R, Box<Reason>> {
        let ResolvedCall { part, method, ref info, args } = *call;
        let is_from_client = S::IS_SERVER && info.caller != PeerId::SERVER;
        let options = self.env.options_for(method.descriptor, is_from_client);
        self.executor.jobs().note_method(&method.name);
        let caught = self.with_checked_out(part, method.descriptor.mutates, |world, object| {
            function(Invocation { object, world, state, info, args, options, answer })
        });
        caught.ok_or_else(|| Box::new(Reason::NoTarget))?.map_err(|panic| panic_reason(&*panic).into())
    }

    /// Runs a method's body. A chain must be running.
    #[inline(always)] // For the `methods` benchmark.
    pub(crate) fn invoke(
        &mut self,
        call: &ResolvedCall<'_>,
        state: UserState<'_>,
        answer: &mut Answer,
    ) -> InvokeResult {
        let descriptor = call.method.descriptor;
        if descriptor.returns.is_some() {
            answer.bytes = self.env.buffer();
            answer.options = self.env.options_for(descriptor, !S::IS_SERVER);
        }
        self.call_generated(call, state, answer, descriptor.invoke)?
    }
}
