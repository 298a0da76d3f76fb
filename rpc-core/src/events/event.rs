//! The `Event` trait, and the record from which each listener's event is made.

use std::{any::Any, fmt, sync::Arc, time::Duration};

use super::{fault::Fault, lifecycle::GoneReason, peer::PeerEvent};
use crate::{
    codec::{CodecOptions, Encoded},
    schema::{MethodDescriptor, Remote, type_index},
    types::{AnyId, Id, Mask, MethodIndex, PeerId, TypeIndex},
};

/// An event that `on`, `on_any` and `inbox` can listen for: a method's `event =`, a type's `events =`, [`PeerEvent`],
/// [`Lifecycle`](crate::Lifecycle) or [`Fault`]. The macros implement this trait; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "declare one with `#[rpc(.., event = Name)]` on a method"
)]
pub trait Event: Sized + Send + 'static {
    /// What the event happens to: an `Id<T>`, or a `PeerId`.
    type Target: Subject;
    #[doc(hidden)]
    fn topic() -> Topic;
    #[doc(hidden)]
    fn from_record(record: &EventRecord) -> Option<Self>;
}

/// An event, together with its target, its caller and its time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Heard<E: Event> {
    /// The object or the peer that the event happened to.
    pub target: E::Target,
    /// The peer that made the call. For farcall's built-in events, it is the server.
    pub caller: PeerId,
    /// When the event was sent, on the server's clock.
    pub sent: Duration,
    /// The event.
    pub event: E,
}

impl<E: Event> Heard<E> {
    pub(crate) fn from_record(record: &EventRecord) -> Option<Self> {
        let event = E::from_record(record)?;
        Some(Self { target: E::Target::from_key(record.subject), caller: record.caller, sent: record.sent, event })
    }
}

/// The target of an event: an object or a peer.
#[allow(unreachable_pub, reason = "it bounds a public associated type, which Rust 1.88 overlooks")]
pub trait Subject: Copy + fmt::Debug + Send + 'static {
    /// Returns the target's number. Objects and peers share one counter, so no two targets have the same number.
    fn key(self) -> u64;
    /// The reverse of `key`.
    fn from_key(key: u64) -> Self;
}

impl<T: 'static> Subject for Id<T> {
    fn key(self) -> u64 {
        self.any().0
    }

    fn from_key(key: u64) -> Self {
        AnyId(key).cast()
    }
}

impl Subject for PeerId {
    fn key(self) -> u64 {
        self.0
    }

    fn from_key(key: u64) -> Self {
        Self(key)
    }
}

/// A group of related events. An event is not created at all if its topic has no listener.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Topic(pub(crate) usize);

impl Topic {
    pub(crate) const PEERS: Self = Self(0);
    pub(crate) const FAULTS: Self = Self(1);

    pub(crate) fn calls(type_index: TypeIndex) -> Self {
        Self(2 + type_index.get() * 2)
    }

    pub(crate) fn lifecycle(type_index: TypeIndex) -> Self {
        Self(3 + type_index.get() * 2)
    }

    /// Returns the topic for the calls of a type's methods.
    pub fn of_calls<T: Remote>() -> Self {
        Self::calls(type_index::<T>())
    }

    /// The type whose calls or lifecycle this topic is about.
    pub(crate) fn type_index(self) -> Option<TypeIndex> {
        Some(TypeIndex::new(self.0.checked_sub(2)? / 2))
    }

    pub(crate) fn is_about_objects(self) -> bool {
        self.0 >= 2
    }
}

/// Something that happened, from which each listener makes its own event.
pub struct EventRecord {
    pub(crate) topic: Topic,
    pub(crate) subject: u64,
    pub(crate) caller: PeerId,
    pub(crate) sent: Duration,
    pub(crate) payload: Payload,
}

pub(crate) enum Payload {
    Call { method: MethodIndex, args: Encoded, options: CodecOptions },
    Peer(PeerEvent),
    Fault(Fault),
    Appeared,
    Changed(Mask),
    NewOwner { old: PeerId, new: PeerId },
    NewParent { old: Option<AnyId>, new: Option<AnyId> },
    Gone { reason: GoneReason, last: Arc<dyn Any + Send + Sync>, size: usize },
}

impl EventRecord {
    /// Returns the encoded arguments, if this is a call of the given method.
    pub fn args_of(&self, descriptor: &MethodDescriptor) -> Option<(&[u8], CodecOptions)> {
        match &self.payload {
            Payload::Call { method, args, options } if *method == descriptor.method_index() => Some((args, *options)),
            _ => None,
        }
    }

    /// Returns the event's encoded size, which counts against `inbox_bytes`.
    pub(crate) fn size(&self) -> usize {
        match &self.payload {
            Payload::Call { args, .. } => args.len(),
            Payload::Gone { size, .. } => *size,
            _ => 0,
        }
    }
}
