//! Where the reader of state frames puts objects and values.

use smallvec::SmallVec;

use crate::{
    types::{AnyId, FieldMasks, Handle, Mask, PeerId, Reason, Result, TypeIndex},
    wire::Malformed,
};

/// What the reader must know about a part's type.
#[derive(Clone, Copy)]
pub(super) struct PartLayout {
    pub(super) masks: FieldMasks,
    /// The fields that `seen` may ask for.
    pub(super) rewind: Mask,
    /// The memory that one part takes before it has any values.
    pub(super) base_bytes: usize,
}

/// Stores a client's objects, and reports what happens to them. It applies no rules of its own.
pub(super) trait ReplicaSink {
    /// Finds a part again while one frame is read.
    type Part: Copy;

    /// The object's owner, or `None` if the sink does not hold the object.
    fn owner(&self, id: AnyId) -> Option<PeerId>;
    fn parts(&self, id: AnyId) -> SmallVec<[Self::Part; 2]>;
    fn add_object(&mut self, id: AnyId, owner: PeerId);
    fn set_owner(&mut self, id: AnyId, owner: PeerId);
    fn parent(&self, id: AnyId) -> Option<AnyId>;
    fn set_parent(&mut self, id: AnyId, parent: Option<AnyId>);
    /// Removes an object together with its parts.
    fn remove_object(&mut self, id: AnyId, despawned: bool);

    /// Translates the server's number of a type. Returns `Ok(None)` if the sink cannot hold this part of object `id`.
    fn local_type(&mut self, id: AnyId, type_number: usize) -> Result<Option<TypeIndex>, Malformed>;
    fn has_part(&self, id: AnyId, type_index: TypeIndex) -> bool;
    fn find_part(&self, handle: Handle) -> Option<Self::Part>;
    fn add_part(&mut self, id: AnyId, type_index: TypeIndex, handle: Handle) -> Self::Part;
    fn remove_part(&mut self, part: Self::Part);
    fn handle(&self, part: Self::Part) -> Handle;
    /// The server's number for the part's type.
    fn type_number(&self, part: Self::Part) -> usize;
    fn part_id(&self, part: Self::Part) -> AnyId;
    fn part_owner(&self, part: Self::Part) -> PeerId;
    fn layout(&self, part: Self::Part) -> PartLayout;
    /// Whether an unconfirmed call has borrowed the part.
    fn is_predicted(&self, _part: Self::Part) -> bool {
        false
    }

    /// Translates the server's number of a field. The result is below 64.
    fn local_field(&self, part: Self::Part, field_number: usize) -> Option<usize>;
    /// The field's encoded value, or an empty slice if it has none.
    fn field(&self, part: Self::Part, field: usize) -> &[u8];
    /// Fails if the value cannot be used. The field then keeps the one before.
    fn set_field(&mut self, part: Self::Part, field: usize, bytes: &[u8]) -> Result<(), Reason>;
    fn clear_fields(&mut self, part: Self::Part, fields: Mask);

    /// Called for each value that the client may hold, even if it came late or changes nothing.
    fn note_value(&mut self, _field: usize, _bytes: &[u8], _wire_bits: usize, _is_new: bool) {}
    /// Called before each report, with the number of bits that its cause took on the wire.
    fn note_cost(&mut self, _wire_bits: usize) {}
    fn report_unusable(&mut self, _part: Self::Part, _field: usize, _reason: Reason) {}
    fn report_appeared(&mut self, part: Self::Part);
    /// Called after each change of a part. `changed` may be empty.
    fn report_changed(&mut self, part: Self::Part, changed: Mask);
}

pub(super) const UNKNOWN_TYPE: Malformed = Malformed("a part of no known type");
