//! The input and the output of a method's generated `invoke` function.

use std::{any::Any, sync::Arc, time::Duration};

use super::reply_cell::ReplyCell;
use crate::{
    codec::CodecOptions,
    types::{AnyId, PeerId, Reason, Result},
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
