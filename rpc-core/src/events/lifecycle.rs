//! The events of an object's life: it appears, changes, gets a new owner and is removed.

use std::{any::Any, fmt, sync::Arc};

use super::{
    emitter::Emitter,
    event::{Event, EventRecord, Payload, Topic},
};
use crate::{
    schema::{Remote, TypeDescriptor, type_index},
    store::{PartKey, Store},
    types::{AnyId, Id, Mask, ObjectKey, PeerId, indices},
};

/// What happens to an object's part of type `T`, as this machine sees it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Lifecycle<T> {
    /// The part was spawned or attached, or its object came into sight.
    Appeared,
    /// The server changed some of the part's replicated fields.
    #[non_exhaustive]
    Changed {
        /// The fields that changed.
        fields: ChangedFields,
    },
    /// The part's object has a new owner.
    #[non_exhaustive]
    NewOwner {
        /// The previous owner.
        old: PeerId,
        /// The new owner.
        new: PeerId,
    },
    /// This machine no longer holds the part.
    #[non_exhaustive]
    Gone {
        /// Why the part is gone.
        reason: GoneReason,
        /// The part's last value, including its `skip` fields.
        last: Arc<T>,
    },
    /// The part's object has got a parent, has got another one, or has lost its parent.
    #[non_exhaustive]
    NewParent {
        /// The previous parent.
        old: Option<AnyId>,
        /// The new parent.
        new: Option<AnyId>,
    },
}

/// Why a machine no longer holds a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GoneReason {
    /// The part's object was despawned.
    Despawned,
    /// The part was detached from its object.
    Detached,
    /// The part's object is no longer in this client's sight.
    OutOfSight,
    /// The object is durable, and was stored when its player left. It still exists. This happens only in a zone.
    Stored,
}

impl<T: Remote> Event for Lifecycle<T> {
    type Target = Id<T>;

    fn topic() -> Topic {
        Topic::lifecycle(type_index::<T>())
    }

    fn from_record(record: &EventRecord) -> Option<Self> {
        Some(match record.payload {
            Payload::Appeared => Self::Appeared,
            Payload::Changed(mask) => Self::Changed { fields: ChangedFields { descriptor: T::descriptor(), mask } },
            Payload::NewOwner { old, new } => Self::NewOwner { old, new },
            Payload::NewParent { old, new } => Self::NewParent { old, new },
            Payload::Gone { reason, ref last, .. } => Self::Gone { reason, last: last.clone().downcast().ok()? },
            Payload::Call { .. } | Payload::Peer(_) | Payload::Fault(_) => return None,
        })
    }
}

/// The fields that one change touched.
#[derive(Clone, Copy)]
pub struct ChangedFields {
    descriptor: &'static TypeDescriptor,
    mask: Mask,
}

impl ChangedFields {
    /// Returns whether the field with this name changed.
    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|changed| changed == name)
    }

    /// Returns the names of the changed fields, in the order in which the struct declares them.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let fields = self.descriptor.fields;
        indices(self.mask).map(move |index| fields[index].name)
    }
}

impl fmt::Debug for ChangedFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

/// Removes a part from the store, and tells its listeners that it has gone.
pub(crate) fn remove_part(store: &mut Store, events: &mut dyn Emitter, key: PartKey, reason: GoneReason) {
    let part = store.remove_part(key);
    if let Some(last) = part.value.filter(|_| events.has_listeners(Topic::lifecycle(key.type_index()))) {
        let last = (last as Box<dyn Any + Send + Sync>).into();
        events.emit_lifecycle(part.id, key, Payload::Gone { reason, last, size: part.baseline.encoded_bytes() });
    }
}

/// Removes an object and its parts from the store. Its listeners are removed after they have received the `Gone`
/// events.
pub(crate) fn remove_object(store: &mut Store, events: &mut dyn Emitter, object: ObjectKey, reason: GoneReason) {
    let id = store.object(object).id;
    for part in store.object(object).parts.clone() {
        remove_part(store, events, part, reason);
    }
    store.remove_object(object);
    // A singleton keeps its listeners, because the next one has the same id.
    if !id.is_singleton() {
        events.remove_listeners(id.0);
    }
}
