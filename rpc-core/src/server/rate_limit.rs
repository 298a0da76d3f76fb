//! How much one client may send: the rates in `Limits`, and each method's `rate`.
//!
//! Calls above a rate are refused. A client that goes on until it is a whole burst in debt is disconnected.

use std::{mem, time::Duration};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{timers::Timers, token_bucket::TokenBucket};
use crate::{
    codec::Encoded,
    schema::Method,
    session::{LatestIn, LatestKey, NewestCall},
    types::{Handle, Limit, Limits, MethodIndex, PeerId, Result},
};

/// A client may use this many seconds' worth of a rate at once.
const BURST_SECONDS: f64 = 5.0;

/// When a call that has passed its checks may run.
#[derive(Debug, PartialEq)]
pub(super) enum Turn {
    Now,
    /// It is a `latest` call that is not the newest, or that has replaced a delayed one.
    NotNow,
    /// It is a `latest` call that has been delayed until this time, and needs a timer.
    At(Duration),
}

/// The newest `latest` call that waits for its method's `rate`.
pub(super) struct DelayedCall {
    pub(super) method: &'static Method,
    pub(super) handle: Handle,
    pub(super) args: Encoded,
    pub(super) sent: Duration,
}

pub(super) struct RateLimiter {
    calls: TokenBucket,
    bytes: TokenBucket,
    /// The bytes that this client's calls add to the backlog of another client that is behind.
    relayed: TokenBucket,
    last_recipient: PeerId,
    is_held_back: bool,
    /// When the client was last heard from, or was last given credit for downtime.
    counted_until: Duration,
    /// The calls that the client was sent, less those that it has reported as failed.
    reportable_calls: u64,
    methods: FxHashMap<MethodIndex, TokenBucket>,
    /// The downtime that a method is credited with when the client first calls it.
    first_call_credit: Duration,
    delayed: IndexMap<LatestKey, DelayedCall, FxBuildHasher>,
    /// When each delayed call may run.
    turns: Timers<LatestKey>,
}

impl RateLimiter {
    pub(super) fn new(limits: &Limits, now: Duration) -> Self {
        let bucket = |rate: f64, extra: usize| TokenBucket::new(rate, rate * BURST_SECONDS + extra as f64, now);
        Self {
            calls: bucket(limits.calls_per_second.into(), 0),
            // The burst is large enough for one message of the largest size.
            bytes: bucket(limits.bytes_per_second as f64, limits.message_bytes),
            // This one needs no such room, because a call runs first and is paid for afterwards.
            relayed: bucket(limits.relayed_bytes_per_second as f64, 0),
            last_recipient: PeerId::SERVER,
            is_held_back: false,
            counted_until: now,
            reportable_calls: 0,
            methods: FxHashMap::default(),
            first_call_credit: Duration::ZERO,
            delayed: IndexMap::default(),
            turns: Timers::new(),
        }
    }

    /// Returns the limit of the first bucket for which `test` holds.
    #[inline]
    fn find_limit(&self, test: impl Fn(&TokenBucket) -> bool) -> Option<Limit> {
        let check = |bucket: &TokenBucket, limit: Limit| test(bucket).then_some(limit);
        check(&self.calls, Limit::CallsPerSecond).or_else(|| check(&self.bytes, Limit::BytesPerSecond))
    }

    /// Call it whenever something from the client is about to be handled.
    pub(super) fn refill(&mut self, now: Duration) {
        self.counted_until = now;
        for bucket in [&mut self.calls, &mut self.bytes, &mut self.relayed] {
            bucket.refill(now);
        }
    }

    /// Allows for the messages that piled up while the server could not hear the client. No stretch of time is
    /// credited twice. Unused credit from before is kept up to `carry_over`.
    pub(super) fn credit_downtime(&mut self, downtime: Duration, carry_over: Duration, now: Duration) {
        let downtime = downtime.min(now.saturating_sub(mem::replace(&mut self.counted_until, now)));
        for bucket in [&mut self.calls, &mut self.bytes, &mut self.relayed].into_iter().chain(self.methods.values_mut())
        {
            bucket.credit_downtime(downtime, carry_over, now);
        }
        self.first_call_credit = self.first_call_credit.min(carry_over) + downtime;
    }

    /// Counts a frame. Fails if the client is so far over a limit that it must be disconnected.
    #[inline]
    pub(super) fn count_bytes(&mut self, bytes: usize) -> Result<(), Limit> {
        self.bytes.spend(bytes);
        self.find_limit(TokenBucket::is_in_debt)
            .and_then(|_| self.find_limit(TokenBucket::is_over_hard_limit))
            .map_or(Ok(()), Err)
    }

    /// Counts a call. Fails if the call must be refused.
    #[inline]
    pub(super) fn count_call(&mut self) -> Result<(), Limit> {
        self.calls.spend(1);
        self.find_limit(TokenBucket::is_in_debt).map_or(Ok(()), Err)
    }

    /// How many calls are within the limits, if their frames take at most `bytes` together.
    pub(super) fn affordable_calls(&self, bytes: usize) -> usize {
        if self.bytes.available() >= bytes { self.calls.available() } else { 0 }
    }

    /// Counts calls that were [affordable](Self::affordable_calls).
    pub(super) fn count_calls(&mut self, calls: usize, bytes: usize) {
        self.calls.spend(calls);
        self.bytes.spend(bytes);
    }

    /// Counts the bytes that this client's call added to the backlog of `recipient`.
    pub(super) fn count_relayed_bytes(&mut self, recipient: PeerId, bytes: usize) {
        self.relayed.spend(bytes);
        self.last_recipient = recipient;
    }

    /// The peer that this client has burdened beyond `relayed_bytes_per_second`, if it has.
    pub(super) fn overloaded_recipient(&self) -> Option<PeerId> {
        self.relayed.is_in_debt().then_some(self.last_recipient)
    }

    /// Notes that the server has left this client's calls waiting.
    pub(super) fn note_held_back(&mut self) {
        self.is_held_back = true;
    }

    /// Call it before the client's turn. Calls that piled up while the client was held back are not its fault.
    pub(super) fn begin_turn(&mut self, now: Duration) {
        if mem::take(&mut self.is_held_back) {
            // The relayed bytes get no such credit, since they are what the client is waiting to pay for.
            let relayed = self.relayed;
            self.credit_downtime(Duration::MAX, Duration::MAX, now);
            self.relayed = relayed;
        }
    }

    #[inline]
    pub(super) fn note_call_sent(&mut self) {
        self.reportable_calls += 1;
    }

    /// Counts the client's report that a call failed, and says whether to handle it. Each call that the client was
    /// sent allows one report. Any further report counts as a call.
    pub(super) fn count_report(&mut self) -> bool {
        let was_sent = self.reportable_calls > 0;
        self.reportable_calls -= u64::from(was_sent);
        was_sent || self.count_call().is_ok()
    }

    /// Applies a method's `rate` to a call that is not `latest`. Above the rate, the call is refused.
    pub(super) fn check_rate(&mut self, method: MethodIndex, rate: f32, now: Duration) -> Result<(), Limit> {
        let bucket = self.methods.entry(method).or_insert_with(|| {
            TokenBucket::new(rate.into(), rate.max(1.0).into(), now).with_credit(self.first_call_credit)
        });
        if bucket.try_take(now) { Ok(()) } else { Err(Limit::Rate) }
    }

    /// Applies a method's `rate` to a `latest` call. Above the rate, the call is delayed, and replaces any call that
    /// was delayed before.
    pub(super) fn delay_latest(
        &mut self,
        key: LatestKey,
        newest: &mut NewestCall,
        rate: f32,
        now: Duration,
        call: impl FnOnce() -> DelayedCall,
    ) -> Turn {
        if now >= newest.not_before {
            newest.not_before = now + Duration::from_secs_f32(rate.recip());
            self.delayed.swap_remove(&key);
            Turn::Now
        } else if self.delayed.insert(key, call()).is_none() {
            self.turns.set(newest.not_before, key);
            Turn::At(newest.not_before)
        } else {
            Turn::NotNow
        }
    }

    /// Returns the delayed calls whose turn has come, or with `all` every one of them.
    pub(super) fn poll_delayed(&mut self, latest: &mut LatestIn, now: Duration, all: bool) -> Vec<DelayedCall> {
        let mut due = Vec::new();
        while let Some(key) = self.turns.poll(if all { Duration::MAX } else { now }) {
            let Some(call) = self.delayed.swap_remove(&key) else { continue };
            let (Some(newest), Some(rate)) = (latest.get_mut(key), call.method.descriptor.rate) else { continue };
            if all || now >= newest.not_before {
                newest.not_before = now + Duration::from_secs_f32(rate.recip());
                due.push(call);
            } else {
                self.delayed.insert(key, call);
            }
        }
        due
    }
}

#[cfg(test)]
mod tests;
