//! The order of the steps in a client's `poll`, `flush` and shutdown, and where each frame goes.

use std::{mem, time::Duration};

use super::{
    call_queue::ReceivedCall,
    clock::ServerClock,
    connection::ConnectionEvent,
    predicted_calls::PredictedCalls,
    replica::{BatchContext, MISPLACED_FRAME},
    state::ClientState,
};
use crate::{
    events::{Emitter, PeerEvent},
    invoke::UserState,
    link::LINGER,
    rpc::CallLabel,
    schema::registry,
    session::{Batch, FlushTime, NEXT_FLUSH, Source},
    types::{LeaveReason, Limit, PeerId, Reason, Result},
    wire::{Cursor, Frame, MAX_MISMATCHES, Malformed, Notice, Welcome, read_refusal},
    world::{ClientSide, World, deliver_mail, flush_calls_under_way},
};

/// A run of snapshots on the main log, which may span batches. No game code runs until the run ends, so that an
/// `Appeared` listener finds every object that arrived together with its own.
#[derive(Default)]
struct SnapshotRun {
    is_open: bool,
    /// The datagrams and the batches of channels whose turn came during the run.
    postponed: Vec<Batch>,
}

impl World<ClientSide> {
    pub(super) fn poll(&mut self, mut state: UserState<'_>) {
        self.env.begin_poll();
        self.read_clock();
        self.side.replica.begin_poll(self.objects.server_time);
        if registry().predicts {
            PredictedCalls(self).undo(state.as_deref_mut());
        }
        self.prepare_for_frame(state.as_deref_mut());
        self.flush_deferred();

        match self.receive(state.as_deref_mut()) {
            Ok(()) => {}
            Err(reason) if self.side.is_dropping => self.side.connection.close(reason, self.objects.server_time),
            Err(reason) => self.side.connection.redirect_or_close(reason, self.objects.server_time, &self.env),
        }
        self.handle_connection_events();
        self.side.write_recording(&mut self.executor);
        if !self.side.is_dropping {
            deliver_mail(self, state.as_deref_mut());
        }

        while let Some(call) = self.side.calls.poll_overdue(self.env.now()) {
            self.pending.fail_call(&call, Reason::TimedOut, &mut self.executor);
        }
        self.send_queued_calls();
        self.pending.fail_overdue(self.env.now());
        if !self.side.is_dropping {
            self.run_reply_callbacks(state.as_deref_mut());
        }
        self.pending.report_unread_failures(&mut self.executor);
        self.prepare_for_frame(state.as_deref_mut());
        if registry().predicts && !self.side.is_dropping {
            PredictedCalls(self).replay(state);
        }
    }

    pub(super) fn flush(&mut self) {
        if self.peer_id().is_none() || self.side.connection.close_reason().is_some() {
            // What was under way belonged to a session that is over, so it is only cleared away.
            return flush_calls_under_way(self);
        }
        self.read_clock();
        self.flush_deferred();
        flush_calls_under_way(self);
        let time = FlushTime { now: self.env.now(), server_time: self.server_time, moment: self.server_time, stamp: 0 };
        let ClientState { connection, clock, replica, prediction, .. } = &mut self.side;
        connection.flush(time, clock.ping_if_due(time.now), |packer| {
            while let Some(ack) = replica.poll_ack() {
                packer.pack(ack);
            }
            prediction.copies.flush(packer, time.now);
        });
        // The game's own calls fail at the limit, so only answers to a server that never reads can get this far.
        if self.side.connection.backlog_bytes() / 2 > self.env.limits().backlog_bytes {
            self.close(LeaveReason::OverLimit(Limit::BacklogBytes));
        }
    }

    /// Delivers what was called, and says goodbye. Calls that wait for the client to join get a little more time.
    pub(super) fn shut_down(&mut self) {
        self.side.is_dropping = true;
        let deadline = self.env.platform().now() + LINGER;
        while self.side.has_undelivered_calls()
            && self.env.now() < deadline
            && self.env.platform().can_block()
            && !self.side.connection.link().starves_server()
        {
            self.env.wait(None, NEXT_FLUSH);
            self.poll(None);
            self.flush();
        }
        self.flush();
        // A panic is a crash. If the server can recognize this player later, it must not think that the player quit.
        let may_come_back = self.env.platform().is_panicking() && self.side.connection.identifies_player();
        self.close(if may_come_back { LeaveReason::TimedOut } else { LeaveReason::Left });
    }

    pub(super) fn close(&mut self, reason: LeaveReason) {
        self.side.connection.close(reason, self.objects.server_time);
        self.handle_connection_events();
    }

    fn read_clock(&mut self) {
        self.env.read_clock();
        self.pending.start_timeouts(self.env.now());
        if self.peer_id().is_some() {
            self.set_server_time(self.server_time.max(self.side.clock.estimate(self.env.now())));
        }
    }

    /// Lets the listeners hear what the last frame did, and reverts what they and the game wrote to replicated fields.
    #[inline(always)] // For the `fanout` benchmark.
    pub(super) fn prepare_for_frame(&mut self, state: UserState<'_>) {
        self.side.replica.revert_local_writes(&mut self.objects.store);
        if self.side.is_dropping {
            self.executor.discard_queued();
        }
        self.run_queued(state);
        self.side.replica.revert_local_writes(&mut self.objects.store);
    }

    /// Handles everything that has arrived. Fails if the client must leave this server.
    fn receive(&mut self, mut state: UserState<'_>) -> Result<(), LeaveReason> {
        self.side.connection.receive(&self.env)?;
        self.handle_connection_events();
        let mut run = SnapshotRun::default();
        while let Some(batch) = self.side.connection.poll_batch()? {
            if let Some(recorder) = &mut self.side.recorder {
                recorder.batch(self.env.now(), &batch);
            }
            if run.is_open && !matches!(batch.source, Source::Lane(0)) {
                run.postponed.push(batch);
                continue;
            }
            self.handle_batch(&batch, &mut run, state.as_deref_mut())?;
            if let Source::Lane(0) = batch.source {
                self.side.prediction.end_batch(&mut self.objects.store);
            }
            self.side.connection.finish_batch(batch);
            if !run.is_open {
                self.run_early_calls(state.as_deref_mut());
            }
        }
        self.end_snapshot_run(&mut run, state)?;
        self.side.connection.finish_receive(&self.env)
    }

    /// Handles what waited for a run of snapshots. That must come before the main log goes on, and perhaps removes its
    /// targets.
    fn end_snapshot_run(&mut self, run: &mut SnapshotRun, mut state: UserState<'_>) -> Result<(), LeaveReason> {
        if !mem::take(&mut run.is_open) {
            return Ok(());
        }
        self.run_early_calls(state.as_deref_mut());
        for batch in mem::take(&mut run.postponed) {
            self.handle_batch(&batch, run, state.as_deref_mut())?;
            self.side.connection.finish_batch(batch);
        }
        Ok(())
    }

    /// Runs the calls that overtook the main log, if it has caught up with them.
    fn run_early_calls(&mut self, mut state: UserState<'_>) {
        while let Some(call) = self.side.calls.poll_early(self.side.connection.session().inbound.position()) {
            self.prepare_for_frame(state.as_deref_mut());
            self.run_call(call.as_received(), state.as_deref_mut());
        }
    }

    fn handle_connection_events(&mut self) {
        while let Some(event) = self.side.connection.poll_event() {
            match event {
                ConnectionEvent::Joined(welcome) => self.handle_welcome(*welcome),
                ConnectionEvent::Interrupted(peer) => self.executor.emit_peer(peer, PeerEvent::Interrupted),
                ConnectionEvent::Resumed(peer) => self.executor.emit_peer(peer, PeerEvent::Resumed),
                ConnectionEvent::Moving(peer, reason) => {
                    self.pending.fail_pending_for(PeerId::SERVER, &reason, self.env.now());
                    let to = if let LeaveReason::Moved(to) = reason { Some(to) } else { None };
                    self.executor.emit_peer(peer, PeerEvent::Moving { to });
                }
                // The listeners, the game's state and the queued calls are kept for the next server.
                ConnectionEvent::Reset => {
                    self.side.replica.reset(&mut self.objects.store, &mut self.executor);
                    self.side.calls.clear_early();
                    self.side.prediction.reset();
                    self.side.clock = ServerClock::default();
                    self.set_server_time(Duration::ZERO);
                }
                ConnectionEvent::Closed { peer, name, reason } => {
                    self.side.prediction.forget_calls();
                    self.pending.fail_pending_for(PeerId::SERVER, &reason, self.env.now());
                    self.send_queued_calls();
                    self.executor.emit_peer(peer, PeerEvent::Left { name, reason });
                }
            }
        }
    }

    fn handle_welcome(&mut self, welcome: Welcome) {
        let peer = welcome.peer;
        if let Some(recorder) = &mut self.side.recorder {
            recorder.welcome(self.env.now(), &welcome);
        }
        let round_trip = self.side.connection.stats().round_trip;
        self.side.clock.start(welcome.time_us, self.env.now(), round_trip);
        self.side.has_streams = welcome.streams;
        self.env.set_remote_message_limit(welcome.message_bytes);
        self.side.replica.start(peer, welcome.id_base, welcome.table, welcome.shapes);
        if registry().predicts && !self.side.is_replay {
            self.side.prediction.start(Duration::from_millis(welcome.prediction_ms).min(self.env.limits().prediction));
        }
        self.read_clock();
        self.side.replica.start_render_time(self.objects.server_time, round_trip / 2);
        let name = self.name().unwrap_or_default().into();
        self.executor.emit_peer(peer, PeerEvent::Joined { name });

        let incompatibilities: Vec<_> =
            self.side.replica.incompatibilities().iter().take(MAX_MISMATCHES).cloned().collect();
        if !incompatibilities.is_empty() {
            self.executor.report_incompatibilities(PeerId::SERVER, &incompatibilities);
            let outbound = &mut self.side.connection.session_mut().outbound;
            outbound.write(0, Notice::Mismatches(incompatibilities).frame(&mut Vec::new()));
        }
    }

    fn handle_batch(
        &mut self,
        batch: &Batch,
        run: &mut SnapshotRun,
        mut state: UserState<'_>,
    ) -> Result<(), LeaveReason> {
        let mut context = BatchContext::new(batch);
        let mut cursor = Cursor(&batch.frames);
        while !cursor.0.is_empty() {
            let (frame, rest) = Frame::read(cursor)?;
            let wire_bytes = mem::replace(&mut cursor, rest).0.len() - rest.0.len();
            let appearing = frame.appearing_object();
            let is_appear = appearing.is_some();
            let continues_run = (is_appear || frame.may_extend_snapshot()) && run.is_open;
            // No game code runs between the removals of a family, so that none sees a parent without its child.
            let continues_run = continues_run | (context.take_has_removed_child() && frame.is_removal());
            if !frame.is_continuation() && !continues_run {
                if run.is_open {
                    self.end_snapshot_run(run, state.as_deref_mut())?;
                }
                self.send_queued_calls();
                self.prepare_for_frame(state.as_deref_mut());
                run.is_open = is_appear;
            }
            let side = &mut self.side;
            if let Some(object) = appearing.filter(|_| registry().predicts) {
                side.prediction.handle_appear(side.replica.id_base().object(object));
            }
            match (frame, batch.source) {
                (Frame::Call(frame), Source::Lane(0)) if side.has_played(&self.objects.store, &frame) => {
                    context.note_call(frame.args);
                }
                (Frame::Call(frame), _) => {
                    context.note_call(frame.args);
                    let call = ReceivedCall { frame, sent: batch.sent, wire_bytes };
                    let is_ahead_of_log =
                        batch.is_datagram() && batch.after > side.connection.session().inbound.position();
                    if is_ahead_of_log && !side.replica.has_part(&self.objects.store, frame.handle) {
                        side.calls.push_early(call, batch.after);
                    } else {
                        self.run_call(call, state.as_deref_mut());
                    }
                }
                (Frame::State(frame), _) => {
                    side.replica.handle_frame(
                        &mut self.objects.store,
                        &mut self.executor,
                        frame,
                        wire_bytes,
                        &mut context,
                    )?;
                }
                (Frame::Answer { request, value }, Source::Lane(_)) => {
                    let forms = side.replica.forms();
                    self.pending.handle_answer(PeerId::SERVER, request, Ok(value), forms);
                    // While no game code has to run between them, the answers that follow need no preparation.
                    while !self.executor.has_work()
                        && let Some((request, value)) = Frame::read_answer_if_next(&mut cursor)
                    {
                        self.pending.handle_answer(PeerId::SERVER, request, Ok(value), forms);
                    }
                }
                (Frame::Refusal { request, method, handle, reason }, Source::Lane(_)) => {
                    let method = side
                        .replica
                        .schema_map()
                        .local_method(method)
                        .ok_or(Malformed("a refusal of no known method"))?;
                    let method = method.map_or("a method of another build", |method| &method.name);
                    let label = CallLabel { method, target: self.objects.store.id_of(handle) };
                    self.pending.handle_refusal(
                        PeerId::SERVER,
                        request,
                        label,
                        read_refusal(reason),
                        &mut self.executor,
                    );
                }
                (Frame::Request(frame), Source::Lane(_)) => {
                    self.pending.handle_request_frame(PeerId::SERVER, frame, side.replica.forms());
                }
                (Frame::Ran(number), Source::Lane(0)) => side.prediction.confirm(number),
                (Frame::Own(place), Source::Lane(0)) => side.prediction.expect_own(place),
                (Frame::Notice(notice), Source::Lane(0)) => side.connection.handle_notice(notice),
                (Frame::Goodbye { reason }, Source::Lane(0)) => side.connection.handle_goodbye(reason),
                (Frame::Pong { ping_sent, held, server_time }, Source::Datagram { arrived, .. }) => {
                    side.clock.handle_pong(ping_sent, held, server_time, arrived)
                }
                (Frame::Ack { lane, batches }, _) => side.connection.session_mut().outbound.acknowledge(lane, batches),
                _ => return Err(MISPLACED_FRAME.into()),
            }
            if matches!(frame, Frame::Answer { .. } | Frame::Refusal { .. }) && !self.side.is_dropping {
                self.run_reply_callbacks(state.as_deref_mut());
            }
        }
        Ok(())
    }
}
