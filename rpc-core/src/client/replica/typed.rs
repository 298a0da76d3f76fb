//! The sink of a game's client: it decodes values into the game's own types, and raises `Lifecycle` events.

use smallvec::SmallVec;

use super::sink::{PartLayout, ReplicaSink, UNKNOWN_TYPE};
use crate::{
    codec::{CodecOptions, Encoded},
    events::{Emitter, Fault, GoneReason, Payload, remove_object, remove_part},
    schema::{Incompatibility, SchemaMap, TypeEntry, registry},
    store::{ChildLifetime, PartKey, Store},
    types::{AnyId, CallError, Handle, Limit, Mask, ObjectKey, PeerId, Reason, Result, TypeIndex, indices},
    wire::Malformed,
};

pub(super) struct TypedSink<'a> {
    pub(super) store: &'a mut Store,
    pub(super) events: &'a mut dyn Emitter,
    pub(super) schema_map: &'a SchemaMap,
    pub(super) options: CodecOptions,
    pub(super) max_field_bytes: usize,
}

impl TypedSink<'_> {
    fn object(&self, id: AnyId) -> ObjectKey {
        self.store.find_object(id).expect("the reader has checked that the object is here")
    }
}

impl ReplicaSink for TypedSink<'_> {
    type Part = PartKey;

    fn owner(&self, id: AnyId) -> Option<PeerId> {
        Some(self.store.object(self.store.find_object(id)?).owner)
    }

    fn parts(&self, id: AnyId) -> SmallVec<[PartKey; 2]> {
        self.store.object(self.object(id)).parts.clone()
    }

    fn add_object(&mut self, id: AnyId, owner: PeerId) {
        self.store.add_object(id, owner);
    }

    fn set_owner(&mut self, id: AnyId, new: PeerId) {
        let old = self.store.replace_owner(self.object(id), new);
        for part in self.parts(id) {
            self.events.emit_lifecycle(id, part, Payload::NewOwner { old, new });
        }
    }

    #[inline]
    fn parent(&self, id: AnyId) -> Option<AnyId> {
        self.store.relations.parent(id)
    }

    fn set_parent(&mut self, id: AnyId, new: Option<AnyId>) {
        let old = self.store.relations.replace(id, new.map(|parent| (parent, ChildLifetime::Own)));
        // In a snapshot, the object has no parts yet, and so no event.
        for part in self.parts(id).into_iter().filter(|_| old != new) {
            self.events.emit_lifecycle(id, part, Payload::NewParent { old, new });
        }
    }

    fn remove_object(&mut self, id: AnyId, despawned: bool) {
        let object = self.object(id);
        remove_object(
            self.store,
            self.events,
            object,
            if despawned { GoneReason::Despawned } else { GoneReason::OutOfSight },
        );
    }

    fn local_type(&mut self, id: AnyId, type_number: usize) -> Result<Option<TypeIndex>, Malformed> {
        match self.schema_map.local_type(type_number).ok_or(UNKNOWN_TYPE)? {
            Ok(type_index) => Ok(Some(type_index)),
            Err(Incompatibility { name, why }) => {
                let error = CallError::new(name.clone(), Some(id), Reason::Mismatch(why.clone()));
                self.events.fault(PeerId::SERVER, Fault::Dropped(error));
                Ok(None)
            }
        }
    }

    fn has_part(&self, id: AnyId, type_index: TypeIndex) -> bool {
        self.store.find_part(id, type_index).is_some()
    }

    #[inline]
    fn find_part(&self, handle: Handle) -> Option<PartKey> {
        self.store.resolve(handle)
    }

    fn add_part(&mut self, id: AnyId, type_index: TypeIndex, handle: Handle) -> PartKey {
        self.store.add_part(self.object(id), type_index, handle, (registry().types[type_index].descriptor.new)())
    }

    fn remove_part(&mut self, part: PartKey) {
        remove_part(self.store, self.events, part, GoneReason::Detached);
    }

    #[inline]
    fn handle(&self, part: PartKey) -> Handle {
        self.store.part(part).handle
    }

    #[inline]
    fn type_number(&self, part: PartKey) -> usize {
        self.schema_map.type_number(part.type_index())
    }

    fn part_id(&self, part: PartKey) -> AnyId {
        self.store.part(part).id
    }

    #[inline]
    fn part_owner(&self, part: PartKey) -> PeerId {
        self.store.object(self.store.part(part).object).owner
    }

    #[inline]
    fn layout(&self, part: PartKey) -> PartLayout {
        let TypeEntry { descriptor, masks, rewind, .. } = *part.type_entry();
        PartLayout { masks, rewind, base_bytes: descriptor.size + descriptor.fields.len() * size_of::<Encoded>() }
    }

    #[inline]
    fn is_predicted(&self, part: PartKey) -> bool {
        self.store.part(part).is_predicted
    }

    #[inline]
    fn local_field(&self, part: PartKey, field_number: usize) -> Option<usize> {
        self.schema_map.local_field(part.type_index(), field_number)
    }

    #[inline]
    fn field(&self, part: PartKey, field: usize) -> &[u8] {
        self.store.part(part).baseline.get(field)
    }

    #[inline]
    fn set_field(&mut self, key: PartKey, field: usize, bytes: &[u8]) -> Result<(), Reason> {
        if bytes.len() > self.max_field_bytes {
            return Err(Reason::OverLimit(Limit::FieldBytes));
        }
        let part = self.store.part_mut(key);
        part.value.as_mut().ok_or(Reason::NoTarget)?.decode_field(field, bytes, self.options)?;
        part.baseline.replace(field, bytes);
        Ok(())
    }

    fn clear_fields(&mut self, part: PartKey, fields: Mask) {
        let part = self.store.part_mut(part);
        for field in indices(fields) {
            part.baseline.replace(field, &[]);
        }
        if let Some(value) = part.value.as_mut().filter(|_| fields != 0) {
            value.reset_fields(fields);
        }
    }

    fn report_unusable(&mut self, part: PartKey, field: usize, reason: Reason) {
        let error = CallError::new(part.type_entry().field_name(field), Some(self.store.part(part).id), reason);
        self.events.fault(PeerId::SERVER, Fault::Dropped(error));
    }

    fn report_appeared(&mut self, part: PartKey) {
        self.events.emit_lifecycle(self.store.part(part).id, part, Payload::Appeared);
    }

    #[inline]
    fn report_changed(&mut self, part: PartKey, changed: Mask) {
        if changed != 0 {
            self.events.emit_lifecycle(self.store.part(part).id, part, Payload::Changed(changed));
        }
    }
}
