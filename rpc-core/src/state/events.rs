//! What a listener can hear.

use std::{any::Any, fmt, sync::Arc, time::Duration};

use crate::{
    reflection::{
        descriptor::{MethodDescriptor, Remote, TypeDescriptor},
        registry::type_index,
    },
    vocabulary::{
        codec::{Encoded, Rules},
        id::{AnyId, Id, PeerId},
        mask::{Mask, indices},
        reason::{CallError, LeaveReason, Reason},
    },
};

/// Something that `on`, `on_any` and `inbox` can hear: a method's `event =`, a type's `events =`,
/// [`PeerEvent`], [`Lifecycle`] or [`Fault`]. The macros implement it; do not write it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "declare one with `#[rpc(.., event = Name)]` on a method"
)]
pub trait Event: Sized + Send + 'static {
    /// What it happens to: an `Id<T>`, or a `PeerId`.
    type Target: Subject;
    #[doc(hidden)]
    fn topic() -> Topic;
    #[doc(hidden)]
    fn hear(news: &News) -> Option<Self>;
}

/// An event, with what it happened to, who caused it and when.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Heard<E: Event> {
    /// The object or peer that it happened to.
    pub target: E::Target,
    /// Who made the call; for the framework's own events, the server.
    pub caller: PeerId,
    /// When it was sent, on the server's clock.
    pub sent: Duration,
    /// The event.
    pub event: E,
}

impl<E: Event> Heard<E> {
    pub(crate) fn from_news(news: &News) -> Option<Self> {
        let event = E::hear(news)?;
        Some(Self { target: E::Target::from_key(news.subject), caller: news.caller, sent: news.sent, event })
    }
}

/// What an event can happen to.
pub trait Subject: Copy + fmt::Debug + Send + 'static {
    /// Its number. Objects and peers are counted together, so no two share one.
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

/// A family of events. Nothing is made of news that has no listener on its topic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Topic(pub(crate) usize);

impl Topic {
    pub(crate) const PEERS: Self = Self(0);
    pub(crate) const FAULTS: Self = Self(1);

    pub(crate) fn calls(of: usize) -> Self {
        Self(2 + of * 2)
    }

    pub(crate) fn lifecycle(of: usize) -> Self {
        Self(3 + of * 2)
    }

    /// The calls of a type's methods.
    pub fn of_calls<T: Remote>() -> Self {
        Self::calls(type_index::<T>())
    }

    pub(crate) fn is_about_objects(self) -> bool {
        self.0 >= 2
    }
}

/// Something that happened, from which each listener makes its own event.
pub struct News {
    pub(crate) topic: Topic,
    pub(crate) subject: u64,
    pub(crate) caller: PeerId,
    pub(crate) sent: Duration,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Call { method: usize, args: Encoded, rules: Rules },
    Peer(PeerEvent),
    Fault(Fault),
    Appeared,
    Changed(Mask),
    NewOwner { old: PeerId, new: PeerId },
    Gone { why: GoneReason, last: Arc<dyn Any + Send + Sync>, size: usize },
}

impl News {
    /// The arguments, if this is a call of that method.
    pub fn args_of(&self, of: &MethodDescriptor) -> Option<(&[u8], Rules)> {
        match &self.body {
            Body::Call { method, args, rules } if *method == of.index.get() => Some((args, *rules)),
            _ => None,
        }
    }

    /// Its encoded size, as `inbox_bytes` counts it.
    pub(crate) fn size(&self) -> usize {
        match &self.body {
            Body::Call { args, .. } => args.len(),
            Body::Gone { size, .. } => *size,
            _ => 0,
        }
    }
}

/// A client's coming and going. A server hears it of every client, and a client of itself.
///
/// A client that was never let in hears only `Left`, with [`PeerId::SERVER`] as the target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeerEvent {
    /// It was let in.
    #[non_exhaustive]
    Joined {
        /// Its name.
        name: String,
    },
    /// Its connection was lost. It keeps its place while it tries to come back.
    Interrupted,
    /// It came back, and catches up.
    Resumed,
    /// Only on a client: it is on its way to another zone. Its objects go, and `Joined` or `Left` follows.
    #[non_exhaustive]
    Moving {
        /// The zone; `None` if it lost its own, and is looking for whichever server has taken over.
        to: Option<String>,
    },
    /// It has gone for good.
    #[non_exhaustive]
    Left {
        /// Its name.
        name: String,
        /// Why.
        reason: LeaveReason,
    },
}

impl Event for PeerEvent {
    type Target = PeerId;

    fn topic() -> Topic {
        Topic::PEERS
    }

    fn hear(news: &News) -> Option<Self> {
        if let Body::Peer(event) = &news.body { Some(event.clone()) } else { None }
    }
}

/// A call that went wrong, where no `Reply` on this machine says so.
///
/// Its target is the peer at the other end, or [`PeerId::SERVER`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The receiver would not run it. Both sides hear this.
    Refused(CallError),
    /// It, or a field's value or an event, never left this machine or was lost on it.
    Dropped(CallError),
    /// A handler or a listener panicked.
    Panicked(CallError),
    /// The two builds have this type or method in forms that do not fit, so it is unavailable between them.
    /// Both sides hear this when the client joins.
    Incompatible(CallError),
}

impl Fault {
    pub(crate) fn refused(error: CallError) -> Self {
        if matches!(error.reason(), Reason::Panicked(_)) { Self::Panicked(error) } else { Self::Refused(error) }
    }

    pub(crate) fn dropped(error: CallError) -> Self {
        if matches!(error.reason(), Reason::Panicked(_)) { Self::Panicked(error) } else { Self::Dropped(error) }
    }

    /// The method, its target and the reason.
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

    fn hear(news: &News) -> Option<Self> {
        if let Body::Fault(fault) = &news.body { Some(fault.clone()) } else { None }
    }
}

/// What happens to an object's part of type `T`, as this machine sees it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Lifecycle<T> {
    /// It was spawned or attached, or came into sight.
    Appeared,
    /// The server changed some of its replicated fields.
    #[non_exhaustive]
    Changed {
        /// Which.
        fields: ChangedFields,
    },
    /// Its object has another owner.
    #[non_exhaustive]
    NewOwner {
        /// The owner before.
        old: PeerId,
        /// The owner now.
        new: PeerId,
    },
    /// This machine no longer holds it.
    #[non_exhaustive]
    Gone {
        /// Why.
        reason: GoneReason,
        /// Its last value, `skip` fields included.
        last: Arc<T>,
    },
}

/// Why a machine no longer holds a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GoneReason {
    /// Its object was despawned.
    Despawned,
    /// It was detached from its object.
    Detached,
    /// Its object is no longer in this client's sight.
    OutOfSight,
    /// Only in a zone: it is durable, and has left with its player. It still exists.
    Stored,
}

impl<T: Remote> Event for Lifecycle<T> {
    type Target = Id<T>;

    fn topic() -> Topic {
        Topic::lifecycle(type_index::<T>())
    }

    fn hear(news: &News) -> Option<Self> {
        Some(match news.body {
            Body::Appeared => Self::Appeared,
            Body::Changed(mask) => Self::Changed { fields: ChangedFields { of: T::descriptor(), mask } },
            Body::NewOwner { old, new } => Self::NewOwner { old, new },
            Body::Gone { why, ref last, .. } => Self::Gone { reason: why, last: last.clone().downcast().ok()? },
            Body::Call { .. } | Body::Peer(_) | Body::Fault(_) => return None,
        })
    }
}

/// The fields that one change touched.
#[derive(Clone, Copy)]
pub struct ChangedFields {
    of: &'static TypeDescriptor,
    mask: Mask,
}

impl ChangedFields {
    /// Whether the field of that name is among them.
    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|changed| changed == name)
    }

    /// Their names, in the order of the struct.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let fields = self.of.fields;
        indices(self.mask).map(move |index| fields[index].name)
    }
}

impl fmt::Debug for ChangedFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
