//! The sink of a tool, which links none of the game's types: it keeps values encoded, and lists what happens.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    time::Duration,
};

use smallvec::SmallVec;

use super::{
    observed::{Observed, ObservedEvent, ObservedField, ObservedObject, ObservedPart},
    sink::{PartLayout, ReplicaSink, UNKNOWN_TYPE},
};
use crate::{
    codec::Value,
    schema::{Schema, TypeInfo},
    types::{AnyId, FieldMasks, Handle, Mask, PeerId, Reason, Result, Table, TypeIndex},
    wire::{CallFrame, Malformed},
};

/// What one field counts against `world_bytes`, in addition to its value.
const FIELD_BYTES: usize = 64;

pub(in crate::client) struct DynamicReplica {
    schema: Schema,
    layouts: Table<TypeIndex, PartLayout>,
    /// For each method number on the wire, the position of its type, and its position in that type.
    methods: Vec<(usize, usize)>,
    objects: BTreeMap<AnyId, ObservedObject>,
    by_handle: HashMap<Handle, (AnyId, TypeIndex)>,
    events: Vec<ObservedEvent>,
}

impl DynamicReplica {
    pub(super) fn new(schema: Schema) -> Self {
        let layout = |info: &TypeInfo| PartLayout {
            masks: FieldMasks::new(info.fields.iter().map(|field| (field.holders, field.latest, field.precision))),
            rewind: 0,
            base_bytes: info.fields.len() * FIELD_BYTES,
        };
        let methods_of = |(index, info): (usize, &TypeInfo)| (0..info.methods.len()).map(move |method| (index, method));
        Self {
            layouts: schema.types.iter().map(layout).collect(),
            methods: schema.types.iter().enumerate().flat_map(methods_of).collect(),
            schema,
            objects: BTreeMap::new(),
            by_handle: HashMap::new(),
            events: Vec::new(),
        }
    }

    pub(in crate::client) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(in crate::client) fn objects(&self) -> &BTreeMap<AnyId, ObservedObject> {
        &self.objects
    }

    /// Returns the handle and the method number that a call to this object needs.
    pub(in crate::client) fn find_method(
        &self,
        id: AnyId,
        type_number: usize,
        method: usize,
    ) -> Option<(Handle, usize)> {
        let part = self.objects.get(&id)?.parts.iter().find(|part| part.type_index == type_number)?;
        Some((part.handle, self.methods.binary_search(&(type_number, method)).ok()?))
    }

    pub(super) fn has_part(&self, handle: Handle) -> bool {
        self.by_handle.contains_key(&handle)
    }

    /// The schema is kept, because the events that have not been taken yet refer to it.
    pub(super) fn clear_objects(&mut self) {
        self.objects.clear();
        self.by_handle.clear();
    }

    pub(super) fn take_events(&mut self) -> Vec<ObservedEvent> {
        mem::take(&mut self.events)
    }

    /// Returns the sink for one frame.
    pub(super) fn sink(&mut self, sent: Duration) -> DynamicSink<'_> {
        DynamicSink { replica: self, sent, wire_bits: 0, values: Vec::new() }
    }
}

pub(super) struct DynamicSink<'a> {
    replica: &'a mut DynamicReplica,
    sent: Duration,
    wire_bits: usize,
    /// The values of the frame so far.
    values: Vec<ObservedField>,
}

const IS_HERE: &str = "the reader has checked that it is here";

impl DynamicSink<'_> {
    pub(super) fn report_call(&mut self, call: &CallFrame<'_>, caller: PeerId, wire_bytes: usize) {
        self.note_cost(8 * wire_bytes);
        if let Some(((id, _), &(type_number, method))) =
            self.find_part(call.handle).zip(self.replica.methods.get(call.method))
        {
            self.report(id, type_number, Observed::Called { method, caller, args: Value(call.args.to_vec()) });
        }
    }

    fn report(&mut self, object: AnyId, type_index: usize, what: Observed) {
        self.replica.events.push(ObservedEvent { sent: self.sent, object, type_index, bits: self.wire_bits, what });
    }

    fn object_mut(&mut self, id: AnyId) -> &mut ObservedObject {
        self.replica.objects.get_mut(&id).expect(IS_HERE)
    }

    fn part(&self, (id, type_index): (AnyId, TypeIndex)) -> Option<&ObservedPart> {
        self.replica.objects.get(&id)?.parts.iter().find(|part| part.type_index == type_index.get())
    }

    fn part_mut(&mut self, (id, type_index): (AnyId, TypeIndex)) -> &mut ObservedPart {
        self.object_mut(id).parts.iter_mut().find(|part| part.type_index == type_index.get()).expect(IS_HERE)
    }
}

impl ReplicaSink for DynamicSink<'_> {
    type Part = (AnyId, TypeIndex);

    fn owner(&self, id: AnyId) -> Option<PeerId> {
        Some(self.replica.objects.get(&id)?.owner)
    }

    fn parts(&self, id: AnyId) -> SmallVec<[Self::Part; 2]> {
        self.replica.objects[&id].parts.iter().map(|part| (id, TypeIndex::new(part.type_index))).collect()
    }

    fn add_object(&mut self, id: AnyId, owner: PeerId) {
        self.replica.objects.insert(id, ObservedObject { owner, parent: None, parts: Vec::new() });
    }

    fn set_owner(&mut self, id: AnyId, owner: PeerId) {
        let object = self.object_mut(id);
        object.owner = owner;
        if let Some(first) = object.parts.first().map(|part| part.type_index) {
            self.report(id, first, Observed::NewOwner(owner));
        }
    }

    fn parent(&self, id: AnyId) -> Option<AnyId> {
        self.replica.objects.get(&id)?.parent
    }

    fn set_parent(&mut self, id: AnyId, parent: Option<AnyId>) {
        let object = self.object_mut(id);
        let is_new = mem::replace(&mut object.parent, parent) != parent;
        if let Some(first) = object.parts.first().map(|part| part.type_index).filter(|_| is_new) {
            self.report(id, first, Observed::NewParent(parent));
        }
    }

    fn remove_object(&mut self, id: AnyId, despawned: bool) {
        let parts = self.replica.objects.remove(&id).expect(IS_HERE).parts;
        for part in &parts {
            self.replica.by_handle.remove(&part.handle);
        }
        if let Some(first) = parts.first() {
            self.report(id, first.type_index, if despawned { Observed::Despawned } else { Observed::OutOfSight });
        }
    }

    fn local_type(&mut self, _: AnyId, type_number: usize) -> Result<Option<TypeIndex>, Malformed> {
        if type_number < self.replica.layouts.len() { Ok(Some(TypeIndex::new(type_number))) } else { Err(UNKNOWN_TYPE) }
    }

    fn has_part(&self, id: AnyId, type_index: TypeIndex) -> bool {
        self.part((id, type_index)).is_some()
    }

    fn find_part(&self, handle: Handle) -> Option<Self::Part> {
        self.replica.by_handle.get(&handle).copied()
    }

    fn add_part(&mut self, id: AnyId, type_index: TypeIndex, handle: Handle) -> Self::Part {
        self.object_mut(id).parts.push(ObservedPart { type_index: type_index.get(), fields: BTreeMap::new(), handle });
        self.replica.by_handle.insert(handle, (id, type_index));
        (id, type_index)
    }

    fn remove_part(&mut self, part @ (id, type_index): Self::Part) {
        let handle = self.handle(part);
        self.replica.by_handle.remove(&handle);
        self.object_mut(id).parts.retain(|part| part.handle != handle);
        self.report(id, type_index.get(), Observed::Detached);
    }

    fn handle(&self, part: Self::Part) -> Handle {
        self.part(part).expect(IS_HERE).handle
    }

    fn type_number(&self, (_, type_index): Self::Part) -> usize {
        type_index.get()
    }

    fn part_id(&self, (id, _): Self::Part) -> AnyId {
        id
    }

    fn part_owner(&self, (id, _): Self::Part) -> PeerId {
        self.replica.objects[&id].owner
    }

    fn layout(&self, (_, type_index): Self::Part) -> PartLayout {
        self.replica.layouts[type_index]
    }

    fn local_field(&self, _: Self::Part, field_number: usize) -> Option<usize> {
        (field_number < Mask::BITS as usize).then_some(field_number)
    }

    fn field(&self, part: Self::Part, field: usize) -> &[u8] {
        self.part(part).and_then(|part| part.fields.get(&field)).map_or(&[], |value| &value.0)
    }

    fn set_field(&mut self, part: Self::Part, field: usize, bytes: &[u8]) -> Result<(), Reason> {
        self.part_mut(part).fields.insert(field, Value(bytes.to_vec()));
        Ok(())
    }

    fn clear_fields(&mut self, part: Self::Part, fields: Mask) {
        self.part_mut(part).fields.retain(|field, _| fields & 1 << field == 0);
    }

    fn note_value(&mut self, field: usize, bytes: &[u8], wire_bits: usize, is_new: bool) {
        self.values.push(ObservedField { field, value: Value(bytes.to_vec()), bits: wire_bits, is_new });
    }

    fn note_cost(&mut self, wire_bits: usize) {
        self.wire_bits = wire_bits;
    }

    fn report_appeared(&mut self, (id, type_index): Self::Part) {
        let values = mem::take(&mut self.values);
        self.report(id, type_index.get(), Observed::Appeared(values));
    }

    fn report_changed(&mut self, (id, type_index): Self::Part, _: Mask) {
        let values = mem::take(&mut self.values);
        self.report(id, type_index.get(), Observed::Changed(values));
    }
}
