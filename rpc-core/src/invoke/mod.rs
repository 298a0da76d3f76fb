//! What one run of a method is given, and where its result goes.

mod invocation;
mod item_queue;
mod reply_cell;
mod wake_list;

pub(crate) use self::{
    invocation::{Answer, CallInfo, Invocation, InvokeResult, RunInvocation, RunProgress, UserState},
    item_queue::{WINDOW_BYTES, item_cost},
    reply_cell::{Next, Outcome, ReplyCell, RequestKey},
    wake_list::WakeList,
};
