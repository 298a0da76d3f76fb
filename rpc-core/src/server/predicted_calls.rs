//! A predicted call's path on the server: from the main log or a copy, through the jitter buffer, to its confirmation.

use std::time::Duration;

use super::{
    arguments::ArgumentBuffers,
    authorize::authorize,
    call_order::{Origin, advance_view_time},
    jitter_buffer::{BufferedCall, Verdict},
    metrics::Direction,
    replication::Cause,
};
use crate::{
    codec::{Encode, Encoded},
    invoke::{Answer, UserState},
    rpc::ReplyTo,
    schema::{Method, registry},
    store::PartKey,
    types::{AnyId, Delivery, Handle, LeaveReason, PeerId, PeerKey, Reason, Result},
    wire::{CallFrame, CallKind, Cursor, Frame, Malformed},
    world::{Caller, EffectName, PredictingSide, Rewound, ServerSide, SpawnData, World},
};

/// The server, while it deals with one client's predicted calls.
pub(super) struct PredictedCalls<'a> {
    pub(super) world: &'a mut World<ServerSide>,
    pub(super) peer: PeerKey,
}

impl PredictedCalls<'_> {
    /// Takes the calls of a `Copies` frame that are next in order.
    pub(super) fn handle_copies(
        &mut self,
        first: u64,
        frames: &[u8],
        sent: Duration,
        mut state: UserState<'_>,
    ) -> Result<(), LeaveReason> {
        let (mut cursor, mut number, mut view_time) = (Cursor(frames), first, None);
        while !cursor.0.is_empty() {
            let frame;
            (frame, cursor) = Frame::read(cursor)?;
            match frame {
                Frame::View(millis) => advance_view_time(&mut view_time, millis),
                Frame::Call(call) if !matches!(call.kind, CallKind::Latest { .. }) => {
                    if number == self.world.side.peers[self.peer].call_order().next_number() {
                        let origin = Origin::Copy { view_time };
                        self.world.handle_calls(self.peer, &[(call, 0)], origin, sent, state.as_deref_mut())?;
                    }
                    number = number.saturating_add(1);
                }
                _ => return Err(Malformed("a copy of something that is no call of the main log").into()),
            }
        }
        Ok(())
    }

    /// Takes any call of the client's. Returns whether it is an ordinary call that must run now.
    #[inline(never)]
    pub(super) fn take(&mut self, call: CallFrame<'_>, origin: Origin, sent: Duration, state: UserState<'_>) -> bool {
        let peer = &mut self.world.side.peers[self.peer];
        let Some(place) = peer.call_order().take(&call, origin) else { return false };
        let method = registry().methods.get(call.method);
        let Some(method) = method.filter(|method| method.descriptor.predict) else {
            let is_ordered = method.is_none_or(|method| method.descriptor.delivery == Delivery::Reliable);
            if is_ordered && !peer.jitter_buffer().is_empty() {
                self.run_buffered(true, state);
            }
            return !self.world.side.peers[self.peer].is_leaving();
        };
        let reply_to = ReplyTo::new(peer.id(), &call, 0);
        let verdict = match peer.limiter().count_call() {
            Ok(()) => self.judge(method, call.handle),
            Err(limit) => Verdict::Refused(limit),
        };
        let World { side, env, .. } = self.world;
        side.metrics.count(method, Direction::In, 1, call.args.len());
        let (args, arrived_after) = (Encoded::from_slice(call.args), side.peers.previous_poll());
        let call = BufferedCall { method, reply_to, args, sent, place, verdict, arrived_after };
        side.peers[self.peer].jitter_buffer().push(call, env.now());
        self.run_buffered(false, state);
        false
    }

    /// Applies a method's `rate` or its `pace`.
    fn judge(&mut self, method: &'static Method, handle: Handle) -> Verdict {
        let World { objects, side, env, .. } = self.world;
        let peer = &mut side.peers[self.peer];
        let within_limit = if let Some(rate) = method.descriptor.rate {
            peer.limiter().check_rate(method.index, rate, env.now())
        } else if method.descriptor.pace.is_none() {
            Ok(())
        } else if authorize(&objects.store, side.replicator.interest(), self.peer, method, handle).is_ok() {
            side.replicator.step_limits_mut().count_client_step(handle, peer.id(), env.now())
        } else {
            return Verdict::Postponed;
        };
        within_limit.map_or_else(Verdict::Refused, |()| Verdict::Accepted)
    }

    /// Runs the buffered calls that are due, or with `all` every one of them. It stops if one of them ends the session.
    pub(super) fn run_buffered(&mut self, all: bool, mut state: UserState<'_>) {
        let now = self.world.env.now();
        let was_leaving = self.world.side.peers[self.peer].is_leaving();
        loop {
            self.world.run_queued(state.as_deref_mut());
            let peer = &mut self.world.side.peers[self.peer];
            if peer.is_leaving() != was_leaving {
                return;
            }
            let Some((call, turn)) = peer.jitter_buffer().poll(now, all) else { break };
            self.run(&call, turn, state.as_deref_mut());
        }
        let peers = &mut self.world.side.peers;
        if let Some(turn) = peers[self.peer].jitter_buffer().poll_timer() {
            peers.wake_for_delayed_call(self.peer, turn);
        }
    }

    /// Confirms a call, and then runs or refuses it.
    fn run(&mut self, call: &BufferedCall, turn: Option<Duration>, state: UserState<'_>) {
        let World { objects, side, env, .. } = self.world;
        let peer = &mut side.peers[self.peer];
        let clamp = |claimed| peer.call_order().clamp_view_time(claimed, objects.server_time, env.limits().rewind);
        side.view_time = call.place.view_time.map(clamp);
        let number = call.place.number.filter(|_| peer.capabilities().predicts);

        let mut writer = self.world.ordered();
        if let Some(number) = number {
            writer.confirm(self.peer, number);
        }
        writer.set_cause(Cause { caller: number.map(|_| self.peer), turn });
        if let Err(reason) = self.check_and_run(call, state) {
            self.world.reject_call(call.reply_to, call.method, reason);
        }
        self.world.ordered().set_cause(Cause::default());
    }

    fn check_and_run(&mut self, call: &BufferedCall, state: UserState<'_>) -> Result<(), Reason> {
        let BufferedCall { method, reply_to, sent, verdict, .. } = *call;
        let verdict = if verdict == Verdict::Postponed { self.judge(method, reply_to.handle) } else { verdict };
        if let Verdict::Refused(limit) = verdict {
            return Err(Reason::OverLimit(limit));
        }
        let mut buffers = ArgumentBuffers::default();
        let args = buffers.translate(method, &call.args, &self.world.side.peers[self.peer], &self.world.env)?;
        let call = self.world.resolve_call(self.peer, reply_to, method, args, sent)?;
        self.world.run_client_call(self.peer, &reply_to, &call, state, &mut Answer::default());
        Ok(())
    }
}

/// Counts a step that the server makes itself, and runs `step`. A step that was due is dated by the current turn.
pub(super) fn run_server_step<R>(
    world: &mut World<ServerSide>,
    method: &Method,
    handle: Handle,
    step: impl FnOnce(&mut World<ServerSide>) -> R,
) -> R {
    let now = world.env.now();
    let limits = world.side.replicator.step_limits_mut();
    let pace = method.pace().filter(|_| limits.steps_due(handle, now) > 0);
    limits.count_server_step(handle, now);
    let outer = world.side.replicator.cause();
    world.ordered().set_cause(Cause { turn: pace.map(|pace| pace.start_of(pace.turn_at(now))), ..outer });
    let result = step(world);
    world.ordered().set_cause(outer);
    result
}

/// The client that predicts the running method, if one does. A method that the server has called itself has none.
fn predicting_peer(world: &World<ServerSide>, caller: PeerId) -> Option<PeerKey> {
    world.side.replicator.cause().caller.filter(|_| caller != PeerId::SERVER)
}

impl PredictingSide for ServerSide {
    fn view_time(world: &World<Self>, caller: PeerId) -> Option<Duration> {
        world.side.view_time.filter(|_| caller != PeerId::SERVER)
    }

    fn rewind(world: &World<Self>, part: PartKey, field: usize, view_time: Duration) -> Rewound<'_> {
        world.side.replicator.history().rewind(part, world.store.part(part), field, view_time)
    }

    fn spawn(world: &mut World<Self>, caller: PeerId, place: u64, data: SpawnData) -> AnyId {
        let has_its_parent = data.parent.is_none_or(|(parent, _)| world.store.is_settled(parent));
        match predicting_peer(world, caller).filter(|_| !data.is_singleton() && has_its_parent) {
            Some(peer) => world.ordered().create_predicted(data, peer, place),
            None => world.spawn_data(data),
        }
    }

    fn emit(world: &mut World<Self>, caller: PeerId, name: EffectName, method: &'static Method, encode: Encode<'_>) {
        // Jobs run in order, so the mark holds for exactly the call between these two edits.
        let mark = predicting_peer(world, caller).map(|peer| (peer, name.place));
        world.edit(move |world| world.ordered().mark_next_broadcast(mark));
        Caller::call(world, name.target, method, encode);
        world.edit(|world| world.ordered().mark_next_broadcast(None));
    }
}
