//! Objects and events as a tool sees them, with no game types. Types, fields and methods are positions in the schema.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    codec::Value,
    types::{AnyId, Handle, PeerId},
};

/// An object, as a tool holds it.
#[derive(Debug)]
pub struct ObservedObject {
    /// A client, or the server.
    pub owner: PeerId,
    /// The object that it is a child of.
    pub parent: Option<AnyId>,
    /// Its parts, in the order in which they arrived.
    pub parts: Vec<ObservedPart>,
}

/// One part of an [`ObservedObject`].
#[derive(Debug)]
pub struct ObservedPart {
    /// The position of its type in the schema.
    pub type_index: usize,
    /// The fields that this client holds, by their position in the type.
    pub fields: BTreeMap<usize, Value>,
    pub(super) handle: Handle,
}

/// One frame about an object, or one part's share of a frame about many.
#[derive(Debug)]
pub struct ObservedEvent {
    /// When it was sent, on the server's clock.
    pub sent: Duration,
    /// The object.
    pub object: AnyId,
    /// The position of the part's type in the schema. For a frame about a whole object, that of its first part.
    pub type_index: usize,
    /// The bits that it took on the wire.
    pub bits: usize,
    /// What happened.
    pub what: Observed,
}

/// What a frame said.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Observed {
    Appeared(Vec<ObservedField>),
    Changed(Vec<ObservedField>),
    /// `method` is the method's position in its type.
    Called {
        method: usize,
        caller: PeerId,
        args: Value,
    },
    NewOwner(PeerId),
    NewParent(Option<AnyId>),
    Detached,
    Despawned,
    OutOfSight,
}

/// One field in a frame.
#[derive(Debug)]
pub struct ObservedField {
    /// The field's position in its type.
    pub field: usize,
    /// Its value.
    pub value: Value,
    /// The bits that its entry takes. In a `Repeat` frame it takes fewer, so the fields of one event can add up to more
    /// than the event's own `bits`.
    pub bits: usize,
    /// False if the value changed nothing, because it came late or was sent again.
    pub is_new: bool,
}
