//! The pace of a method whose calls are steps.

use std::time::Duration;

/// How late a step may be. `steps_due` catches up on this much, and a server waits this long for a client's step.
pub(crate) const STEP_SLACK: Duration = Duration::from_millis(250);

/// A number of steps per second. It divides any clock into numbered turns, one for each step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pace(f64);

impl Pace {
    /// Returns `None` for a number that the macro refuses, which only a peer's schema can hold.
    pub(crate) fn new(per_second: f32) -> Option<Self> {
        (1.0..=1_000.0).contains(&per_second).then_some(Self(per_second.into()))
    }

    /// The turns that have passed by `time`, with the share of the current one.
    pub(crate) fn turns(self, time: Duration) -> f64 {
        time.as_secs_f64() * self.0
    }

    /// The last turn that has begun by `time`.
    pub(crate) fn turn_at(self, time: Duration) -> u64 {
        // The slack keeps a rounding error from putting the start of a turn into the turn before.
        (self.turns(time) + 1e-4) as u64
    }

    pub(crate) fn start_of(self, turn: u64) -> Duration {
        Duration::from_secs_f64(turn as f64 / self.0)
    }

    /// The whole steps that fit into `time`, and at least one.
    pub(crate) fn steps_in(self, time: Duration) -> u64 {
        self.turn_at(time).max(1)
    }
}
