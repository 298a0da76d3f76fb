//! Holds the game's closures, and the queue of jobs that will run them. `dispatch.rs` does the running.

use std::{
    sync::{Arc, Mutex},
    task::Waker,
    time::Duration,
};

use rustc_hash::FxHashMap;
use sync_wrapper::SyncWrapper;

use super::{
    World,
    env::Env,
    jobs::{Job, Jobs},
    side::Side,
    tasks::Tasks,
};
use crate::{
    codec::{CodecOptions, Encoded},
    events::{Emitter, EventRecord, Fault, FaultLog, Listeners, Payload, Topic},
    invoke::{CallInfo, Invocation, InvokeResult, ReplyCell, UserState},
    rpc::{CompletionQueue, OutgoingCall, ResolvedCall},
    schema::MethodDescriptor,
    types::{MethodIndex, PeerId, ReplacementKey},
};

/// A closure that was given to `on` or `on_any`.
pub(super) type ListenerFn<S> = Box<dyn FnMut(&mut World<S>, UserState<'_>, &EventRecord) + Send>;
/// A closure that was given to `on_reply`.
pub(super) type ReplyCallback<S> = Box<dyn FnOnce(&mut World<S>, UserState<'_>) + Send>;
/// A method body that was given to `handle`. It is shared, so that it can run while the world is borrowed.
pub(super) type DynamicHandler = Arc<Mutex<dyn FnMut(Invocation<'_>) -> InvokeResult + Send>>;

pub(crate) struct Executor<S: Side> {
    jobs: Jobs<S>,
    listeners: Listeners<ListenerFn<S>>,
    /// Each callback comes with the name of the method whose reply it waits for.
    reply_callbacks: CompletionQueue<(&'static str, ReplyCallback<S>)>,
    tasks: Tasks<S>,
    handlers: FxHashMap<MethodIndex, DynamicHandler>,
    fault_log: FaultLog,
    /// The time that the framework's own events carry.
    server_time: Duration,
}

impl<S: Side> Executor<S> {
    pub(super) fn new(poller: &Waker) -> Self {
        Self {
            jobs: Jobs::new(),
            listeners: Listeners::new(),
            reply_callbacks: CompletionQueue::new(poller.clone()),
            tasks: Tasks::new(poller.clone()),
            handlers: FxHashMap::default(),
            fault_log: FaultLog::new(if S::IS_SERVER { "server" } else { "client" }),
            server_time: Duration::ZERO,
        }
    }

    #[inline]
    pub(super) fn jobs(&mut self) -> &mut Jobs<S> {
        &mut self.jobs
    }

    #[inline]
    pub(super) fn tasks(&mut self) -> &mut Tasks<S> {
        &mut self.tasks
    }

    pub(super) fn listeners(&mut self) -> &mut Listeners<ListenerFn<S>> {
        &mut self.listeners
    }

    pub(super) fn set_server_time(&mut self, time: Duration) {
        self.server_time = time;
    }

    /// Whether game code is running. Calls and edits must then be queued.
    #[inline]
    pub(crate) fn is_busy(&self) -> bool {
        self.jobs.is_busy()
    }

    /// Whether jobs wait for the next `poll`.
    #[inline]
    pub(crate) fn has_queued(&self) -> bool {
        self.jobs.has_roots()
    }

    /// Whether a job, a future or a reply's callback is ready to run.
    #[inline]
    pub(crate) fn has_work(&mut self) -> bool {
        self.has_queued() || self.tasks().has_woken() || self.reply_callbacks.has_ended()
    }

    pub(crate) fn discard_queued(&mut self) {
        self.jobs.clear_roots();
    }

    pub(crate) fn queue_call(&mut self, call: OutgoingCall) {
        self.jobs.push(Job::Call(call));
    }

    pub(crate) fn queue_edit(&mut self, edit: impl FnOnce(&mut World<S>) + Send + 'static) {
        self.jobs.push(Job::Edit(SyncWrapper::new(Box::new(edit))));
    }

    /// Queues the event of a method that has just run, ahead of the calls that its body made.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn emit_call(&mut self, call: &ResolvedCall<'_>, env: &Env) {
        if call.method.descriptor.event.is_some() && self.listeners.has_topic(Topic::calls(call.method.type_index)) {
            self.queue_call_event(call, env.options());
        }
    }

    fn queue_call_event(&mut self, call: &ResolvedCall<'_>, options: CodecOptions) {
        let payload = Payload::Call { method: call.method.index, args: Encoded::from_slice(call.args), options };
        let CallInfo { target, caller, sent } = call.info;
        let record =
            EventRecord { topic: Topic::calls(call.method.type_index), subject: target.0, caller, sent, payload };
        self.jobs.push_next(Job::Notify(record, self.listeners.next_listener_id()));
    }

    pub(super) fn add_reply_callback(&mut self, cell: &ReplyCell, callback: ReplyCallback<S>) {
        self.reply_callbacks.watch(cell, (cell.method, callback));
    }

    /// Returns the callbacks whose replies have ended, each with the name of its method.
    #[inline]
    pub(super) fn poll_reply_callbacks(&mut self) -> Vec<(&'static str, ReplyCallback<S>)> {
        self.reply_callbacks.poll_ended()
    }

    pub(super) fn set_handler(&mut self, method: &MethodDescriptor, handler: DynamicHandler) {
        self.handlers.insert(method.method_index(), handler);
    }

    pub(super) fn handler(&self, method: &MethodDescriptor) -> Option<DynamicHandler> {
        self.handlers.get(&method.method_index()).cloned()
    }

    /// Logs a fault without raising its event.
    pub(super) fn log_fault(&mut self, peer: PeerId, fault: &Fault) {
        self.fault_log.note(peer, fault, false);
    }

    /// Lets the listeners of a replacement hear the events from now on.
    pub(crate) fn unmute_listeners(&mut self, replacement: ReplacementKey) {
        self.listeners.unmute(replacement);
    }

    pub(crate) fn listener_count(&self) -> usize {
        self.listeners.len()
    }

    /// The number of closures that wait for a reply or for a future.
    pub(crate) fn reply_callback_count(&self) -> usize {
        self.reply_callbacks.len() + self.tasks.len()
    }
}

impl<S: Side> Emitter for Executor<S> {
    #[inline]
    fn has_listeners(&self, topic: Topic) -> bool {
        self.listeners.has_topic(topic)
    }

    fn emit(&mut self, topic: Topic, subject: u64, payload: Payload) {
        if self.listeners.has_topic(topic) {
            let record = EventRecord { topic, subject, caller: PeerId::SERVER, sent: self.server_time, payload };
            self.jobs.push(Job::Notify(record, self.listeners.next_listener_id()));
        }
    }

    fn fault(&mut self, peer: PeerId, fault: Fault) {
        self.log_fault(peer, &fault);
        self.emit(Topic::FAULTS, peer.0, Payload::Fault(fault));
    }

    fn remote_fault(&mut self, peer: PeerId, fault: Fault) {
        self.fault_log.note(peer, &fault, true);
        self.emit(Topic::FAULTS, peer.0, Payload::Fault(fault));
    }

    fn remove_listeners(&mut self, subject: u64) {
        if self.listeners.has_subject(subject) {
            self.jobs.push(Job::RemoveListeners(subject, self.listeners.next_listener_id()));
        }
    }
}
