//! The events, and the table of their listeners.

mod emitter;
mod event;
mod fault;
mod fault_log;
mod inbox;
mod lifecycle;
mod listeners;
mod peer;

pub(crate) use self::{
    emitter::Emitter,
    event::{Payload, Subject},
    fault_log::FaultLog,
    lifecycle::{remove_object, remove_part},
    listeners::{Collected, Listeners, Sink},
};
pub use self::{
    event::{Event, EventRecord, Heard, Topic},
    fault::Fault,
    inbox::Inbox,
    lifecycle::{ChangedFields, GoneReason, Lifecycle},
    listeners::Listener,
    peer::PeerEvent,
};
