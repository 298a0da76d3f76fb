//! Counts the checks that failed in this process.

use std::{
    fmt::Display,
    sync::atomic::{AtomicUsize, Ordering},
};

/// Only this many failures are printed, because one bug can fail the checks of every client.
const SHOWN: usize = 30;

static FAILURES: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn fail(problem: impl Display) {
    if FAILURES.fetch_add(1, Ordering::Relaxed) < SHOWN {
        eprintln!("FAILED: {problem}");
    }
}

pub(crate) fn failures() -> usize {
    FAILURES.load(Ordering::Relaxed)
}
