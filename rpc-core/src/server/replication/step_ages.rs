//! Dates the changes that steps have made by the turns of those steps, instead of by the flush that sends them.
//!
//! A flush holds now one step and now two. If its values were dated by the flush, a player would jerk in others' eyes.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::{session::FlushTime, types::Handle, wire::millis};

#[derive(Default)]
pub(super) struct StepAges {
    /// The turn of the last step that changed each part since the last flush, on the platform's clock.
    turns: FxHashMap<Handle, Duration>,
    /// For the current flush: how many milliseconds before its moment each of those turns was.
    ages: FxHashMap<Handle, i64>,
}

impl StepAges {
    pub(super) fn note_step(&mut self, part: Handle, turn: Duration) {
        let last = self.turns.entry(part).or_default();
        *last = turn.max(*last);
    }

    pub(super) fn begin_flush(&mut self, time: FlushTime) {
        let age = |turn: Duration| {
            let on_server_clock = time.server_time.saturating_sub(time.now.saturating_sub(turn));
            millis(time.moment).wrapping_sub(millis(on_server_clock)).cast_signed()
        };
        self.ages.clear();
        self.ages.extend(self.turns.drain().map(|(part, turn)| (part, age(turn))));
    }

    /// It is 0 for a part that no step has changed.
    #[inline]
    pub(super) fn get(&self, part: Handle) -> i64 {
        if self.ages.is_empty() { 0 } else { self.ages.get(&part).copied().unwrap_or(0) }
    }
}
