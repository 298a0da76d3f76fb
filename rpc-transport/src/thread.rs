//! Gives each thread a unique number.

use std::sync::atomic::{AtomicU64, Ordering};

/// Returns a number that no other thread has ever had. Unlike a `ThreadId`, it can be stored in an atomic.
pub(crate) fn token() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static TOKEN: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
    TOKEN.with(|token| *token)
}
