//! The event for a failure that no `Reply` reports.

use std::fmt;

use super::event::{Event, EventRecord, Payload, Topic};
use crate::types::{CallError, PeerId, Reason};

/// The event for a failure that no `Reply` on this machine reports.
///
/// The event's target is the peer at the other end, or [`PeerId::SERVER`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The receiver refused to run a call. Both sides get this event.
    Refused(CallError),
    /// A call, a field's value or an event could not be sent, or was dropped on this machine.
    Dropped(CallError),
    /// A handler or a listener panicked.
    Panicked(CallError),
    /// The two builds have incompatible versions of this type or method, so they cannot use it with each other. Both
    /// sides get this event when the client joins.
    Incompatible(CallError),
}

impl Fault {
    pub(crate) fn refused(error: CallError) -> Self {
        if matches!(error.reason(), Reason::Panicked(_)) { Self::Panicked(error) } else { Self::Refused(error) }
    }

    pub(crate) fn dropped(error: CallError) -> Self {
        if matches!(error.reason(), Reason::Panicked(_)) { Self::Panicked(error) } else { Self::Dropped(error) }
    }

    /// Returns the error, which holds the method, the target object and the reason.
    pub fn error(&self) -> &CallError {
        let (Self::Refused(error) | Self::Dropped(error) | Self::Panicked(error) | Self::Incompatible(error)) = self;
        error
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

impl Event for Fault {
    type Target = PeerId;

    fn topic() -> Topic {
        Topic::FAULTS
    }

    fn from_record(record: &EventRecord) -> Option<Self> {
        if let Payload::Fault(fault) = &record.payload { Some(fault.clone()) } else { None }
    }
}
