//! The path of a client's call on the server, from its frame to its answer.

use std::{mem, time::Duration};

use smallvec::SmallVec;

use super::{
    arguments::ArgumentBuffers,
    authorize::authorize,
    call_order::Origin,
    call_runs::{CallRuns, method_with_runs},
    metrics::{Direction, Metrics},
    peers::TurnEnd,
    predicted_calls::PredictedCalls,
    prefetch::{Work, prefetch_call, prefetch_parts},
    rate_limit::{DelayedCall, Turn},
};
use crate::{
    events::Emitter,
    invoke::{Answer, CallInfo, InvokeResult, UserState},
    rpc::{CallLabel, ReplyTo, ResolvedCall},
    schema::{Method, registry},
    session::{Batch, Source},
    store::Store,
    types::{CallError, Delivery, LeaveReason, PeerKey, Reason, Result, RunsOn},
    wire::{CallFrame, Cursor, Frame, Malformed, Notice, read_refusal},
    world::{ServerSide, World},
};

/// How many calls are read, and prefetched, before the first of them runs.
pub(super) const CALL_BATCH: usize = 256;
/// After a method has been repeated this often, the calls that follow are tried as a run.
const RUN_HINT: usize = 4;

/// Calls that follow one another in a batch, each with the length of its frame.
type Calls<'a> = SmallVec<[(CallFrame<'a>, usize); CALL_BATCH]>;

/// Reads and prefetches up to `max_calls`. It stops early where a run may begin, but not for a run that begins with the
/// first call, because that has just been tried.
#[inline(always)] // For the `methods` benchmark.
fn read_calls<'a>(cursor: &mut Cursor<'a>, max_calls: usize, store: &Store, metrics: &Metrics, calls: &mut Calls<'a>) {
    let mut repeats = 0;
    while calls.len() < max_calls {
        let before = cursor.0.len();
        let Some(call) = CallFrame::read_if_next(cursor) else { break };
        prefetch_call(store, metrics, &call);
        let is_repeat = calls.last().is_some_and(|(last, _)| last.method == call.method);
        repeats = if is_repeat { repeats + 1 } else { 0 };
        calls.push((call, before - cursor.0.len()));
        if repeats == RUN_HINT && calls.len() > RUN_HINT + 1 && method_with_runs(call.method).is_some() {
            break;
        }
    }
}

impl World<ServerSide> {
    /// Runs one client's messages, up to `messages_per_poll`.
    pub(super) fn handle_messages(&mut self, peer: PeerKey, mut state: UserState<'_>) -> Result<TurnEnd, LeaveReason> {
        let mut allowance = self.env.limits().messages_per_poll;
        let mut end = TurnEnd::Done;
        self.side.peers[peer].limiter().begin_turn(self.env.now());
        while !self.side.peers[peer].is_leaving() {
            if allowance == 0 {
                return Ok(TurnEnd::OutOfMessages);
            }
            // A client that is held back still has its datagrams read, because they carry its acknowledgements.
            let inbound = self.side.peers[peer].inbound();
            let batch = if end == TurnEnd::HeldBack { inbound.poll_datagram() } else { inbound.poll_batch()? };
            let Some(batch) = batch else { return Ok(end) };
            self.side.peers[peer].limiter().refill(self.env.now());
            let (unread, is_held_back) = self.handle_batch(peer, &batch, &mut allowance, state.as_deref_mut())?;
            if is_held_back && !batch.is_datagram() {
                self.side.peers[peer].limiter().note_held_back();
                end = TurnEnd::HeldBack;
            }
            // Calls in a datagram may be lost, so they are dropped instead of waiting.
            let unread = if is_held_back && batch.is_datagram() { 0 } else { unread };
            self.side.peers[peer].inbound().finish(batch, unread);
        }
        Ok(TurnEnd::Done)
    }

    /// Handles up to `allowance` frames of a batch. Returns how many bytes are left, and whether that is because the
    /// client is held back.
    fn handle_batch(
        &mut self,
        peer: PeerKey,
        batch: &Batch,
        allowance: &mut usize,
        mut state: UserState<'_>,
    ) -> Result<(usize, bool), LeaveReason> {
        if batch.frames.is_empty() {
            return Err(Malformed("a batch is empty").into());
        }
        let mut cursor = Cursor(&batch.frames);
        let sent = batch.sent.min(self.server_time);
        let origin = if matches!(batch.source, Source::Lane(0)) { Origin::Log } else { Origin::Other };
        while !cursor.0.is_empty() && *allowance > 0 && !self.side.peers[peer].is_leaving() {
            let runs = CallRuns { world: self, peer, origin, sent };
            if let Some(ran @ 1..) = runs.run_next(&mut cursor, CALL_BATCH.min(*allowance), state.as_deref_mut()) {
                *allowance -= ran;
                continue;
            }
            let mut calls = Calls::new();
            read_calls(&mut cursor, CALL_BATCH.min(*allowance), &self.store, &self.side.metrics, &mut calls);
            if calls.is_empty() {
                *allowance -= 1;
                cursor = self.handle_other_frame(peer, batch.source, sent, cursor, state.as_deref_mut())?;
                continue;
            }
            let handled = self.handle_calls(peer, &calls, origin, sent, state.as_deref_mut())?;
            *allowance -= handled;
            if handled < calls.len() {
                return Ok((cursor.0.len() + calls[handled..].iter().map(|(_, bytes)| bytes).sum::<usize>(), true));
            }
        }
        Ok((cursor.0.len(), false))
    }

    /// Handles a frame that is not a call, and returns what follows it.
    #[inline(never)]
    fn handle_other_frame<'a>(
        &mut self,
        key: PeerKey,
        source: Source,
        sent: Duration,
        cursor: Cursor<'a>,
        mut state: UserState<'_>,
    ) -> Result<Cursor<'a>, LeaveReason> {
        self.run_queued(state.as_deref_mut());
        let (frame, rest) = Frame::read(cursor)?;
        let peer = &mut self.side.peers[key];
        // The server sets the pace of a stream that it reads, so its items do not count against the client.
        if let (Frame::Request(frame), Source::Lane(_)) = (frame, source)
            && self.pending.handle_request_frame(peer.id(), frame, peer.capabilities().server_forms())
        {
            return Ok(rest);
        }
        peer.limiter().count_bytes(cursor.0.len() - rest.0.len()).map_err(LeaveReason::OverLimit)?;
        match (frame, source) {
            (Frame::Request(_), Source::Lane(_)) => {}
            (Frame::Answer { request, value }, Source::Lane(_)) => {
                self.pending.handle_answer(peer.id(), request, Ok(value), peer.capabilities().server_forms());
                self.run_reply_callbacks(state);
            }
            (Frame::Refusal { request, method, handle, reason }, Source::Lane(_)) => {
                let method = registry().methods.get(method).ok_or(Malformed("a refusal of no known method"))?;
                if method.descriptor.to == RunsOn::Server {
                    return Err(Malformed("a refusal of a method that runs only on the server").into());
                }
                if request != 0 || peer.limiter().count_report() {
                    let label = CallLabel { method: &method.name, target: self.objects.store.id_of(handle) };
                    self.pending.handle_refusal(peer.id(), request, label, read_refusal(reason), &mut self.executor);
                    self.run_reply_callbacks(state);
                }
            }
            (Frame::Goodbye { reason }, Source::Lane(_)) => peer.handle_goodbye(reason),
            (Frame::Notice(notice), Source::Lane(0)) => {
                if let Some(Notice::Mismatches(incompatibilities)) = Notice::read(notice)
                    && peer.note_incompatibility_report()
                {
                    self.executor.report_incompatibilities(peer.id(), &incompatibilities);
                }
            }
            (Frame::Ping { sent }, Source::Datagram { arrived, .. }) => {
                self.side.peers.mark_for_flush(key).handle_ping(sent, arrived)
            }
            (Frame::Ack { lane, batches }, _) => self.side.peers.mark_for_flush(key).handle_ack(lane, batches),
            (Frame::MotionAck { first, frames }, _) => self.side.replicator.handle_motion_ack(key, first, frames),
            (Frame::View(millis), Source::Lane(0)) => peer.call_order().handle_view(millis),
            (Frame::Copies { first, frames }, Source::Datagram { .. }) if registry().predicts => {
                PredictedCalls { world: self, peer: key }.handle_copies(first, frames, sent, state)?;
            }
            _ => return Err(Malformed("a frame that a client may not send there").into()),
        }
        Ok(rest)
    }

    /// Returns how many of the calls it has dealt with. The others must wait, because the client is held back.
    #[inline(never)]
    pub(super) fn handle_calls(
        &mut self,
        key: PeerKey,
        calls: &[(CallFrame<'_>, usize)],
        origin: Origin,
        sent: Duration,
        mut state: UserState<'_>,
    ) -> Result<usize, LeaveReason> {
        let mut answer = Answer::default();
        let mut arguments = ArgumentBuffers::default();
        let predicts = registry().predicts;
        for (turn, &(call, bytes)) in calls.iter().enumerate() {
            let guess = |(call, _): &(CallFrame<'_>, usize)| *self.store.cached_location(call.handle);
            prefetch_parts(&self.store, self.side.replicator.interest(), Work::Call, calls, turn, guess);
            self.run_queued(state.as_deref_mut());
            if self.side.peers.is_anyone_behind() && self.side.peers.must_hold_back(key, call.request() != 0) {
                return Ok(turn);
            }
            let peer = &mut self.side.peers[key];
            if peer.is_leaving() {
                break;
            }
            peer.limiter().count_bytes(bytes).map_err(LeaveReason::OverLimit)?;
            if !predicts || (PredictedCalls { world: self, peer: key }).take(call, origin, sent, state.as_deref_mut()) {
                self.handle_call(key, call, sent, state.as_deref_mut(), &mut answer, &mut arguments);
            }
        }
        Ok(calls.len())
    }

    /// Checks a client's call, and then runs, delays or refuses it.
    #[inline(always)] // For the `methods` benchmark.
    fn handle_call<'a>(
        &mut self,
        key: PeerKey,
        mut frame: CallFrame<'a>,
        sent: Duration,
        state: UserState<'_>,
        answer: &mut Answer,
        buffers: &'a mut ArgumentBuffers,
    ) {
        let peer = &mut self.side.peers[key];
        let method = registry().methods.get(frame.method);
        let reply_to = ReplyTo::new(peer.id(), &frame, method.map_or(0, |method| method.lane));
        let within_limits = peer.limiter().count_call();
        let Some(method) = method else {
            let reason = Reason::Mismatch("the server has no method of that number".into());
            return self.refuse(reply_to, CallError::new(format!("method {}", frame.method), None, reason));
        };
        self.side.metrics.count(method, Direction::In, 1, frame.args.len());
        if let Err(limit) = within_limits {
            return self.reject_call(reply_to, method, Reason::OverLimit(limit));
        }
        if method.has_names || peer.rounds_floats() {
            match buffers.translate(method, frame.args, peer, &self.env) {
                Ok(args) => frame.args = args,
                Err(reason) => return self.reject_call(reply_to, method, reason),
            }
        }
        let call = match self.resolve_call(key, reply_to, method, frame.args, sent) {
            Ok(call) => call,
            Err(reason) => return self.reject_call(reply_to, method, reason),
        };
        if method.descriptor.rate.is_some() || method.descriptor.delivery == Delivery::Latest {
            match self.side.peers[key].check_rate(method, frame, sent, &self.objects.store, self.env.now()) {
                Ok(Turn::Now) => {}
                Ok(Turn::NotNow) => return,
                Ok(Turn::At(time)) => return self.side.peers.wake_for_delayed_call(key, time),
                Err(limit) => return self.reject_call(reply_to, method, Reason::OverLimit(limit)),
            }
        }
        self.run_client_call(key, &reply_to, &call, state, answer);
    }

    /// Finds the target of a client's call, and checks everything but the rates.
    #[inline(always)] // For the `methods` benchmark.
    pub(super) fn resolve_call<'a>(
        &self,
        caller: PeerKey,
        reply_to: ReplyTo,
        method: &'static Method,
        args: &'a [u8],
        sent: Duration,
    ) -> Result<ResolvedCall<'a>, Reason> {
        let part = authorize(&self.store, self.side.replicator.interest(), caller, method, reply_to.handle)?;
        let info = CallInfo { target: self.store.part(part).id, caller: reply_to.peer, sent };
        method.check_args_size(args, self.env.limits().message_bytes)?;
        if method.descriptor.returns.is_some() {
            method.check_streams(self.side.peers[caller].capabilities().streams)?;
            self.pending.check_can_defer(reply_to.peer, method)?;
        }
        Ok(ResolvedCall { part, method, info, args })
    }

    #[cold]
    pub(super) fn reject_call(&mut self, reply_to: ReplyTo, method: &'static Method, reason: Reason) {
        // A datagram may cross its target's despawn on the way, which is nobody's fault.
        if reason != Reason::NoTarget || method.descriptor.delivery == Delivery::Reliable || reply_to.request != 0 {
            self.refuse(reply_to, CallError::new(method.name.as_str(), self.store.id_of(reply_to.handle), reason));
        }
    }

    /// Runs a client's buffered predicted calls and delayed `latest` calls whose turn has come, or with `all` every one.
    pub(super) fn run_delayed_calls(&mut self, peer: PeerKey, all: bool, mut state: UserState<'_>) {
        PredictedCalls { world: self, peer }.run_buffered(all, state.as_deref_mut());
        for DelayedCall { method, handle, args, sent } in self.side.peers[peer].poll_delayed(self.env.now(), all) {
            let reply_to =
                ReplyTo { peer: self.side.peers[peer].id(), request: 0, method: method.index.get(), handle, lane: 0 };
            self.run_queued(state.as_deref_mut());
            match self.resolve_call(peer, reply_to, method, &args, sent) {
                Ok(call) => self.run_client_call(peer, &reply_to, &call, state.as_deref_mut(), &mut Answer::default()),
                Err(reason) => self.reject_call(reply_to, method, reason),
            }
        }
    }

    /// Runs a client's call that has passed its checks. The job queue must be empty, or a queued despawn could remove
    /// the target before the call runs.
    #[inline(always)] // For the `methods` benchmark.
    pub(super) fn run_client_call(
        &mut self,
        caller: PeerKey,
        reply_to: &ReplyTo,
        call: &ResolvedCall<'_>,
        state: UserState<'_>,
        answer: &mut Answer,
    ) {
        let is_metered = self.side.peers.is_anyone_behind();
        if is_metered {
            self.side.peers.relay_meter().start(reply_to.peer, &self.objects.store);
        }
        let result = self.run_chain(
            state,
            #[inline(always)] // For the `methods` benchmark.
            |world, mut state| {
                if let Some(allow_if) = call.method.descriptor.allow_if
                    && !world.call_generated(call, state.as_deref_mut(), answer, allow_if)?
                {
                    return Err(Reason::NotAllowed.into());
                }
                world.run_here(call, None, state, answer)
            },
        );
        if is_metered {
            self.side.peers.stop_relay_meter(&self.objects.store);
        }
        if reply_to.request != 0 || result.is_err() || call.method.descriptor.returns.is_some() {
            self.end_client_call(caller, reply_to, call, result, answer);
        }
    }

    /// Answers or refuses a call that has run. Call it after the whole chain, so that the call's effects come first.
    #[inline(never)]
    fn end_client_call(
        &mut self,
        caller: PeerKey,
        to: &ReplyTo,
        call: &ResolvedCall<'_>,
        result: InvokeResult,
        answer: &mut Answer,
    ) {
        match (result, answer.value(self.env.max_send_bytes())) {
            (Ok(()), Some(value)) if to.request != 0 => self.ordered().write_answer(caller, *to, Ok(value)),
            (Ok(()), _) => self.finish_call(to, call, answer),
            (Err(reason), _) => {
                self.refuse(*to, CallError::new(call.method.name.as_str(), Some(call.info.target), *reason))
            }
        }
        self.env.recycle(mem::take(&mut answer.bytes));
    }

    /// Runs a method's body on the server. A `to = all` method is then sent on, unless it panicked: to `only`, or else to
    /// every peer that sees the object.
    #[inline(always)] // For the `methods` benchmark.
    pub(super) fn run_here(
        &mut self,
        call: &ResolvedCall<'_>,
        only: Option<PeerKey>,
        state: UserState<'_>,
        answer: &mut Answer,
    ) -> InvokeResult {
        let descriptor = call.method.descriptor;
        let is_broadcast = descriptor.to == RunsOn::All;
        if is_broadcast && descriptor.delivery == Delivery::Reliable {
            self.ordered().prepare_broadcast(call.part);
        }
        self.invoke(call, state, answer)?;
        self.executor.emit_call(call, &self.env);
        if is_broadcast {
            let (replicator, context) = self.replication();
            let (recipients, bytes) = replicator.broadcast(context, call, only);
            self.side.metrics.count(call.method, Direction::Out, recipients, bytes);
        }
        Ok(())
    }
}
