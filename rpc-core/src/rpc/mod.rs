//! Calls as values, their replies, and the bookkeeping of calls that have not ended yet.

mod call;
mod cell_pool;
mod completion;
mod deferred;
mod incoming;
mod outgoing;
mod pending;
mod reply;
mod request_list;
mod requests;
mod served_streams;
mod stream;

pub use self::{
    call::Call,
    outgoing::ZoneTarget,
    reply::{AnswerWriter, Reply, Responder, fail_responder},
    stream::{ReplyStream, StreamSender},
};
pub(crate) use self::{
    completion::CompletionQueue,
    incoming::{CallLabel, DeferredAnswer, ReplyTo, ResolvedCall},
    outgoing::{ExpectedReply, OutgoingCall},
    pending::PendingCalls,
    served_streams::StreamOutput,
};
