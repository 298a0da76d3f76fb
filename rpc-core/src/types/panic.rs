//! Turns a panic in game code into an error, so that the server keeps running.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::{error::Result, reason::Reason, text::truncate};

/// Converts the payload of a caught panic to a `Reason`.
pub(crate) fn panic_reason(payload: &(dyn Any + Send)) -> Reason {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    Reason::Panicked(truncate(text.unwrap_or("with no message")))
}

/// Runs a piece of game code, and returns its panic as an error.
#[inline]
pub(crate) fn catch_panic<R>(body: impl FnOnce() -> R) -> Result<R, Reason> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| panic_reason(&*panic))
}
