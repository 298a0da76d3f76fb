//! Calls as values, their replies, and the bookkeeping of calls that have not ended yet.

mod call;
mod completion;
mod incoming;
mod outgoing;
mod pending;
mod reply;
mod requests;

pub use self::{
    call::Call,
    outgoing::ZoneTarget,
    reply::{AnswerWriter, Reply, Responder, fail_responder},
};
pub(crate) use self::{
    completion::CompletionQueue,
    incoming::{CallLabel, DeferredAnswer, ReplyTo, ResolvedCall},
    outgoing::{ExpectedReply, OutgoingCall},
    pending::PendingCalls,
};
