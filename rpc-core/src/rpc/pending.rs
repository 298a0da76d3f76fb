//! Tracks every call that has not ended yet, so that each one ends with a value or with an error.

use std::{collections::VecDeque, mem, ops::Range, sync::Arc, task::Waker, time::Duration};

use super::{
    cell_pool::CellPool,
    deferred::DeferredAnswers,
    incoming::CallLabel,
    outgoing::{ExpectedReply, OutgoingCall},
    requests::{PendingRequest, Requests},
    served_streams::ServedStreams,
};
use crate::{
    codec::{CodecOptions, Encoded, NIL},
    events::{Emitter, Fault},
    invoke::{ReplyCell, RequestKey, WakeList},
    schema::{Method, ValueForms},
    types::{AnyId, CallError, Delivery, Lane, LeaveReason, Limit, Limits, PeerId, Reason, Result},
    wire::{CallKind, RequestFrame},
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
    /// The requests to the server whose timeouts have not started yet.
    untimed: Vec<Range<u64>>,
    spare_cells: CellPool,
    /// The requests that the game has cancelled, or whose streams it has read from, since the last flush.
    touched: Arc<WakeList<RequestKey>>,
    /// The frames that the next flush must send.
    unsent: Vec<(PeerId, Lane, RequestFrame<'static>)>,
    pub(crate) deferred: DeferredAnswers,
    pub(crate) streams: ServedStreams,
    /// The replies that have failed since the last report.
    failed_replies: Vec<FailedReply>,
    /// The replies that failed before that, and which the game still held.
    held_failures: VecDeque<FailedReply>,
    limits: Limits,
}

impl PendingCalls {
    pub(crate) fn new(limits: &Limits, poller: &Waker) -> Self {
        Self {
            requests: Requests::default(),
            untimed: Vec::new(),
            spare_cells: CellPool::default(),
            touched: WakeList::new(poller.clone()),
            unsent: Vec::new(),
            deferred: DeferredAnswers::new(poller.clone()),
            streams: ServedStreams::new(poller.clone()),
            failed_replies: Vec::new(),
            held_failures: VecDeque::new(),
            limits: limits.clone(),
        }
    }

    /// Notes that `peer` must answer a call that is about to be sent, and returns the kind of the call's frame.
    #[inline]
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
        Ok(CallKind::Ask { request: self.open_request(reply, peer, call.method, method) })
    }

    /// Fails if the call expects an answer, and has been cancelled or `peer` has too many calls to answer already.
    #[inline]
    pub(crate) fn check_can_ask(&self, call: &OutgoingCall, peer: PeerId) -> Result<(), Reason> {
        let Some(reply) = &call.reply else { return Ok(()) };
        if reply.cell.is_cancelled() {
            return Err(Reason::Cancelled);
        }
        if !self.has_room_to_ask(peer) {
            return Err(Reason::OverLimit(Limit::PendingReplies));
        }
        Ok(())
    }

    #[inline]
    fn has_room_to_ask(&self, peer: PeerId) -> bool {
        self.requests.count_to(peer) < self.limits.pending_replies
    }

    /// Starts to wait for an answer from `peer`, and returns the number that the answer must carry. `number` is the
    /// method's number on the wire.
    #[inline]
    pub(crate) fn open_request(&mut self, reply: ExpectedReply, peer: PeerId, method: &Method, number: usize) -> u64 {
        self.open_request_on(reply, peer, number, method.lane, method.descriptor.streams)
    }

    /// Works like [`open_request`](Self::open_request), for a method that this build may lack.
    #[inline]
    pub(crate) fn open_request_on(
        &mut self,
        ExpectedReply { cell, deadline }: ExpectedReply,
        peer: PeerId,
        method: usize,
        lane: Lane,
        is_stream: bool,
    ) -> u64 {
        cell.set_request(&self.touched, (peer, self.requests.next_number()));
        self.requests.open(PendingRequest { cell, peer, method, lane, is_stream, is_pooled: false }, deadline)
    }

    /// The number of the next request to `peer`, unless `peer` has too many, or a cancellation must be sent first.
    #[inline]
    pub(crate) fn next_request(&self, peer: PeerId) -> Option<u64> {
        (self.has_room_to_ask(peer) && !self.has_request_frames()).then(|| self.requests.next_number())
    }

    /// Returns a cell for the [next request](Self::next_request) to the server.
    #[inline]
    pub(crate) fn next_cell(&mut self, method: &'static str, target: AnyId, options: CodecOptions) -> Arc<ReplyCell> {
        self.spare_cells.take(method, target, options, &self.touched, (PeerId::SERVER, self.requests.next_number()))
    }

    /// Opens the request of the [next cell](Self::next_cell), on the main log. Its timeout starts with the next poll or
    /// flush, which saves reading the clock for each call.
    #[inline(always)] // For the `pipelined` benchmark.
    pub(crate) fn open_direct_request(&mut self, cell: Arc<ReplyCell>, method: usize) {
        let request = PendingRequest { cell, peer: PeerId::SERVER, method, lane: 0, is_stream: false, is_pooled: true };
        let number = self.requests.open(request, None);
        match self.untimed.last_mut() {
            Some(numbers) if numbers.end == number => numbers.end += 1,
            _ => self.untimed.push(number..number + 1),
        }
    }

    pub(crate) fn start_timeouts(&mut self, now: Duration) {
        let deadline = now.saturating_add(self.limits.reply_timeout);
        for numbers in self.untimed.drain(..) {
            self.requests.set_deadline(numbers, PeerId::SERVER, deadline);
        }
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
        match self.read_value(received, request.method, forms) {
            Ok(value) => {
                let is_small = !value.spilled();
                request.cell.end(Ok(value));
                if request.is_pooled && is_small {
                    self.spare_cells.put(request.cell);
                }
            }
            Err(reason) => self.fail_reply(&request.cell, from, reason, false),
        }
    }

    /// Restores the names in an answer, or in an item of a stream.
    #[inline(always)] // For the `pipelined` benchmark.
    fn read_value(&self, received: &[u8], method: usize, forms: &ValueForms) -> Result<Encoded, Reason> {
        let max_bytes = self.limits.message_bytes;
        match forms.answer(method).expand(received, &mut Vec::new(), (Limit::MessageBytes, max_bytes))? {
            value if value.len() <= max_bytes => Ok(Encoded::from_slice(value)),
            _ => Err(Reason::OverLimit(Limit::MessageBytes)),
        }
    }

    /// Handles a frame about a call that is under way. Returns whether it is an item that this machine has asked for.
    pub(crate) fn handle_request_frame(&mut self, from: PeerId, frame: RequestFrame<'_>, forms: &ValueForms) -> bool {
        match frame {
            RequestFrame::Cancel { request } => {
                self.deferred.cancel(from, request);
                self.streams.cancel(from, request);
            }
            RequestFrame::Credit { request, cost } => self.streams.handle_credit((from, request), cost),
            RequestFrame::Item { request: number, value } => {
                let Some(request) = self.requests.get(number, from).filter(|it| it.is_stream) else { return false };
                let item = self.read_value(value, request.method, forms);
                let received =
                    item.and_then(|it| request.cell.receive_item(it, value.len(), self.limits.decoded_bytes));
                let Err(reason) = received else { return true };
                if let Some(request) = self.requests.close(number, from) {
                    self.give_up(number, &request, reason);
                }
            }
        }
        false
    }

    /// Fails a request that has been closed on this machine, and cancels it on the other.
    fn give_up(&mut self, number: u64, request: &PendingRequest, reason: Reason) {
        self.fail_reply(&request.cell, request.peer, reason, false);
        self.unsent.push((request.peer, request.lane, RequestFrame::Cancel { request: number }));
    }

    /// Whether a flush has something to do about the calls that are under way.
    #[inline]
    pub(crate) fn has_unsent(&self) -> bool {
        self.has_request_frames() || self.streams.has_work()
    }

    #[inline]
    pub(crate) fn has_request_frames(&self) -> bool {
        self.touched.has_keys() || !self.unsent.is_empty()
    }

    /// Returns the cancellations and the credit that peers must be sent, each with its lane.
    pub(crate) fn take_request_frames(&mut self) -> Vec<(PeerId, Lane, RequestFrame<'static>)> {
        for (peer, number) in self.touched.take() {
            let Some(PendingRequest { cell, lane, .. }) = self.requests.get(number, peer) else { continue };
            let lane = *lane;
            let frame = if cell.is_cancelled() {
                self.requests.close(number, peer);
                RequestFrame::Cancel { request: number }
            } else {
                RequestFrame::Credit { request: number, cost: cell.take_credit() as u64 }
            };
            self.unsent.push((peer, lane, frame));
        }
        mem::take(&mut self.unsent)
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

    /// Fails and cancels the calls whose deadline has passed.
    pub(crate) fn fail_overdue(&mut self, now: Duration) {
        for (number, request) in self.requests.close_overdue(now) {
            self.give_up(number, &request, Reason::TimedOut);
        }
        self.deferred.cancel_overdue(now);
    }

    /// Fails the replies that a peer was to send, and forgets the answers that it was to get.
    pub(crate) fn fail_pending_for(&mut self, peer: PeerId, reason: &LeaveReason, now: Duration) {
        for (_, request) in self.requests.close_all_to(peer) {
            self.fail_reply(&request.cell, peer, Reason::Disconnected(reason.clone()), false);
        }
        self.deferred.abandon(peer, now.saturating_add(self.limits.reply_timeout));
        self.streams.cancel_all_for(peer);
        if peer == PeerId::SERVER {
            // A client's next server must not get what was meant for the last one.
            self.unsent.retain(|(to, ..)| *to != peer);
        }
    }

    /// Fails if `peer` waits for too many answers to call this method, which returns a value or a stream.
    #[inline]
    pub(crate) fn check_can_defer(&self, peer: PeerId, method: &Method) -> Result<(), Reason> {
        if method.descriptor.streams && self.streams.count_for(peer) >= self.limits.streams {
            Err(Reason::OverLimit(Limit::Streams))
        } else if self.deferred.count_for(peer) >= self.limits.pending_replies {
            Err(Reason::OverLimit(Limit::PendingReplies))
        } else {
            Ok(())
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.requests.next_deadline().into_iter().chain(self.deferred.next_deadline()).min()
    }

    /// The number of answers that this machine waits for or has promised.
    pub(crate) fn len(&self) -> usize {
        self.requests.len() + self.deferred.len() + self.streams.len()
    }

    /// The number of entries in its other tables, for leak tests.
    pub(crate) fn table_entries(&self) -> usize {
        self.deferred.table_entries() + self.unsent.len()
    }
}
