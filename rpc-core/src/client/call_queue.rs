//! The calls that cannot be sent or run yet.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use crate::{codec::Encoded, rpc::OutgoingCall, wire::CallFrame};

const MAX_EARLY_CALLS: usize = 1_024;
/// What a queued call counts against `backlog_bytes`, in addition to its arguments.
const QUEUED_CALL_OVERHEAD: usize = 64;

/// A call from the server, with what its batch says about it.
#[derive(Clone, Copy)]
pub(super) struct ReceivedCall<'a> {
    pub(super) frame: CallFrame<'a>,
    pub(super) sent: Duration,
    /// The length of its frame.
    pub(super) wire_bytes: usize,
}

/// A call whose datagram overtook the spawn of its target.
pub(super) struct EarlyCall {
    /// The number of batches of the main log that must have been handled before it runs.
    after: u64,
    /// The call, without its arguments.
    call: ReceivedCall<'static>,
    args: Encoded,
}

impl EarlyCall {
    pub(super) fn as_received(&self) -> ReceivedCall<'_> {
        ReceivedCall { frame: CallFrame { args: &self.args, ..self.call.frame }, ..self.call }
    }
}

#[derive(Default)]
pub(super) struct CallQueue {
    /// The game's calls that wait for the client to join, or for their target to load, by their number.
    outgoing: BTreeMap<u64, OutgoingCall>,
    /// The deadline and the number of each of those calls that has a reply.
    deadlines: BTreeSet<(Duration, u64)>,
    next_number: u64,
    outgoing_bytes: usize,
    early: VecDeque<EarlyCall>,
}

impl CallQueue {
    /// Whether none of the game's calls is waiting.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.outgoing.is_empty()
    }

    #[inline]
    pub(super) fn outgoing_bytes(&self) -> usize {
        self.outgoing_bytes
    }

    #[cold]
    pub(super) fn push(&mut self, call: OutgoingCall) {
        self.outgoing_bytes += call.args.len() + QUEUED_CALL_OVERHEAD;
        if let Some(deadline) = call.deadline() {
            self.deadlines.insert((deadline, self.next_number));
        }
        self.outgoing.insert(self.next_number, call);
        self.next_number += 1;
    }

    /// Returns the oldest of the game's calls, if it `is_ready`.
    #[inline]
    pub(super) fn pop_if(&mut self, is_ready: impl FnOnce(&OutgoingCall) -> bool) -> Option<OutgoingCall> {
        let (&number, call) = self.outgoing.first_key_value()?;
        if is_ready(call) { self.remove(number) } else { None }
    }

    /// Removes and returns a call whose reply has timed out, so that it is never sent.
    pub(super) fn poll_overdue(&mut self, now: Duration) -> Option<OutgoingCall> {
        let &(deadline, number) = self.deadlines.first()?;
        if deadline <= now { self.remove(number) } else { None }
    }

    fn remove(&mut self, number: u64) -> Option<OutgoingCall> {
        let call = self.outgoing.remove(&number)?;
        self.outgoing_bytes -= call.args.len() + QUEUED_CALL_OVERHEAD;
        if let Some(deadline) = call.deadline() {
            self.deadlines.remove(&(deadline, number));
        }
        Some(call)
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Keeps a call until `after` batches of the main log have been handled. If too many wait, the oldest is dropped.
    pub(super) fn push_early(&mut self, call: ReceivedCall<'_>, after: u64) {
        if self.early.len() == MAX_EARLY_CALLS {
            self.early.pop_front();
        }
        let ReceivedCall { frame: CallFrame { method, handle, kind, args }, sent, wire_bytes } = call;
        let call = ReceivedCall { frame: CallFrame { method, handle, kind, args: &[] }, sent, wire_bytes };
        self.early.push_back(EarlyCall { after, call, args: Encoded::from_slice(args) });
    }

    /// Returns the oldest early call, if the main log has caught up with it.
    pub(super) fn poll_early(&mut self, log_position: u64) -> Option<EarlyCall> {
        if self.early.front()?.after <= log_position { self.early.pop_front() } else { None }
    }

    pub(super) fn clear_early(&mut self) {
        self.early.clear();
    }
}
