//! What one run of a method is given, and where its result goes.

mod invocation;
mod reply_cell;

pub(crate) use self::{
    invocation::{Answer, CallInfo, Invocation, InvokeResult, UserState},
    reply_cell::ReplyCell,
};
