//! The machinery that a server and a client have in common.

use std::{
    any::Any,
    sync::{Arc, Mutex},
    time::Duration,
};

use rustc_hash::FxHashMap;

use crate::{
    reflection::descriptor::{Invocation, Lent, MethodDescriptor, Ran},
    state::{
        events::{Body, Fault, News, Topic},
        jobs::{Job, Jobs, Outgoing},
        listeners::Listeners,
        meter::FaultLog,
        pending::{Requests, Watchlist},
        reply::Slot,
    },
    vocabulary::{
        codec::Rules,
        id::{AnyId, Handle, PeerId},
        limits::Limits,
        reason::{CallError, Reason},
    },
    wire::link::{Bell, LinkEvent, Platform},
};

/// A body that was given with `handle`. It is shared so that it can run while the world is borrowed.
pub(crate) type Supplied = Arc<Mutex<dyn FnMut(Invocation<'_>) -> Ran + Send>>;
/// It is given the world, with its type erased.
pub(crate) type Continuation = Box<dyn FnOnce(&mut dyn Any, Lent<'_>) + Send>;

/// A reply whose failure the game has not read yet, the peer at the other end, and the fault that it would be.
type FailedReply = (Arc<Slot>, PeerId, fn(CallError) -> Fault);

/// An answer that a handler has promised for later.
pub(crate) struct Owed {
    pub(crate) slot: Arc<Slot>,
    pub(crate) to: Asker,
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
}

/// The call that an answer belongs to.
#[derive(Clone, Copy)]
pub struct Asker {
    pub(crate) peer: PeerId,
    /// 0 where it awaits none.
    pub(crate) request: u64,
    /// The method's index on the wire.
    pub(crate) method: usize,
    pub(crate) handle: Handle,
    pub(crate) lane: u8,
}

pub(crate) struct Hub {
    pub(crate) limits: Limits,
    pub(crate) rules: Rules,
    /// The same, refusing non-finite floats.
    pub(crate) finite_rules: Rules,
    /// The largest message that the other side takes.
    pub(crate) sendable_bytes: usize,
    pub(crate) platform: Arc<dyn Platform>,
    pub(crate) bell: Arc<Bell>,
    /// The platform's time at the start of the last `poll` or `flush`.
    pub(crate) now: Duration,
    pub(crate) jobs: Jobs,
    pub(crate) listeners: Listeners,
    pub(crate) requests: Requests,
    pub(crate) owed: Watchlist<Owed>,
    /// How many answers each peer is owed.
    pub(crate) owed_to: FxHashMap<PeerId, usize>,
    pub(crate) continuations: Watchlist<(&'static str, Continuation)>,
    pub(crate) supplied: FxHashMap<usize, Supplied>,
    /// Kept so that a poll allocates nothing.
    pub(crate) link_events: Vec<LinkEvent>,
    spare_buffers: Vec<Vec<u8>>,
    failed_replies: Vec<FailedReply>,
    pub(crate) fault_log: FaultLog,
}

impl Hub {
    pub(crate) fn new(side: &'static str, limits: Limits, platform: Arc<dyn Platform>, bell: Arc<Bell>) -> Self {
        Self {
            rules: Rules::new(&limits),
            finite_rules: Rules::new(&limits).finite_only(),
            sendable_bytes: limits.message_bytes,
            limits,
            now: platform.now(),
            platform,
            jobs: Jobs::default(),
            listeners: Listeners::default(),
            requests: Requests::default(),
            owed: Watchlist::new(bell.clone()),
            owed_to: FxHashMap::default(),
            continuations: Watchlist::new(bell.clone()),
            bell,
            supplied: FxHashMap::default(),
            link_events: Vec::new(),
            spare_buffers: Vec::new(),
            failed_replies: Vec::new(),
            fault_log: FaultLog::new(side),
        }
    }

    /// Non-finite floats are refused on their way from a client, in arguments and replies alike.
    #[inline]
    pub(crate) fn rules_for(&self, method: &MethodDescriptor, is_from_client: bool) -> Rules {
        *if is_from_client && !method.allow_non_finite { &self.finite_rules } else { &self.rules }
    }

    /// An empty buffer. With [`recycle`](Self::recycle), a steady call allocates nothing.
    #[inline]
    pub(crate) fn buffer(&mut self) -> Vec<u8> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn recycle(&mut self, mut buffer: Vec<u8>) {
        if self.spare_buffers.len() < 64 && (1..=4_096).contains(&buffer.capacity()) {
            buffer.clear();
            self.spare_buffers.push(buffer);
        }
    }

    /// Queues the framework's own news, if anyone listens.
    #[inline]
    pub(crate) fn announce(&mut self, topic: Topic, subject: u64, sent: Duration, body: impl FnOnce() -> Body) {
        if self.listeners.any_on(topic) {
            let news = News { topic, subject, caller: PeerId::SERVER, sent, body: body() };
            self.jobs.push(Job::Tell(news, self.listeners.horizon()));
        }
    }

    /// Removes the listeners of an object or a peer, once they have heard what is queued.
    pub(crate) fn forget(&mut self, subject: u64) {
        if self.listeners.has_subject(subject) {
            self.jobs.push(Job::Forget(subject, self.listeners.horizon()));
        }
    }

    pub(crate) fn fault(&mut self, peer: PeerId, sent: Duration, fault: Fault) {
        self.report(peer, sent, fault, false);
    }

    pub(crate) fn report(&mut self, peer: PeerId, sent: Duration, fault: Fault, is_remote: bool) {
        self.fault_log.note(peer, &fault, is_remote);
        self.announce(Topic::FAULTS, peer.0, sent, || Body::Fault(fault));
    }

    /// Ends a reply with an error. If that is dropped unread, now or later, it becomes this kind of fault.
    pub(crate) fn fail_reply(&mut self, slot: &Arc<Slot>, peer: PeerId, reason: Reason, kind: fn(CallError) -> Fault) {
        if !slot.has_ended() {
            slot.end(Err(reason));
            self.failed_replies.push((slot.clone(), peer, kind));
        }
    }

    pub(crate) fn report_unread_failures(&mut self, sent: Duration) {
        for (slot, peer, kind) in std::mem::take(&mut self.failed_replies) {
            if Arc::strong_count(&slot) > 1 {
                self.failed_replies.extend(slot.is_unread().then_some((slot, peer, kind)));
            } else if let Some(Err(reason)) = slot.take() {
                let fault = kind(slot.error(reason));
                let is_remote = !matches!(fault, Fault::Dropped(_));
                self.report(peer, sent, fault, is_remote);
            }
        }
    }

    /// Tells the maker of a call that it failed on this machine: by its reply, or else by a fault.
    #[cold]
    pub(crate) fn fail(&mut self, call: &Outgoing, sent: Duration, reason: Reason) {
        let error = CallError::new(call.method.name.as_str(), Some(call.target), reason.clone());
        // A panic is this machine's own defect, so it is a fault even where the reply tells of it.
        let (peer, is_panic) = (call.to.unwrap_or_default(), matches!(reason, Reason::Panicked(_)));
        match &call.reply {
            Some(reply) if !is_panic => return self.fail_reply(&reply.slot, peer, reason, Fault::dropped),
            Some(reply) => reply.slot.end(Err(reason)),
            None => {}
        }
        self.fault(peer, sent, Fault::dropped(error));
    }
}
