//! The parts of one type, borrowed once for a loop that reaches many of them by their handles.

use std::any::Any;

use super::{
    Part, PartKey, Store,
    part_index::{PartIndex, cached_location},
};
use crate::types::{Handle, ObjectKey, TypeIndex};

pub(crate) struct PartsOfType<'a> {
    type_index: TypeIndex,
    slots: &'a mut [Option<Part>],
    index: &'a PartIndex,
    cached_locations: &'a [PartKey],
    dirty: &'a mut Vec<PartKey>,
}

impl Store {
    #[inline]
    pub(crate) fn parts_of_type(&mut self, type_index: TypeIndex) -> PartsOfType<'_> {
        PartsOfType {
            type_index,
            slots: self.parts[type_index].as_mut_slice(),
            index: &self.index,
            cached_locations: self.index.cached_locations(),
            dirty: &mut self.dirty,
        }
    }
}

impl PartsOfType<'_> {
    /// Returns the value of the part that a handle names, if that has this type and `is_allowed` holds for its
    /// object.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn lend(
        &mut self,
        handle: Handle,
        may_change: bool,
        is_allowed: impl FnOnce(ObjectKey) -> bool,
    ) -> Option<&mut dyn Any> {
        let Self { type_index, index, .. } = *self;
        let mut position = cached_location(self.cached_locations, handle).position;
        let part = match self.slots.get(position as usize) {
            Some(Some(part)) if part.handle == handle => self.slots[position as usize].as_mut(),
            _ => {
                position = index.look_up(handle).filter(|key| key.type_index == type_index)?.position;
                self.slots[position as usize].as_mut()
            }
        };
        let part = part.filter(|part| is_allowed(part.object))?;
        if may_change {
            part.mark_dirty(PartKey { type_index, position }, self.dirty);
        }
        Some(part.value.as_deref_mut()?)
    }
}
