//! Numbers a client's calls on the main log, so that each runs once, whether the log or a copy brings it first.

use std::time::Duration;

use crate::wire::{CallFrame, CallKind};

/// How a call has arrived.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Log,
    /// A `Copies` frame holds it, as the next call of the main log.
    Copy {
        view_time: Option<Duration>,
    },
    /// It came on a channel, or as an `unreliable` or `latest` call in a datagram.
    Other,
}

/// What the main log says about a call.
#[derive(Clone, Copy, Default)]
pub(super) struct LogPlace {
    /// It is `None` for a call that the main log does not count.
    pub(super) number: Option<u64>,
    pub(super) view_time: Option<Duration>,
}

/// Applies a `View` frame.
pub(super) fn advance_view_time(view_time: &mut Option<Duration>, millis: u64) {
    *view_time = Some(view_time.unwrap_or_default().saturating_add(Duration::from_millis(millis)));
}

#[derive(Default)]
pub(super) struct CallOrder {
    /// How many calls the main log has brought.
    logged: u64,
    /// How many calls have been taken, from the log or from copies.
    taken: u64,
    log_view_time: Option<Duration>,
    /// The view time of the last predicted call that ran.
    last_view_time: Duration,
}

impl CallOrder {
    pub(super) fn handle_view(&mut self, millis: u64) {
        advance_view_time(&mut self.log_view_time, millis);
    }

    /// The number that a copy must have to be taken.
    pub(super) fn next_number(&self) -> u64 {
        self.taken + 1
    }

    /// Takes a call. Returns `None` if a copy of it has been taken already.
    #[inline]
    pub(super) fn take(&mut self, call: &CallFrame<'_>, origin: Origin) -> Option<LogPlace> {
        let view_time = match origin {
            Origin::Copy { view_time } => view_time,
            Origin::Log if !matches!(call.kind, CallKind::Latest { .. }) => {
                self.logged += 1;
                if self.logged <= self.taken {
                    return None;
                }
                self.log_view_time
            }
            Origin::Log | Origin::Other => return Some(LogPlace::default()),
        };
        self.taken += 1;
        Some(LogPlace { number: Some(self.taken), view_time })
    }

    /// Whether the next call from this origin is new, because no copy has overtaken it.
    pub(super) fn is_next(&self, origin: Origin) -> bool {
        origin != Origin::Log || self.logged == self.taken
    }

    /// Takes calls that were [next](Self::is_next), and that are neither predicted nor `latest`.
    pub(super) fn take_run(&mut self, origin: Origin, calls: usize) {
        if origin == Origin::Log {
            self.logged += calls as u64;
            self.taken = self.logged;
        }
    }

    /// Returns the view time that a call gets. It is not before that of the last call, nor further back than `rewind`.
    pub(super) fn clamp_view_time(&mut self, claimed: Duration, now: Duration, rewind: Duration) -> Duration {
        self.last_view_time = claimed.max(self.last_view_time).max(now.saturating_sub(rewind)).min(now);
        self.last_view_time
    }
}
