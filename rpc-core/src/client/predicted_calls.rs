//! A predicted call's path on a client: it runs at once, and each `poll` undoes and replays it until it is confirmed.

use std::{mem, time::Duration};

use super::{
    prediction::{Borrower, DrawContext, Effect, Phase, PredictedCall},
    state::ClientState,
};
use crate::{
    codec::Encode,
    events::{Emitter, Fault},
    invoke::{Answer, CallInfo, UserState},
    rpc::ResolvedCall,
    schema::{Method, registry},
    store::{PartKey, Store},
    types::{AnyId, CallError, Callers, PeerId},
    world::{ClientSide, EffectName, PredictingSide, Rewound, SpawnData, World},
};

/// Only the oldest calls are predicted, so that a long outage cannot make each frame slower than the last.
const MAX_PREDICTED_CALLS: usize = 256;

/// A client, while it runs its predicted calls.
pub(super) struct PredictedCalls<'a>(pub(super) &'a mut World<ClientSide>);

/// Whether the method's `from =` lets this client call it on a part. Only the server checks `allow_if` and `rate`.
pub(super) fn may_call(store: &Store, me: PeerId, method: &Method, part: PartKey) -> bool {
    method.descriptor.from == Callers::Anyone || store.object(store.part(part).object).owner == me
}

pub(super) fn draw_context(world: &World<ClientSide>) -> DrawContext {
    DrawContext { time: world.side.prediction.steps.time(), options: world.env.options() }
}

impl PredictedCalls<'_> {
    /// Takes the prediction back, so that the objects can take the server's values.
    pub(super) fn undo(&mut self, state: UserState<'_>) {
        let me = self.0.peer_id();
        // The stand-ins that the frame loop has made must appear while they are still there.
        let World { objects, executor, side, .. } = self.0;
        if side.prediction.stand_ins.has_new() && !side.is_dropping {
            side.prediction.stand_ins.announce(&objects.store, executor);
            self.0.run_queued(state);
        }
        let World { objects, side: ClientState { prediction, replica, .. }, env, .. } = self.0;
        prediction.phase = Phase::Undone;
        prediction.stand_ins.undo(&mut objects.store);
        prediction.parts.undo(&mut objects.store);
        let may_step = |part: PartKey| {
            let step = me.zip(part.type_entry().step);
            step.is_some_and(|(me, (method, _))| may_call(&objects.store, me, &registry().methods[method], part))
        };
        prediction.steps.advance(env.now(), objects.server_time, prediction.window(), &objects.store, may_step);
        replica.keep_samples_from(prediction.oldest_view_time(replica.interpolation().render_time()));
    }

    /// Runs the unconfirmed calls on top of the server's values, and then their effects and listeners.
    pub(super) fn replay(&mut self, mut state: UserState<'_>) {
        let cx = draw_context(self.0);
        let me = self.0.peer_id().unwrap_or_default();
        let World { objects, side: ClientState { prediction, .. }, .. } = self.0;
        prediction.phase = Phase::Replaying;
        prediction.steps.add_new_parts(&objects.store);
        prediction.release_confirmed_parts(&mut objects.store);
        prediction.parts.begin_replay(&objects.store, cx.time);
        let had_run = mem::take(&mut prediction.applied);
        self.run_until(had_run);

        // A call that runs for the first time changes the values too, but that is no correction.
        let World { objects, side: ClientState { prediction, replica, .. }, .. } = self.0;
        let window = prediction.window();
        prediction.parts.end_replay(&objects.store, me, window, replica.interpolation(), cx);
        self.run_until(MAX_PREDICTED_CALLS);

        let World { objects, executor, side: ClientState { prediction, .. }, .. } = self.0;
        prediction.parts.keep_values(&objects.store, prediction.confirmed + 1, cx.options);
        prediction.phase = Phase::Applied;
        prediction.stand_ins.announce(&objects.store, executor);
        for effect in mem::take(&mut prediction.effects) {
            self.play(&effect, state.as_deref_mut());
        }
        self.0.run_queued(state);
    }

    /// Runs the calls that the game has made since the last replay.
    pub(super) fn run_new(&mut self) {
        let prediction = &self.0.side.prediction;
        let Some(first) = prediction.calls.get(prediction.applied).filter(|_| prediction.phase == Phase::Applied)
        else {
            return;
        };
        let first = first.number;
        self.run_until(MAX_PREDICTED_CALLS);
        let World { objects, side, env, .. } = self.0;
        side.prediction.parts.keep_values(&objects.store, first, env.options());
    }

    /// Runs the calls that have not run since the undo, until `count` of them have.
    fn run_until(&mut self, count: usize) {
        while self.0.side.prediction.applied < count.min(self.0.side.prediction.calls.len()) {
            let prediction = &mut self.0.side.prediction;
            prediction.running = prediction.applied;
            prediction.applied += 1;
            self.run();
        }
    }

    fn run(&mut self) {
        let Some(me) = self.0.peer_id() else { return };
        let World { objects, side: ClientState { prediction, .. }, .. } = self.0;
        let PredictedCall { number, method, handle, sent, turn, may_run, .. } = prediction.calls[prediction.running];
        let store = &mut objects.store;
        let part = store.resolve(handle).filter(|part| part.type_index() == method.type_index);
        let Some(part) = part.filter(|&part| may_run && may_call(store, me, method, part)) else { return };
        // What the game has borrowed before is not this call's doing.
        prediction.parts.take_dirty(store);
        let args = mem::take(&mut prediction.calls[prediction.running].args);
        let info = CallInfo { target: store.part(part).id, caller: me, sent };
        let result = self.0.invoke(&ResolvedCall { part, method, info, args: &args }, None, &mut Answer::default());

        let cx = draw_context(self.0);
        let World { objects, executor, side: ClientState { prediction, replica, .. }, .. } = self.0;
        let call = &mut prediction.calls[prediction.running];
        call.args = args;
        if let Err(reason) = result {
            call.may_run = false;
            let error = CallError::new(method.name.as_str(), Some(info.target), *reason);
            executor.fault(PeerId::SERVER, Fault::dropped(error));
        }
        for key in prediction.parts.take_dirty(&mut objects.store) {
            prediction.parts.note_borrow(
                key,
                &mut objects.store,
                Borrower { number, turn },
                replica.interpolation(),
                cx,
            );
        }
    }

    /// Runs a `to = all` method as if the server had sent the call.
    fn play(&mut self, Effect { method, target, args }: &Effect, state: UserState<'_>) {
        let Some(part) = self.0.store.find_part(*target, method.type_index) else { return };
        let info = CallInfo { target: *target, caller: PeerId::SERVER, sent: self.0.server_time };
        let call = ResolvedCall { part, method, info, args };
        match self.0.run_in_turn(state, |world, state| world.invoke(&call, state, &mut Answer::default())) {
            Ok(()) => self.0.executor.emit_call(&call, &self.0.env),
            Err(reason) => {
                let error = CallError::new(method.name.as_str(), Some(*target), *reason);
                self.0.executor.fault(PeerId::SERVER, Fault::dropped(error));
            }
        }
    }
}

impl PredictingSide for ClientSide {
    fn view_time(world: &World<Self>, _: PeerId) -> Option<Duration> {
        let prediction = &world.side.prediction;
        Some(prediction.calls[prediction.running].view_time)
    }

    fn rewind(world: &World<Self>, part: PartKey, field: usize, view_time: Duration) -> Rewound<'_> {
        world.side.replica.interpolation().rewind(world.store.part(part).handle, field, view_time)
    }

    fn spawn(world: &mut World<Self>, _: PeerId, place: u64, data: SpawnData) -> AnyId {
        // A singleton's id is taken by the real one, so it has no stand-in.
        if data.is_singleton() {
            return data.parts[0].0.singleton_id();
        }
        let World { objects, side: ClientState { prediction, .. }, env, .. } = world;
        let PredictedCall { number, serial, .. } = prediction.calls[prediction.running];
        let id = AnyId::of_stand_in(serial, u16::try_from(place).unwrap_or(u16::MAX));
        for part in prediction.stand_ins.spawn(&mut objects.store, id, data, env.options()) {
            prediction.parts.note_spawn(part, &objects.store, number, env.options());
        }
        id
    }

    fn emit(world: &mut World<Self>, _: PeerId, name: EffectName, method: &'static Method, encode: Encode<'_>) {
        let World { objects, side: ClientState { prediction, .. }, env, .. } = world;
        let played = &mut prediction.calls[prediction.running].played;
        let is_due = prediction.phase == Phase::Replaying && !played.contains(&name);
        let mut args = Vec::new();
        // An effect that cannot be encoded fails on the server too, which reports it.
        if is_due && objects.store.has_part(name.target, method.type_index) && encode(&mut args, env.options()).is_ok()
        {
            played.insert(name);
            prediction.effects.push(Effect { method, target: name.target, args });
        }
    }
}
