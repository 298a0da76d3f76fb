//! Tells threads apart.

use std::sync::atomic::{AtomicU64, Ordering};

/// A number that no other thread has had. Unlike a `ThreadId`, it fits in an atomic.
pub(crate) fn token() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static TOKEN: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
    TOKEN.with(|token| *token)
}
