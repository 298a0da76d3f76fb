//! The `unreliable` calls that wait for the next flush.

use std::ops::Range;

use super::{handle_index::HandleIndex, outbound::Outbound};
use crate::{
    types::Handle,
    wire::{CallFrame, CallKind, Frame},
};

/// However small the budget is, the queue may take this much memory.
const MIN_CAPACITY_BYTES: usize = 64 << 10;

struct QueuedCall {
    method: usize,
    handle: Handle,
    kind: CallKind,
    /// Where its arguments are in [`UnreliableOut::args`].
    args: Range<usize>,
}

impl QueuedCall {
    fn frame<'a>(&self, args: &'a [u8]) -> Frame<'a> {
        Frame::Call(CallFrame {
            method: self.method,
            handle: self.handle,
            kind: self.kind,
            args: &args[self.args.clone()],
        })
    }
}

pub(super) struct UnreliableOut {
    /// A call is `None` once it has been moved to the main log.
    calls: Vec<Option<QueuedCall>>,
    args: Vec<u8>,
    by_handle: HandleIndex<usize>,
}

impl UnreliableOut {
    pub(super) fn new() -> Self {
        Self { calls: Vec::new(), args: Vec::new(), by_handle: HandleIndex::UNBUILT }
    }

    /// Queues a call. It is dropped if the queue holds a second's `budget` already, which no flush could send.
    pub(super) fn push(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>, budget: usize) {
        // A frame takes at least four bytes besides its arguments.
        if self.args.len() + 4 * self.calls.len() >= budget.max(MIN_CAPACITY_BYTES) {
            return;
        }
        let start = self.args.len();
        self.args.extend_from_slice(args);
        self.by_handle.add(handle, self.calls.len());
        self.calls.push(Some(QueuedCall { method, handle, kind, args: start..self.args.len() }));
    }

    pub(super) fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.calls.iter().flatten().map(|call| call.frame(&self.args))
    }

    /// Moves the calls to one part onto the main log.
    pub(super) fn send_reliably(&mut self, handle: Handle, log: &mut Outbound) {
        if self.calls.is_empty() {
            return;
        }
        let queue =
            self.calls.iter().enumerate().filter_map(|(position, call)| Some((call.as_ref()?.handle, position)));
        for position in self.by_handle.take(handle, queue) {
            if let Some(call) = self.calls[position].take() {
                log.write(0, call.frame(&self.args));
            }
        }
    }

    pub(super) fn clear(&mut self) {
        self.calls.clear();
        self.args.clear();
        self.by_handle = HandleIndex::UNBUILT;
    }
}
