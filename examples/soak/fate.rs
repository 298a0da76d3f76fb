//! The kinds of trouble that a client can get into, and the right end for each.

use farcall::{LeaveReason, Limit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    /// The relay cuts the client off for good.
    Vanish,
    /// The client starts a download, and stops polling until the server drops it.
    Sleep,
    /// The relay cuts the client off until it has lost its connection.
    Resume,
    Flood,
    /// The client stops polling for a few seconds.
    Nap,
    Leave,
}

impl Fate {
    pub(crate) const ALL: [Self; 6] = [Self::Vanish, Self::Sleep, Self::Resume, Self::Flood, Self::Nap, Self::Leave];

    pub(crate) fn may_end_with(self, reason: &LeaveReason) -> bool {
        use Limit::{BytesPerSecond, CallsPerSecond};
        matches!(
            (self, reason),
            (Self::Vanish, LeaveReason::TimedOut)
                | (Self::Sleep, LeaveReason::TooSlow)
                | (Self::Flood, LeaveReason::OverLimit(CallsPerSecond | BytesPerSecond))
                | (Self::Leave, LeaveReason::Left)
        )
    }

    pub(crate) fn outcome(self) -> &'static str {
        match self {
            Self::Vanish => "vanished and timed out",
            Self::Sleep => "stalled and were dropped as too slow",
            Self::Resume => "vanished and resumed",
            Self::Flood => "flooded and were dropped for it",
            Self::Nap => "stalled and caught up",
            Self::Leave => "left during play",
        }
    }
}
