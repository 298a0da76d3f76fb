//! Tells a client when its steps are due.

use std::{mem, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    store::{PartKey, Store},
    types::{AnyId, Handle, Pace, STEP_SLACK},
};

/// How much faster or slower than the local clock the steps may come, while they catch up with the server's clock.
const MAX_DRIFT: f64 = 0.05;
/// When the estimate of the server's clock jumps, the steps catch up on no more than this many seconds.
const MAX_ERROR: f64 = 0.1;

/// The stretch of time that one step stands for.
#[derive(Clone, Copy)]
pub(in crate::client) struct Turn {
    pace: Pace,
    number: u64,
}

impl Turn {
    /// How much of the turn has passed at this time of the step clock, from 0 to 1.
    pub(super) fn progress(self, time: Duration) -> f32 {
        (self.pace.turns(time) - self.number as f64).clamp(0.0, 1.0) as f32
    }
}

struct PartSteps {
    /// When the turn of the last step began.
    stepped_until: Duration,
    /// It is known once the part has made a step.
    pace: Option<Pace>,
    unconfirmed: u64,
}

impl PartSteps {
    /// The last turn for which no step is due. Turns that are older than the slack are lost.
    fn last_turn(&self, pace: Pace, time: Duration) -> u64 {
        pace.turn_at(self.stepped_until).max(pace.turn_at(time).saturating_sub(pace.steps_in(STEP_SLACK)))
    }
}

#[derive(Default)]
pub(in crate::client) struct StepClock {
    /// It runs at the speed of the server's clock, but evenly.
    time: Duration,
    /// How many seconds `time` has yet to gain.
    error: f64,
    /// The local time and the server's time at the last poll.
    last_poll: Option<(Duration, Duration)>,
    /// The parts whose types have a pace.
    parts: FxHashMap<Handle, PartSteps>,
    /// The objects that have appeared in this poll.
    appeared: Vec<AnyId>,
}

impl StepClock {
    pub(in crate::client) fn time(&self) -> Duration {
        self.time
    }

    /// Call it at the start of each poll. `may_step` says whether this client may step a part.
    pub(in crate::client) fn advance(
        &mut self,
        now: Duration,
        server_time: Duration,
        window: Duration,
        store: &Store,
        may_step: impl Fn(PartKey) -> bool,
    ) {
        if let Some((before, server_before)) = self.last_poll.replace((now, server_time)) {
            let elapsed = now.saturating_sub(before).as_secs_f64();
            self.error += server_time.saturating_sub(server_before).as_secs_f64() - elapsed;
            self.error = self.error.clamp(-MAX_ERROR, MAX_ERROR);
            let gain = self.error.clamp(-MAX_DRIFT * elapsed, MAX_DRIFT * elapsed);
            self.error -= gain;
            self.time += Duration::from_secs_f64(elapsed + gain);
        }
        self.parts.retain(|&handle, part| {
            let Some(key) = store.resolve(handle) else { return false };
            // The time behind a full window is lost. The server may have stepped through it, and would refuse it. The
            // same goes for the time in which the part was somebody else's.
            if part.pace.is_some_and(|pace| part.unconfirmed >= pace.steps_in(window)) || !may_step(key) {
                part.stepped_until = self.time;
            }
            true
        });
    }

    pub(super) fn note_appeared(&mut self, id: AnyId) {
        self.appeared.push(id);
    }

    /// Starts to count the turns of the parts that have appeared in this poll.
    pub(in crate::client) fn add_new_parts(&mut self, store: &Store) {
        for object in mem::take(&mut self.appeared).into_iter().filter_map(|id| store.find_object(id)) {
            for &part in store.object(object).parts.iter().filter(|part| part.type_entry().step.is_some()) {
                self.part_mut(store.part(part).handle);
            }
        }
    }

    fn part_mut(&mut self, handle: Handle) -> &mut PartSteps {
        self.parts.entry(handle).or_insert(PartSteps { stepped_until: self.time, pace: None, unconfirmed: 0 })
    }

    pub(in crate::client) fn steps_due(&self, handle: Handle, pace: Pace, window: Duration) -> u64 {
        let Some(part) = self.parts.get(&handle) else { return 0 };
        let due = pace.turn_at(self.time).saturating_sub(part.last_turn(pace, self.time));
        due.min(pace.steps_in(window).saturating_sub(part.unconfirmed))
    }

    /// Counts a step, and returns its turn. A step that is not due shares the current turn.
    pub(super) fn make_step(&mut self, handle: Handle, pace: Pace) -> Turn {
        let time = self.time;
        let part = self.part_mut(handle);
        let number = (part.last_turn(pace, time) + 1).min(pace.turn_at(time));
        *part = PartSteps { stepped_until: pace.start_of(number), pace: Some(pace), unconfirmed: part.unconfirmed + 1 };
        Turn { pace, number }
    }

    pub(super) fn confirm_step(&mut self, handle: Handle) {
        if let Some(part) = self.parts.get_mut(&handle) {
            part.unconfirmed = part.unconfirmed.saturating_sub(1);
        }
    }
}
