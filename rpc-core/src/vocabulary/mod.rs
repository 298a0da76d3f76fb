//! The words that every other row uses.

pub(crate) mod codec;
pub(crate) mod error;
pub(crate) mod id;
pub(crate) mod limits;
pub(crate) mod mask;
pub(crate) mod reason;
pub(crate) mod route;
pub(crate) mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays sound when a holder panics.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
