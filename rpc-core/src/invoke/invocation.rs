//! The input and the output of a method's generated `invoke` function.

use std::{any::Any, sync::Arc, time::Duration};

use super::reply_cell::ReplyCell;
use crate::{
    codec::CodecOptions,
    types::{AnyId, PeerId, PeerKey, Reason, Result},
};

/// The game's own data, if the frame loop passed some to `poll_with`.
pub(crate) type UserState<'a> = Option<&'a mut dyn Any>;

/// How a method's run ended. The reason is boxed, so that a success is returned in a register.
pub(crate) type InvokeResult = Result<(), Box<Reason>>;

/// Who called a method, on which object, and when.
#[derive(Clone, Copy)]
pub(crate) struct CallInfo {
    pub(crate) target: AnyId,
    pub(crate) caller: PeerId,
    pub(crate) sent: Duration,
}

/// Everything that one run of a method needs.
pub struct Invocation<'a> {
    pub(crate) object: &'a mut dyn Any,
    /// The server's or the client's world. Its type is erased, because a method's descriptor is a `static`, and a
    /// `static` cannot be generic over the side.
    pub(crate) world: &'a mut dyn Any,
    pub(crate) state: UserState<'a>,
    pub(crate) info: &'a CallInfo,
    pub(crate) args: &'a [u8],
    pub(crate) options: CodecOptions,
    pub(crate) answer: &'a mut Answer,
}

/// Everything that a client's run of calls to one isolated method needs.
pub struct RunInvocation<'a> {
    /// The server's world.
    pub(crate) world: &'a mut dyn Any,
    pub(crate) caller: PeerKey,
    /// The rest of the batch, from the run's first frame on.
    pub(crate) frames: &'a [u8],
    pub(crate) max_calls: usize,
}

/// The part of a run that has been dealt with.
#[derive(Default)]
pub struct RunProgress {
    pub(crate) calls: usize,
    pub(crate) frame_bytes: usize,
    pub(crate) argument_bytes: usize,
}

/// What the handler that has just run returned. One `Answer` is reused for call after call.
#[derive(Default)]
pub(crate) struct Answer {
    /// The encoded return value.
    pub(crate) bytes: Vec<u8>,
    /// Set instead of `bytes` if the handler returned a `Reply` or a `ReplyStream`, which may end later.
    pub(crate) deferred: Option<Arc<ReplyCell>>,
    /// Set if the handler ran, but its return value cannot be encoded.
    pub(crate) failure: Option<Reason>,
    pub(crate) options: CodecOptions,
}

impl Answer {
    /// Returns the encoded value in the usual case, in which the handler has returned one of at most `max_bytes`.
    #[inline]
    pub(crate) fn value(&self, max_bytes: usize) -> Option<&[u8]> {
        ((1..=max_bytes).contains(&self.bytes.len()) && self.failure.is_none()).then_some(&self.bytes)
    }
}

impl RunProgress {
    /// Counts a call whose frame ends `end` bytes into the run.
    #[inline]
    pub(crate) fn add_call(&mut self, argument_bytes: usize, end: usize) {
        self.calls += 1;
        self.frame_bytes = end;
        self.argument_bytes += argument_bytes;
    }
}
