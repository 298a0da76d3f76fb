//! Sends the result of a call that this machine has run, or has refused to run, back to the caller.

use std::mem;

use super::{World, side::Side};
use crate::{
    codec::NIL,
    events::{Emitter, Fault},
    invoke::Answer,
    rpc::{CallLabel, DeferredAnswer, ReplyTo, ResolvedCall},
    types::{CallError, Limit, Reason, Result},
};

impl<S: Side> World<S> {
    /// Sends what a handler returned: at once, or when the `Reply` that it returned has ended.
    #[inline(always)] // For the `methods` benchmark.
    pub(crate) fn finish_call(&mut self, to: &ReplyTo, call: &ResolvedCall<'_>, answer: &mut Answer) {
        if to.request != 0 || call.method.descriptor.returns.is_some() {
            let label = CallLabel { method: &call.method.name, target: Some(call.info.target) };
            self.send_result(*to, label, call.method.descriptor.streams, answer);
        }
    }

    fn send_result(&mut self, to: ReplyTo, label: CallLabel, is_stream: bool, answer: &mut Answer) {
        let failure = answer.failure.take();
        match answer.deferred.take() {
            Some(cell) if is_stream && to.request == 0 => cell.cancel(),
            Some(cell) if is_stream => self.pending.streams.add(DeferredAnswer { cell, to, label }),
            Some(cell) if cell.has_ended() => self.send_deferred(DeferredAnswer { cell, to, label }),
            Some(cell) => self.pending.deferred.add(DeferredAnswer { cell, to, label }),
            None if to.request == 0 => {}
            None => {
                let bytes = if answer.bytes.is_empty() { &[NIL] } else { &answer.bytes[..] };
                self.send_answer(to, label, failure.map_or(Ok(bytes), Err));
            }
        }
        if answer.bytes.capacity() > 0 {
            self.env.recycle(mem::take(&mut answer.bytes));
        }
    }

    /// Sends the deferred answers that have been given since the last time.
    pub(crate) fn flush_deferred(&mut self) {
        for answer in self.pending.deferred.poll_given() {
            self.send_deferred(answer);
        }
    }

    pub(super) fn send_deferred(&mut self, DeferredAnswer { cell, to, label }: DeferredAnswer) {
        match cell.take().unwrap_or(Err(Reason::Unanswered)) {
            Ok(_) if to.request == 0 => {}
            Ok(bytes) => self.send_answer(to, label, Ok(&bytes)),
            // The game has cancelled what it was waiting for itself. The caller has not.
            Err(Reason::Cancelled) => self.send_answer(to, label, Err(Reason::Unanswered)),
            // The game has ended a stream this way on purpose, so it is no fault.
            Err(reason @ Reason::Failed(_)) => S::answer(self, to, Err(reason)),
            // A handler may return the reply of another call. If that call was refused, the caller must not
            // conclude that its own call did not run.
            Err(reason) if !cell.error(reason.clone()).may_have_run() => {
                self.executor.fault(to.peer, Fault::dropped(cell.error(reason)));
                self.send_answer(to, label, Err(Reason::Unanswered));
            }
            Err(reason) => self.send_answer(to, label, Err(reason)),
        }
    }

    pub(super) fn send_answer(&mut self, to: ReplyTo, label: CallLabel, outcome: Result<&[u8], Reason>) {
        let outcome = match outcome {
            Ok(bytes) if bytes.len() > self.env.max_send_bytes() => Err(Reason::OverLimit(Limit::MessageBytes)),
            outcome => outcome,
        };
        if let Err(reason) = &outcome {
            self.executor.fault(to.peer, Fault::dropped(label.error(reason.clone())));
        }
        S::answer(self, to, outcome);
    }

    /// Tells the caller and this machine's game that another machine's call did not run to its end.
    #[cold]
    pub(crate) fn refuse(&mut self, to: ReplyTo, error: CallError) {
        let reason = error.reason().clone();
        self.executor.fault(to.peer, Fault::refused(error));
        S::answer(self, to, Err(reason));
    }
}
