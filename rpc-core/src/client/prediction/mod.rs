//! What a client keeps in order to predict its own calls. `../predicted_calls.rs` runs them.
//!
//! | To change | Open |
//! |---|---|
//! | Which calls are unconfirmed, and which effects they have played | this file |
//! | How calls are repeated in datagrams | `copies.rs` |
//! | When a step is due | `step_clock.rs` |
//! | What counts as a correction, and which parts ignore datagrams | `parts.rs` |
//! | How a predicted value is drawn | `smoother.rs` |
//! | The objects that predicted calls spawn | `stand_ins.rs` |

mod copies;
mod parts;
mod smoother;
mod stand_ins;
mod step_clock;

use std::{collections::VecDeque, mem, time::Duration};

use rustc_hash::FxHashSet;

use self::{
    copies::Copies,
    parts::PredictedParts,
    stand_ins::StandIns,
    step_clock::{StepClock, Turn},
};
pub(super) use self::{parts::Borrower, smoother::DrawContext};
use crate::{
    codec::Encoded,
    schema::Method,
    session::Outbound,
    store::Store,
    types::{AnyId, Handle, MethodIndex, Pace},
    wire::{CallFrame, Frame, millis},
    world::EffectName,
};

/// What an unconfirmed call counts against `backlog_bytes`, in addition to its arguments.
const CALL_OVERHEAD_BYTES: usize = 128;

/// A call that the server has been sent, and has not confirmed.
pub(super) struct PredictedCall {
    /// Its number on the main log.
    pub(super) number: u64,
    /// Unlike `number`, this does not start again with the next server. It names the call's stand-ins.
    pub(super) serial: u32,
    pub(super) method: &'static Method,
    pub(super) handle: Handle,
    pub(super) args: Encoded,
    pub(super) sent: Duration,
    pub(super) view_time: Duration,
    /// It is set for a step.
    pub(super) turn: Option<Turn>,
    /// It is false if the server's build predicts the method differently, or if the body has panicked.
    pub(super) may_run: bool,
    pub(super) played: FxHashSet<EffectName>,
}

/// An effect that waits for the end of the replay.
pub(super) struct Effect {
    pub(super) method: &'static Method,
    pub(super) target: AnyId,
    pub(super) args: Vec<u8>,
}

/// What the objects hold at this point of a frame.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Phase {
    /// The objects hold the prediction, so a new call runs at once.
    #[default]
    Applied,
    /// The objects hold the server's values.
    Undone,
    /// The unconfirmed calls are running again, and may play their effects.
    Replaying,
}

#[derive(Default)]
pub(super) struct Prediction {
    /// How far steps may be ahead of the server. It is `None` if the server confirms no calls.
    window: Option<Duration>,
    pub(super) phase: Phase,
    /// Oldest first.
    pub(super) calls: VecDeque<PredictedCall>,
    /// How many of the `calls` have run since the prediction was last undone.
    pub(super) applied: usize,
    /// The position in `calls` of the call whose body is running.
    pub(super) running: usize,
    /// The call that `Own` frames refer to.
    last_confirmed: Option<PredictedCall>,
    /// The place in an `Own` frame whose spawn or effect has not been read yet.
    own_place: Option<u64>,
    /// The number of the last call that was written to the main log, and of the last that was confirmed.
    sent: u64,
    pub(super) confirmed: u64,
    confirmed_at_replay: u64,
    last_serial: u32,
    /// The view time that the `View` frames on the main log add up to, in milliseconds.
    log_view_time: Option<u64>,
    bytes: usize,
    pub(super) effects: Vec<Effect>,
    pub(super) copies: Copies,
    pub(super) steps: StepClock,
    pub(super) parts: PredictedParts,
    pub(super) stand_ins: StandIns,
}

/// What the client knows about a call that it is about to write to the main log.
pub(super) struct NewCall<'a> {
    pub(super) method: &'static Method,
    /// Whether both builds predict the method alike.
    pub(super) is_agreed: bool,
    pub(super) pace: Option<Pace>,
    /// The arguments as this build's method takes them.
    pub(super) args: Encoded,
    pub(super) frame: CallFrame<'a>,
    pub(super) sent: Duration,
    pub(super) render_time: Duration,
}

impl Prediction {
    /// Begins a session.
    pub(super) fn start(&mut self, window: Duration) {
        self.window = Some(window).filter(|window| !window.is_zero());
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.window.is_some()
    }

    pub(super) fn window(&self) -> Duration {
        self.window.unwrap_or_default()
    }

    /// The memory that the unconfirmed calls take.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Forgets the unconfirmed calls, because the session is over. They may have run, so they are never sent again.
    pub(super) fn forget_calls(&mut self) {
        self.confirm(u64::MAX);
        (self.sent, self.confirmed, self.confirmed_at_replay) = (0, 0, 0);
        (self.last_confirmed, self.own_place, self.log_view_time) = (None, None, None);
        self.parts.release();
    }

    /// Also forgets the objects, because another server's are about to come.
    pub(super) fn reset(&mut self) {
        self.forget_calls();
        self.window = None;
        self.steps = StepClock::default();
        self.parts.clear();
    }

    #[inline]
    pub(super) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Counts a call on the main log that is no step, and that follows no unconfirmed call.
    #[inline]
    pub(super) fn count_call(&mut self) {
        self.sent += 1;
    }

    /// Counts a call on the main log that the server will not confirm. It is a step if it has a `pace`.
    pub(super) fn note_ordinary_call(&mut self, frame: CallFrame<'_>, pace: Option<Pace>) {
        if let Some(pace) = pace {
            self.steps.make_step(frame.handle, pace);
            self.steps.confirm_step(frame.handle);
        }
        self.sent += 1;
        // The server takes copies only in order, so the predicted calls after this one need a copy of it.
        if !self.calls.is_empty() {
            self.copies.push(self.sent, frame, None);
        }
    }

    /// Keeps a predicted call until it is confirmed, and writes its view time. The call's own frame must follow.
    pub(super) fn add_call(&mut self, call: NewCall<'_>, log: &mut Outbound) {
        let NewCall { method, is_agreed, pace, args, frame, sent, render_time } = call;
        let before = self.log_view_time.unwrap_or(0);
        let view_time = millis(render_time).max(before);
        if self.log_view_time.replace(view_time) != Some(view_time) {
            log.write(0, Frame::View(view_time - before));
        }
        self.sent += 1;
        self.last_serial = self.last_serial.wrapping_add(1);
        self.copies.push(self.sent, frame, Some(view_time));
        self.bytes += args.len() + CALL_OVERHEAD_BYTES;
        self.calls.push_back(PredictedCall {
            number: self.sent,
            serial: self.last_serial,
            method,
            handle: frame.handle,
            args,
            sent,
            view_time: Duration::from_millis(view_time),
            turn: pace.map(|pace| self.steps.make_step(frame.handle, pace)),
            may_run: is_agreed,
            played: FxHashSet::default(),
        });
    }

    /// Handles a `Ran` frame.
    pub(super) fn confirm(&mut self, number: u64) {
        self.confirmed = number.clamp(self.confirmed, self.sent);
        self.last_confirmed = None;
        for call in self.calls.drain(..self.calls.partition_point(|call| call.number <= number)) {
            self.bytes -= call.args.len() + CALL_OVERHEAD_BYTES;
            self.applied = self.applied.saturating_sub(1);
            if call.turn.is_some() {
                self.steps.confirm_step(call.handle);
            }
            self.last_confirmed = Some(call).filter(|call| call.number == number);
        }
        self.copies.confirm(if self.calls.is_empty() { u64::MAX } else { number });
    }

    /// Handles an `Own` frame.
    pub(super) fn expect_own(&mut self, place: u64) {
        self.own_place = Some(place);
    }

    /// Call it for each object that begins to appear. If it is a predicted call's own, it replaces the stand-in.
    pub(super) fn handle_appear(&mut self, id: AnyId) {
        self.steps.note_appeared(id);
        let place = self.own_place.take().and_then(|place| u16::try_from(place).ok());
        let Some((call, place)) = self.last_confirmed.as_ref().zip(place) else { return };
        let stand_in = AnyId::of_stand_in(call.serial, place);
        if !self.stand_ins.replace(stand_in, id) {
            return;
        }
        self.parts.inherit(stand_in, id);
        for call in self.calls.iter_mut().chain(&mut self.last_confirmed).filter(|call| !call.played.is_empty()) {
            let renamed =
                |name: EffectName| if name.target == stand_in { EffectName { target: id, ..name } } else { name };
            call.played = mem::take(&mut call.played).into_iter().map(renamed).collect();
        }
    }

    /// Call it for each call on the main log. Returns whether it is an effect that this client has played already.
    #[inline]
    pub(super) fn handle_call(&mut self, method_and_target: impl FnOnce() -> Option<(MethodIndex, AnyId)>) -> bool {
        let Some((place, call)) = self.own_place.take().zip(self.last_confirmed.as_ref()) else { return false };
        method_and_target().is_some_and(|(method, target)| call.played.contains(&EffectName { method, target, place }))
    }

    /// Call it after each batch of the main log, so that datagrams leave alone the predicted parts that it has brought.
    #[inline]
    pub(super) fn end_batch(&self, store: &mut Store) {
        self.parts.mark_predicted(store, self.confirmed_at_replay);
    }

    /// Lets datagrams change the parts whose calls are all confirmed. This waits for the replay, because a rounded value
    /// would otherwise count as one correction, and the exact one as another.
    pub(super) fn release_confirmed_parts(&mut self, store: &mut Store) {
        self.confirmed_at_replay = self.confirmed;
        self.end_batch(store);
    }

    /// The earliest time for which a replay may ask `seen`.
    pub(super) fn oldest_view_time(&self, render_time: Duration) -> Duration {
        let oldest = self.calls.front().map_or(render_time, |call| call.view_time);
        // A view time is in whole milliseconds, so that of the next call is a little before the render time.
        oldest.max(render_time.saturating_sub(2 * self.window())).saturating_sub(Duration::from_millis(1))
    }
}
