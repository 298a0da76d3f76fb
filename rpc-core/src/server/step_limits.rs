//! How many steps each caller may make on a part, and how many the server must make for a caller who is silent.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::types::{Handle, Limit, Pace, PeerId, Result, STEP_SLACK};

/// A number that rises by one at each turn, up to a limit.
#[derive(Clone, Copy)]
struct TurnCounter {
    count: u64,
    turn: u64,
}

impl TurnCounter {
    fn at(self, turn: u64, limit: u64) -> u64 {
        (self.count + turn.saturating_sub(self.turn)).min(limit)
    }

    /// Lowers the number by one. Returns false if it was 0.
    fn take(&mut self, turn: u64, limit: u64) -> bool {
        let count = self.at(turn, limit);
        *self = Self { count: count.saturating_sub(1), turn };
        count > 0
    }
}

struct PacedPart {
    pace: Pace,
    /// The turns that have passed without a step.
    lag: TurnCounter,
    /// The steps that each caller may still make.
    allowances: FxHashMap<PeerId, TurnCounter>,
    /// The same for every caller who is not listed.
    others: TurnCounter,
}

pub(super) struct StepLimits {
    parts: FxHashMap<Handle, PacedPart>,
    /// `Limits::prediction`.
    window: Duration,
}

impl StepLimits {
    pub(super) fn new(window: Duration) -> Self {
        Self { parts: FxHashMap::default(), window }
    }

    pub(super) fn add_part(&mut self, handle: Handle, pace: Pace, now: Duration) {
        let turn = pace.turn_at(now);
        let others = TurnCounter { count: full_allowance(pace, self.window), turn };
        let lag = TurnCounter { count: 0, turn };
        self.parts.insert(handle, PacedPart { pace, lag, allowances: FxHashMap::default(), others });
    }

    pub(super) fn remove_part(&mut self, handle: Handle) {
        self.parts.remove(&handle);
    }

    /// Counts a client's step. Fails if it is one too many.
    pub(super) fn count_client_step(&mut self, handle: Handle, caller: PeerId, now: Duration) -> Result<(), Limit> {
        let Some(PacedPart { pace, lag, allowances, others }) = self.parts.get_mut(&handle) else { return Ok(()) };
        let (turn, full) = (pace.turn_at(now), full_allowance(*pace, self.window));
        // Before the table grows, it forgets the callers who are no worse off than a new one.
        if allowances.len() == allowances.capacity() && !allowances.contains_key(&caller) {
            allowances.retain(|_, allowance| allowance.at(turn, full) < others.at(turn, full));
        }
        if !allowances.entry(caller).or_insert(*others).take(turn, full) {
            return Err(Limit::Rate);
        }
        lag.take(turn, max_lag(*pace));
        Ok(())
    }

    /// Counts a step of the server's own. It cuts every allowance, so that no caller can live the same time again.
    pub(super) fn count_server_step(&mut self, handle: Handle, now: Duration) {
        let Some(PacedPart { pace, lag, allowances, others }) = self.parts.get_mut(&handle) else { return };
        let (turn, full) = (pace.turn_at(now), full_allowance(*pace, self.window));
        lag.take(turn, max_lag(*pace));
        for allowance in allowances.values_mut().chain([others]) {
            allowance.take(turn, full);
            allowance.count = allowance.count.min(pace.steps_in(STEP_SLACK) + 1);
        }
    }

    pub(super) fn steps_due(&self, handle: Handle, now: Duration) -> u64 {
        let Some(PacedPart { pace, lag, .. }) = self.parts.get(&handle) else { return 0 };
        lag.at(pace.turn_at(now), max_lag(*pace)).saturating_sub(pace.steps_in(STEP_SLACK))
    }

    pub(super) fn len(&self) -> usize {
        self.parts.len()
    }
}

/// An honest client can be a whole window ahead, and then catch up on the slack within one turn.
fn full_allowance(pace: Pace, window: Duration) -> u64 {
    pace.steps_in(window) + pace.steps_in(STEP_SLACK) + 1
}

/// The server waits for one slack, and then catches up on another at most.
fn max_lag(pace: Pace) -> u64 {
    2 * pace.steps_in(STEP_SLACK)
}
