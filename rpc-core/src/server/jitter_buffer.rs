//! Holds a client's predicted calls, so that its steps run evenly however unevenly they arrive.
//!
//! Each step waits for a turn of its part. A turn that finds no step is lost, so the buffer grows until it covers the
//! jitter. Once a second it shrinks by the steps that it never needed. All times are on the platform's clock.

use std::{collections::VecDeque, mem, time::Duration};

use rustc_hash::FxHashMap;

use super::call_order::LogPlace;
use crate::{
    codec::Encoded,
    rpc::ReplyTo,
    schema::Method,
    types::{Handle, Limit, Pace},
};

/// Beyond this much of one part's steps, or these other limits, the oldest calls run at once.
const MAX_DELAY: Duration = Duration::from_millis(100);
const MAX_CALLS: usize = 64;
const MAX_BYTES: usize = 64 << 10;
const SHRINK_INTERVAL: Duration = Duration::from_secs(1);

/// What the limits made of a call when it arrived.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accepted,
    Refused(Limit),
    /// The caller could not make this step yet. A call before it may change that, so it is judged when it runs.
    Postponed,
}

pub(super) struct BufferedCall {
    pub(super) method: &'static Method,
    pub(super) reply_to: ReplyTo,
    /// The arguments as they travelled.
    pub(super) args: Encoded,
    pub(super) sent: Duration,
    pub(super) place: LogPlace,
    pub(super) verdict: Verdict,
    /// The poll before the one that received the call. The turns up to then were lost.
    pub(super) arrived_after: Duration,
}

impl BufferedCall {
    /// It is `None` unless the call is a step that needs a turn.
    fn pace(&self) -> Option<Pace> {
        self.method.pace().filter(|_| self.verdict == Verdict::Accepted)
    }
}

#[derive(Default)]
pub(super) struct JitterBuffer {
    calls: VecDeque<BufferedCall>,
    bytes: usize,
    /// The last turn that each part has used.
    last_turns: FxHashMap<Handle, Duration>,
    /// The fewest steps that any poll has left here since the buffer last shrank.
    least_steps: usize,
    /// How many steps must still run early, so that the buffer shrinks.
    surplus: usize,
    measured_at: Duration,
    shrinks_at: Duration,
    /// The turn for which a timer has been set.
    timer: Duration,
}

impl JitterBuffer {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn push(&mut self, mut call: BufferedCall, now: Duration) {
        self.measure(now);
        // After a long sleep of the server, a step must not take a turn from the start of that sleep.
        call.arrived_after = call.arrived_after.max(now.saturating_sub(MAX_DELAY));
        self.bytes += call.args.len();
        self.calls.push_back(call);
    }

    /// Returns the oldest call if it is due, or with `all` in any case. A step comes with the time of its turn.
    pub(super) fn poll(&mut self, now: Duration, all: bool) -> Option<(BufferedCall, Option<Duration>)> {
        self.measure(now);
        let turn = self.next_turn();
        if turn.is_some_and(|turn| turn > now) {
            if !all && self.surplus == 0 && !self.is_overfull() {
                return None;
            }
            self.surplus = self.surplus.saturating_sub(1);
        }
        let call = self.calls.pop_front()?;
        self.bytes -= call.args.len();
        // A step that runs early shares the current turn.
        let turn = call.pace().zip(turn).map(|(pace, turn)| turn.min(pace.start_of(pace.turn_at(now))));
        self.last_turns.extend(turn.map(|turn| (call.reply_to.handle, turn)));
        Some((call, turn))
    }

    /// Returns the time at which the oldest call is due, unless it has been returned before.
    pub(super) fn poll_timer(&mut self) -> Option<Duration> {
        self.next_turn().filter(|&turn| mem::replace(&mut self.timer, turn) != turn)
    }

    /// The turn of the oldest call, if that is a step.
    fn next_turn(&self) -> Option<Duration> {
        let call = self.calls.front()?;
        let pace = call.pace()?;
        let last = self.last_turns.get(&call.reply_to.handle).copied().unwrap_or_default();
        Some(pace.start_of(pace.turn_at(last.max(call.arrived_after)) + 1))
    }

    /// The buffer is checked after each push, so only the part of the newest call can have too many steps.
    fn is_overfull(&self) -> bool {
        let Some(newest) = self.calls.back() else { return false };
        let steps = || self.steps().filter(|step| step.reply_to.handle == newest.reply_to.handle).count() as u64;
        self.calls.len() > MAX_CALLS
            || self.bytes > MAX_BYTES
            || newest.pace().is_some_and(|pace| steps() > pace.turn_at(MAX_DELAY))
    }

    fn steps(&self) -> impl Iterator<Item = &BufferedCall> {
        self.calls.iter().filter(|call| call.pace().is_some())
    }

    /// Counts the steps that the last poll left, once in each poll.
    fn measure(&mut self, now: Duration) {
        if mem::replace(&mut self.measured_at, now) == now {
            return;
        }
        self.least_steps = self.least_steps.min(self.steps().count());
        self.surplus = self.surplus.min(self.calls.len());
        if now >= self.shrinks_at {
            self.shrinks_at = now + SHRINK_INTERVAL;
            self.surplus = mem::replace(&mut self.least_steps, usize::MAX);
            self.last_turns.retain(|_, turn| *turn + 2 * SHRINK_INTERVAL > now);
        }
    }
}
