//! A queue of things to look at when their time has come.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

/// A timer cannot be cancelled, so whoever handles one checks first whether it still matters.
pub(super) struct Timers<T>(BinaryHeap<Reverse<(Duration, T)>>);

impl<T: Ord> Timers<T> {
    pub(super) fn new() -> Self {
        Self(BinaryHeap::new())
    }

    pub(super) fn set(&mut self, deadline: Duration, timer: T) {
        self.0.push(Reverse((deadline, timer)));
    }

    /// Returns the earliest timer, if it is due.
    pub(super) fn poll(&mut self, now: Duration) -> Option<T> {
        if self.next_deadline()? > now {
            return None;
        }
        self.0.pop().map(|Reverse((_, timer))| timer)
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.0.peek().map(|Reverse((deadline, _))| *deadline)
    }
}
