//! Decides whether a client's call may run.

use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Timer;
use crate::{
    pipeline::{dispatch::Run, latest::Key},
    reflection::{
        descriptor::{Lent, Occasion},
        registry::{Method, registry},
    },
    state::{bucket::Bucket, meter::Direction, reply::Answer, store::Part},
    surface::{
        calling::check_size,
        hub::Asker,
        world::{ServerSide, World},
    },
    vocabulary::{
        codec::Encoded,
        limits::{Limit, Limits},
        reason::Reason,
        route::{Callers, Delivery},
    },
    wire::frame::{CallFrame, CallKind},
};

const BURST_SECONDS: f64 = 5.0;

/// What one client may still do.
pub(super) struct Guard {
    calls: Bucket,
    bytes: Bucket,
    relayed: Bucket,
    last_burden: usize,
    /// When the client was last heard from, or last given credit.
    counted_until: Duration,
    /// The calls that the client was sent, less those that it reported as failed.
    pub(super) reportable_calls: u64,
    rates: FxHashMap<usize, Bucket>,
    /// The newest `latest` calls that wait for their method's `rate`, with their send times.
    delayed: IndexMap<Key, (Encoded, Duration), FxBuildHasher>,
}

impl Guard {
    pub(super) fn new(limits: &Limits, now: Duration) -> Self {
        // One message at the limit always fits.
        let bytes =
            |rate: usize| Bucket::new(rate as f64, rate as f64 * BURST_SECONDS + limits.message_bytes as f64, now);
        let calls = f64::from(limits.calls_per_second);
        Self {
            calls: Bucket::new(calls, calls * BURST_SECONDS, now),
            bytes: bytes(limits.bytes_per_second),
            relayed: bytes(limits.relayed_bytes_per_second),
            last_burden: 0,
            counted_until: now,
            reportable_calls: 0,
            rates: FxHashMap::default(),
            delayed: IndexMap::default(),
        }
    }

    #[inline]
    fn find(&self, test: impl Fn(&Bucket) -> bool) -> Option<Limit> {
        let passed = |bucket: &Bucket, limit: Limit| test(bucket).then_some(limit);
        passed(&self.calls, Limit::CallsPerSecond)
            .or_else(|| passed(&self.bytes, Limit::BytesPerSecond))
            .or_else(|| passed(&self.relayed, Limit::RelayedBytesPerSecond))
    }

    pub(super) fn refill(&mut self, now: Duration) {
        self.counted_until = now;
        [&mut self.calls, &mut self.bytes, &mut self.relayed].into_iter().for_each(|bucket| bucket.refill(now));
    }

    pub(super) fn excuse(&mut self, pause: Duration, kept: Duration, now: Duration) {
        let pause = pause.min(now.saturating_sub(std::mem::replace(&mut self.counted_until, now)));
        let all = [&mut self.calls, &mut self.bytes, &mut self.relayed].into_iter().chain(self.rates.values_mut());
        all.for_each(|bucket| bucket.excuse(pause, kept, now));
    }

    /// Counts what arrived. Fails with the limit that the client keeps passing although it is refused.
    #[inline]
    pub(super) fn count_bytes(&mut self, bytes: usize) -> Result<(), Limit> {
        self.bytes.spend(bytes);
        self.find(Bucket::is_in_debt).and_then(|_| self.find(Bucket::is_bankrupt)).map_or(Ok(()), Err)
    }

    #[inline]
    fn count_call(&mut self) -> Result<(), Limit> {
        self.calls.spend(1);
        let Some(limit) = self.find(Bucket::is_in_debt) else { return Ok(()) };
        if limit == Limit::RelayedBytesPerSecond {
            // Had it run, it might have cost as much as the last one.
            self.relayed.spend(self.last_burden);
        }
        Err(limit)
    }

    /// Whether a report of a failed call is to be believed. One about a call that was never sent counts as a call.
    pub(super) fn count_report(&mut self) -> bool {
        let was_sent = self.reportable_calls > 0;
        self.reportable_calls -= u64::from(was_sent);
        was_sent || self.count_call().is_ok()
    }

    fn count_burden(&mut self, bytes: usize) {
        if bytes > 0 {
            self.relayed.spend(bytes);
            self.last_burden = bytes;
        }
    }

    fn count_rated(&mut self, method: &Method, rate: f32, now: Duration) -> Result<(), Reason> {
        let bucket =
            self.rates.entry(method.index).or_insert_with(|| Bucket::new(rate.into(), rate.max(1.0).into(), now));
        if bucket.try_take(now) { Ok(()) } else { Err(Reason::OverLimit(Limit::Rate)) }
    }
}

impl World<ServerSide> {
    /// Takes a call from the client in `slot`.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        slot: usize,
        call: CallFrame<'_>,
        sent: Duration,
        lent: Lent<'_>,
        answer: &mut Answer,
    ) {
        let peer = &mut self.side.peers[slot];
        let method = registry().methods.get(call.method);
        let lane = method.map_or(0, |method| method.lane);
        let asker = Asker { peer: peer.id, request: call.request(), method: call.method, handle: call.handle, lane };
        let within_limits = peer.guard.count_call();
        let Some(method) = method else {
            let reason = Reason::Mismatch("the server has no method of that number".into());
            return self.refuse(asker, format!("method {}", call.method).into(), None, reason);
        };
        self.side.meter.count(method, Direction::In, 1, call.args.len());
        if let Err(limit) = within_limits {
            return self.turn_down(asker, method, Reason::OverLimit(limit));
        }
        let run = match self.check_rights(slot, asker, method, call.args, sent) {
            Ok(run) => run,
            Err(reason) => return self.turn_down(asker, method, reason),
        };
        if method.descriptor.rate.is_some() || method.descriptor.delivery == Delivery::Latest {
            match self.check_turn(slot, method, call, sent) {
                Ok(true) => {}
                Ok(false) => return,
                Err(reason) => return self.turn_down(asker, method, reason),
            }
        }
        self.run_admitted(slot, &asker, &run, lent, answer);
    }

    #[cold]
    fn turn_down(&mut self, asker: Asker, method: &'static Method, reason: Reason) {
        // A datagram that crosses its target's despawn is nobody's fault.
        if reason != Reason::NoTarget || method.descriptor.delivery == Delivery::Reliable || asker.request != 0 {
            let target = self.store.resolve(asker.handle).map(|at| self.store.part(at).id);
            self.refuse(asker, method.name.as_str().into(), target, reason);
        }
    }

    #[inline(always)]
    fn check_rights<'a>(
        &self,
        slot: usize,
        by: Asker,
        method: &'static Method,
        args: &'a [u8],
        sent: Duration,
    ) -> Result<Run<'a>, Reason> {
        if method.descriptor.from == Callers::Server {
            return Err(Reason::WrongDirection);
        }
        let Some(at) = self.store.resolve(by.handle).filter(|at| at.of() == method.of) else {
            return Err(Reason::NoTarget);
        };
        let Part { object, id: target, .. } = *self.store.part(at);
        // An owner always sees its object. One that is not seen reads as one that is not there.
        if self.side.interest.owner(object) != Some(slot) {
            if !self.side.interest.sees(slot, object) {
                return Err(Reason::NoTarget);
            }
            if method.descriptor.from == Callers::Owner {
                return Err(Reason::NotOwner);
            }
        }
        check_size(method, args, self.hub.limits.message_bytes)?;
        if method.descriptor.returns.is_some() {
            self.check_owed(by.peer)?;
        }
        Ok(Run { at, method, occasion: Occasion { target, caller: by.peer, sent }, args })
    }

    /// Applies the method's `rate` and, for a `latest` call, "the newest wins". Says whether it runs now.
    fn check_turn(
        &mut self,
        slot: usize,
        method: &Method,
        call: CallFrame<'_>,
        sent: Duration,
    ) -> Result<bool, Reason> {
        let (peer, now, rate) = (&mut self.side.peers[slot], self.hub.now, method.descriptor.rate);
        let (CallKind::Latest { stamp, .. }, Delivery::Latest) = (call.kind, method.descriptor.delivery) else {
            return rate.map_or(Ok(()), |rate| peer.guard.count_rated(method, rate, now)).map(|()| true);
        };
        let (key, store) = (Key { handle: call.handle, method: method.index, caller: 0 }, &self.objects.store);
        let Some(newest) = peer.session.latest_in.accept(key, stamp, |handle| store.resolve(handle).is_some()) else {
            return Ok(false);
        };
        let Some(rate) = rate else { return Ok(true) };
        if now >= newest.not_before {
            newest.not_before = now + Duration::from_secs_f32(rate.recip());
            peer.guard.delayed.swap_remove(&key);
            return Ok(true);
        }
        let (not_before, id) = (newest.not_before, peer.id);
        if peer.guard.delayed.insert(key, (Encoded::from_slice(call.args), sent)).is_none() {
            self.side.set_timer(not_before, Timer::Rate(id));
        }
        Ok(false)
    }

    /// Runs the client's delayed `latest` calls whose turn has come; all of them if it is `leaving`.
    pub(super) fn run_delayed(&mut self, slot: usize, leaving: bool, mut lent: Lent<'_>) {
        let (peer, now) = (&mut self.side.peers[slot], self.hub.now);
        let (id, mut due) = (peer.id, Vec::new());
        peer.guard.delayed.retain(|&key, call| {
            let Some(newest) = peer.session.latest_in.get_mut(key) else { return false };
            let is_due = leaving || now >= newest.not_before;
            if let Some(rate) = registry().methods[key.method].descriptor.rate.filter(|_| is_due) {
                newest.not_before = now + Duration::from_secs_f32(rate.recip());
                due.push((key, std::mem::take(call)));
            }
            !is_due
        });
        for (Key { handle, method, .. }, (args, sent)) in due {
            let asker = Asker { peer: id, request: 0, method, handle, lane: 0 };
            let method = &registry().methods[method];
            self.settle(lent.as_deref_mut());
            match self.check_rights(slot, asker, method, &args, sent) {
                Ok(run) => self.run_admitted(slot, &asker, &run, lent.as_deref_mut(), &mut Answer::default()),
                Err(reason) => self.turn_down(asker, method, reason),
            }
        }
    }

    /// Nothing may be queued, or the target could go between its check and its run.
    #[inline(always)]
    fn run_admitted(&mut self, slot: usize, asker: &Asker, run: &Run<'_>, lent: Lent<'_>, answer: &mut Answer) {
        let is_anyone_behind = self.side.peers.behind > 0;
        if is_anyone_behind {
            self.publish_changes();
            self.side.peers.begin_serving(slot);
        }
        // The answer goes out after all that the call leads to, so that its effects arrive first.
        let result = self.chain(
            lent,
            #[inline(always)]
            |world, mut lent| {
                if let Some(allow_if) = run.method.descriptor.allow_if
                    && !world.enter(run, lent.as_deref_mut(), answer, allow_if)?
                {
                    return Err(Reason::NotAllowed.into());
                }
                world.run_here(run, None, lent, answer)
            },
        );
        if is_anyone_behind {
            self.publish_changes();
            let burden = self.side.peers.end_serving();
            self.side.peers[slot].guard.count_burden(burden);
        }
        match result {
            Ok(()) => self.conclude(asker, run, answer),
            Err(reason) => self.refuse(*asker, run.method.name.as_str().into(), Some(run.occasion.target), *reason),
        }
    }
}
