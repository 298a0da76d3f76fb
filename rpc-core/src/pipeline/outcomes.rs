//! How a call ends: its answer goes out, or the reply that awaits one is given it.

use std::{borrow::Cow, collections::hash_map::Entry, mem};

use super::{dispatch::Run, outbound::Outbound, session::read_refusal};
use crate::{
    reflection::names::Unusable,
    state::{
        events::Fault,
        jobs::Outgoing,
        pending::Asked,
        reply::{Answer, Slot},
    },
    surface::{
        hub::{Asker, Owed},
        world::{Side, World},
    },
    vocabulary::{
        codec::{self, Encoded, NIL},
        id::{AnyId, PeerId},
        limits::Limit,
        reason::{CallError, LeaveReason, Reason},
        route::Delivery,
        text::clip,
    },
    wire::{
        frame::{CallKind, Frame},
        notice::MOST_MISMATCHES,
    },
};

/// The name of a call, for errors.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
}

pub(crate) fn write_outcome(log: &mut Outbound, to: Asker, outcome: Result<&[u8], Reason>) {
    let Asker { request, method, handle, lane, .. } = to;
    match outcome {
        Ok(value) => log.write(lane, Frame::Answer { request, value }),
        Err(reason) => {
            let reason = match reason {
                Reason::Panicked(_) => Reason::Panicked("its message is on the other machine".into()),
                other => other,
            };
            let mut bytes = Vec::new();
            codec::encode_own(&reason, &mut bytes);
            log.write(lane, Frame::Refusal { request, method, handle, reason: &bytes });
        }
    }
}

impl<S: Side> World<S> {
    /// Passes on what a handler returned, now or when it is there.
    #[inline(always)]
    pub(crate) fn conclude(&mut self, to: &Asker, run: &Run<'_>, answer: &mut Answer) {
        if to.request != 0 || run.method.descriptor.returns.is_some() {
            self.pass_on(*to, Named { method: &run.method.name, target: Some(run.occasion.target) }, answer);
        }
    }

    fn pass_on(&mut self, to: Asker, named: Named, answer: &mut Answer) {
        let failure = answer.failure.take();
        match answer.later.take() {
            Some(slot) if slot.has_ended() => self.pay(to, named, &slot),
            Some(slot) => {
                *self.hub.owed_to.entry(to.peer).or_default() += 1;
                self.hub.owed.watch(&slot.clone(), Owed { slot, to, method: named.method, target: named.target });
            }
            None if to.request == 0 => {}
            None => {
                let bytes = if answer.bytes.is_empty() { &[NIL] } else { &answer.bytes[..] };
                self.send_answer(to, named, failure.map_or(Ok(bytes), Err));
            }
        }
        if answer.bytes.capacity() > 0 {
            self.hub.recycle(mem::take(&mut answer.bytes));
        }
    }

    fn pay(&mut self, to: Asker, named: Named, slot: &Slot) {
        match slot.take().unwrap_or(Err(Reason::Unanswered)) {
            Ok(_) if to.request == 0 => {}
            Ok(bytes) => self.send_answer(to, named, Ok(&bytes)),
            // A handler may pass on the reply of another call. That one's refusal must not read as this one's.
            Err(reason) if !slot.error(reason.clone()).may_have_run() => {
                self.fault(to.peer, Fault::dropped(slot.error(reason)));
                self.send_answer(to, named, Err(Reason::Unanswered));
            }
            Err(reason) => self.send_answer(to, named, Err(reason)),
        }
    }

    fn send_answer(&mut self, to: Asker, named: Named, outcome: Result<&[u8], Reason>) {
        let too_large = Reason::OverLimit(Limit::MessageBytes);
        let outcome =
            outcome.and_then(|bytes| if bytes.len() > self.hub.sendable_bytes { Err(too_large) } else { Ok(bytes) });
        if let Err(reason) = &outcome {
            self.fault(to.peer, Fault::dropped(CallError::new(named.method, named.target, reason.clone())));
        }
        S::answer(self, to, outcome);
    }

    /// Sends the answers that were promised for later, and have been given.
    pub(crate) fn pay_what_is_owed(&mut self) {
        for Owed { slot, to, method, target } in self.hub.owed.take_ended() {
            if let Entry::Occupied(mut count) = self.hub.owed_to.entry(to.peer) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
            self.pay(to, Named { method, target }, &slot);
        }
    }

    /// Fails if a peer may not be owed another answer.
    #[inline]
    pub(crate) fn check_owed(&self, peer: PeerId) -> Result<(), Reason> {
        let owed = self.hub.owed_to.get(&peer).copied().unwrap_or(0);
        if owed < self.hub.limits.pending_replies { Ok(()) } else { Err(Reason::OverLimit(Limit::PendingReplies)) }
    }

    /// Tells both sides that another machine's call did not run to its end.
    #[cold]
    pub(crate) fn refuse(&mut self, to: Asker, method: Cow<'static, str>, target: Option<AnyId>, reason: Reason) {
        self.fault(to.peer, Fault::refused(CallError::new(method, target, reason.clone())));
        S::answer(self, to, Err(reason));
    }

    /// Notes that `peer` must answer a call that is about to be sent, and gives the kind of its frame.
    #[inline(always)]
    pub(crate) fn await_answer(&mut self, call: &mut Outgoing, peer: PeerId) -> Result<CallKind, Reason> {
        if call.reply.is_some() && self.hub.requests.count_to(peer) >= self.hub.limits.pending_replies {
            return Err(Reason::OverLimit(Limit::PendingReplies));
        }
        let Some(reply) = call.reply.take() else { return Ok(CallKind::Plain) };
        if call.method.descriptor.delivery != Delivery::Reliable {
            reply.slot.end(Ok(Encoded::from_slice(&[NIL])));
            return Ok(CallKind::Plain);
        }
        Ok(CallKind::Ask {
            request: self.hub.requests.open(Asked { slot: reply.slot, peer, deadline: reply.deadline }),
        })
    }

    pub(crate) fn take_answer(&mut self, from: PeerId, request: u64, outcome: Result<&[u8], Reason>) {
        let Some(asked) = self.hub.requests.close(request, from) else { return };
        match outcome {
            Ok(value) if value.len() <= self.hub.limits.message_bytes => asked.slot.end(Ok(Encoded::from_slice(value))),
            Ok(_) => self.fail_request(&asked, Reason::OverLimit(Limit::MessageBytes), Fault::dropped),
            Err(reason) => self.fail_request(&asked, reason, Fault::refused),
        }
    }

    pub(crate) fn take_refusal(&mut self, from: PeerId, request: u64, named: Named, reason: &[u8]) {
        let reason = read_refusal(reason);
        if request == 0 {
            let fault = Fault::refused(CallError::new(named.method, named.target, reason));
            self.hub.report(from, self.objects.server_time, fault, true);
        } else {
            self.take_answer(from, request, Err(reason));
        }
    }

    fn fail_request(&mut self, asked: &Asked, reason: Reason, fault: fn(CallError) -> Fault) {
        self.hub.fail_reply(&asked.slot, asked.peer, reason, fault);
    }

    pub(crate) fn fail_overdue_requests(&mut self) {
        for asked in self.hub.requests.close_overdue(self.hub.now) {
            self.fail_request(&asked, Reason::TimedOut, Fault::dropped);
        }
    }

    /// Tells the game what it cannot share with a peer's build.
    pub(crate) fn report_clashes(&mut self, peer: PeerId, clashes: &[Unusable]) {
        for Unusable { name, why } in clashes.iter().take(MOST_MISMATCHES) {
            self.fault(peer, Fault::Incompatible(CallError::new(clip(name), None, Reason::Mismatch(clip(why)))));
        }
    }

    /// Ends everything that this machine and a peer still expect of each other.
    pub(crate) fn part_with(&mut self, peer: PeerId, reason: &LeaveReason) {
        for asked in self.hub.requests.close_all_to(peer) {
            self.fail_request(&asked, Reason::Disconnected(reason.clone()), Fault::dropped);
        }
        if self.hub.owed_to.remove(&peer).is_some() {
            self.hub.owed.retain(|owed| owed.to.peer != peer);
        }
    }
}
