//! A call that this machine runs, and the address of its answer.

use std::sync::Arc;

use crate::{
    codec,
    invoke::{CallInfo, ReplyCell},
    schema::{Method, ValueForms},
    session::Outbound,
    store::PartKey,
    types::{AnyId, CallError, Handle, Lane, PeerId, Reason, Result},
    wire::{CallFrame, Frame, RequestFrame},
};

/// A call that has found its target on this machine.
pub(crate) struct ResolvedCall<'a> {
    pub(crate) part: PartKey,
    pub(crate) method: &'static Method,
    pub(crate) info: CallInfo,
    pub(crate) args: &'a [u8],
}

/// Names a call in an error.
#[derive(Clone, Copy)]
pub(crate) struct CallLabel {
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
}

impl CallLabel {
    pub(crate) fn error(self, reason: Reason) -> CallError {
        CallError::new(self.method, self.target, reason)
    }
}

/// Where the answer to a call must be sent.
#[derive(Clone, Copy)]
pub struct ReplyTo {
    pub(crate) peer: PeerId,
    /// The caller's number for the call, or 0 if it expects no answer.
    pub(crate) request: u64,
    /// The method's number on the wire.
    pub(crate) method: usize,
    pub(crate) handle: Handle,
    pub(crate) lane: Lane,
}

impl ReplyTo {
    #[inline]
    pub(crate) fn new(peer: PeerId, call: &CallFrame<'_>, lane: Lane) -> Self {
        Self { peer, request: call.request(), method: call.method, handle: call.handle, lane }
    }

    /// Writes the call's return value, or the reason why it failed.
    #[inline]
    pub(crate) fn write(self, outbound: &mut Outbound, outcome: Result<&[u8], Reason>, forms: &ValueForms) {
        match outcome {
            Ok(value) => outbound.write_answer(
                self.lane,
                self.request,
                forms.answer(self.method).compact(value, &mut Vec::new()),
            ),
            Err(reason) => self.write_refusal(outbound, reason),
        }
    }

    #[cold]
    fn write_refusal(self, outbound: &mut Outbound, reason: Reason) {
        let Self { request, method, handle, lane, .. } = self;
        let mut bytes = Vec::new();
        let reason = match reason {
            // A panic's message may hold a secret.
            Reason::Panicked(_) => Reason::Panicked("its message is on the other machine".into()),
            reason => reason,
        };
        codec::encode_own(&reason, &mut bytes);
        outbound.write(lane, Frame::Refusal { request, method, handle, reason: &bytes });
    }

    /// Writes one item of the stream that the call returns, and returns the item's size on the wire.
    pub(crate) fn write_item(self, outbound: &mut Outbound, item: &[u8], forms: &ValueForms) -> usize {
        let mut bytes = Vec::new();
        let value = forms.answer(self.method).compact(item, &mut bytes);
        outbound.write(self.lane, Frame::Request(RequestFrame::Item { request: self.request, value }));
        value.len()
    }
}

/// An answer that a handler has promised for later, by returning a `Reply` or a `ReplyStream`.
pub(crate) struct DeferredAnswer {
    pub(crate) cell: Arc<ReplyCell>,
    pub(crate) to: ReplyTo,
    pub(crate) label: CallLabel,
}
