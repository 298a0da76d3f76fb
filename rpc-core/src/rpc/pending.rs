//! Tracks every call that has not ended yet, so that each one ends with a value or with an error.

use std::{
    collections::{BTreeSet, VecDeque, hash_map::Entry},
    sync::Arc,
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{
    completion::CompletionQueue,
    incoming::{CallLabel, DeferredAnswer},
    outgoing::{ExpectedReply, OutgoingCall},
    requests::{PendingRequest, Requests},
};
use crate::{
    codec::{Encoded, NIL},
    events::{Emitter, Fault},
    invoke::ReplyCell,
    link::WakeSignal,
    schema::ValueForms,
    types::{CallError, Delivery, LeaveReason, Limit, Limits, PeerId, Reason, Result},
    wire::CallKind,
};

/// How many failed replies that the game still holds are looked at again in one poll. They take turns.
const MAX_HELD_FAILURES_PER_POLL: usize = 256;

/// A reply that has failed, and whose error the game has not read yet.
struct FailedReply {
    cell: Arc<ReplyCell>,
    /// The other end of the call.
    peer: PeerId,
    /// Whether that peer refused the call. Otherwise the call failed on this machine.
    was_refused: bool,
}

impl FailedReply {
    /// Raises a fault if the game has dropped the reply without reading it. Returns whether that may still happen.
    fn report_if_dropped(&self, events: &mut dyn Emitter) -> bool {
        let Self { cell, peer, was_refused } = self;
        if Arc::strong_count(cell) > 1 {
            return cell.is_unread();
        }
        match cell.take() {
            Some(Err(reason)) if *was_refused => events.remote_fault(*peer, Fault::refused(cell.error(reason))),
            Some(Err(reason)) => events.fault(*peer, Fault::dropped(cell.error(reason))),
            Some(Ok(_)) | None => {}
        }
        false
    }
}

pub(crate) struct PendingCalls {
    /// The answers that this machine waits for.
    requests: Requests,
    /// The answers that this machine has promised for later, each with its key in the queue.
    deferred: CompletionQueue<(u64, DeferredAnswer)>,
    /// The keys of the answers that each peer waits for.
    deferred_per_peer: FxHashMap<PeerId, BTreeSet<u64>>,
    /// The replies that have failed since the last report.
    failed_replies: Vec<FailedReply>,
    /// The replies that failed before that, and which the game still held.
    held_failures: VecDeque<FailedReply>,
    max_per_peer: usize,
    max_answer_bytes: usize,
}

impl PendingCalls {
    pub(crate) fn new(limits: &Limits, wake: Arc<WakeSignal>) -> Self {
        Self {
            requests: Requests::default(),
            deferred: CompletionQueue::new(wake),
            deferred_per_peer: FxHashMap::default(),
            failed_replies: Vec::new(),
            held_failures: VecDeque::new(),
            max_per_peer: limits.pending_replies,
            max_answer_bytes: limits.message_bytes,
        }
    }

    /// Notes that `peer` must answer a call that is about to be sent, and returns the kind of the call's frame.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn expect_answer(
        &mut self,
        call: &mut OutgoingCall,
        peer: PeerId,
        method: usize,
    ) -> Result<CallKind, Reason> {
        self.check_can_ask(call, peer)?;
        let Some(reply) = call.reply.take() else { return Ok(CallKind::Plain) };
        if call.method.descriptor.delivery != Delivery::Reliable {
            // A datagram is never answered, so its reply only says that the call is on its way.
            reply.cell.end(Ok(Encoded::from_slice(&[NIL])));
            return Ok(CallKind::Plain);
        }
        Ok(CallKind::Ask { request: self.open_request(reply, peer, method) })
    }

    /// Fails if the call expects an answer, and `peer` has too many calls to answer already.
    #[inline]
    pub(crate) fn check_can_ask(&self, call: &OutgoingCall, peer: PeerId) -> Result<(), Reason> {
        if call.reply.is_some() && self.requests.count_to(peer) >= self.max_per_peer {
            return Err(Reason::OverLimit(Limit::PendingReplies));
        }
        Ok(())
    }

    /// Starts to wait for an answer from `peer`, and returns the number that the answer must carry.
    #[inline]
    pub(crate) fn open_request(
        &mut self,
        ExpectedReply { cell, deadline }: ExpectedReply,
        peer: PeerId,
        method: usize,
    ) -> u64 {
        self.requests.open(PendingRequest { cell, peer, deadline, method })
    }

    /// Ends the reply that waits for this answer. An answer that nobody waits for is ignored.
    pub(crate) fn handle_answer(
        &mut self,
        from: PeerId,
        number: u64,
        outcome: Result<&[u8], Reason>,
        forms: &ValueForms,
    ) {
        let Some(request) = self.requests.close(number, from) else { return };
        let received = match outcome {
            Ok(received) => received,
            Err(reason) => return self.fail_reply(&request.cell, from, reason, true),
        };
        let limit = (Limit::MessageBytes, self.max_answer_bytes);
        match forms.answer(request.method).expand(received, &mut Vec::new(), limit) {
            Ok(value) if value.len() <= self.max_answer_bytes => request.cell.end(Ok(Encoded::from_slice(value))),
            Ok(_) => self.fail_reply(&request.cell, from, Reason::OverLimit(Limit::MessageBytes), false),
            Err(reason) => self.fail_reply(&request.cell, from, reason, false),
        }
    }

    /// Handles a peer's word that a call failed. If the call has no reply to fail, the game gets a fault.
    pub(crate) fn handle_refusal(
        &mut self,
        from: PeerId,
        request: u64,
        label: CallLabel,
        reason: Reason,
        events: &mut dyn Emitter,
    ) {
        if request == 0 {
            events.remote_fault(from, Fault::refused(label.error(reason)));
        } else {
            self.handle_answer(from, request, Err(reason), ValueForms::plain());
        }
    }

    /// Tells the game that one of its calls failed on this machine: through the reply, or else through a fault.
    #[cold]
    pub(crate) fn fail_call(&mut self, call: &OutgoingCall, reason: Reason, events: &mut dyn Emitter) {
        let peer = call.to.unwrap_or_default();
        if let Some(reply) = &call.reply {
            if !matches!(reason, Reason::Panicked(_)) {
                return self.fail_reply(&reply.cell, peer, reason, false);
            }
            // A panic is this machine's own defect, so it is a fault even though the reply reports it too.
            reply.cell.end(Err(reason.clone()));
        }
        events.fault(peer, Fault::dropped(CallError::new(call.method.name.as_str(), Some(call.target), reason)));
    }

    fn fail_reply(&mut self, cell: &Arc<ReplyCell>, peer: PeerId, reason: Reason, was_refused: bool) {
        if !cell.has_ended() {
            cell.end(Err(reason));
            self.failed_replies.push(FailedReply { cell: cell.clone(), peer, was_refused });
        }
    }

    /// Raises a fault for each failed reply that the game has dropped without reading it.
    pub(crate) fn report_unread_failures(&mut self, events: &mut dyn Emitter) {
        let mut still_held = 0;
        for _ in 0..self.held_failures.len() {
            let Some(failed) = self.held_failures.pop_front() else { break };
            if failed.report_if_dropped(events) {
                self.held_failures.push_back(failed);
                still_held += 1;
                if still_held == MAX_HELD_FAILURES_PER_POLL {
                    break;
                }
            }
        }
        self.held_failures.extend(self.failed_replies.drain(..).filter(|failed| failed.report_if_dropped(events)));
    }

    /// Fails the replies whose deadline has passed.
    pub(crate) fn fail_overdue(&mut self, now: Duration) {
        for request in self.requests.close_overdue(now) {
            self.fail_reply(&request.cell, request.peer, Reason::TimedOut, false);
        }
    }

    /// Fails the replies that a peer was to send, and forgets the answers that it was to get.
    pub(crate) fn fail_pending_for(&mut self, peer: PeerId, reason: &LeaveReason) {
        for request in self.requests.close_all_to(peer) {
            self.fail_reply(&request.cell, peer, Reason::Disconnected(reason.clone()), false);
        }
        for key in self.deferred_per_peer.remove(&peer).unwrap_or_default() {
            self.deferred.remove(key);
        }
    }

    /// Fails if `peer` waits for too many deferred answers to make another call that returns a value.
    #[inline]
    pub(crate) fn check_can_defer(&self, peer: PeerId) -> Result<(), Reason> {
        let deferred = self.deferred_per_peer.get(&peer).map_or(0, BTreeSet::len);
        if deferred < self.max_per_peer { Ok(()) } else { Err(Reason::OverLimit(Limit::PendingReplies)) }
    }

    pub(crate) fn defer(&mut self, answer: DeferredAnswer) {
        let key = self.deferred.next_key();
        self.deferred_per_peer.entry(answer.to.peer).or_default().insert(key);
        self.deferred.watch(&answer.cell.clone(), (key, answer));
    }

    /// Returns the deferred answers that have been given since the last time.
    pub(crate) fn poll_deferred(&mut self) -> Vec<DeferredAnswer> {
        let answers = self.deferred.poll_ended();
        for (key, answer) in &answers {
            if let Entry::Occupied(mut keys) = self.deferred_per_peer.entry(answer.to.peer) {
                keys.get_mut().remove(key);
                if keys.get().is_empty() {
                    keys.remove();
                }
            }
        }
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.requests.next_deadline()
    }

    /// The number of answers that this machine waits for or has promised.
    pub(crate) fn len(&self) -> usize {
        self.requests.len() + self.deferred.len()
    }

    /// The number of entries in its other tables, for leak tests.
    pub(crate) fn table_entries(&self) -> usize {
        self.deferred_per_peer.len()
    }
}
