//! Finds a part by its handle, or by its object and type.
//!
//! The hash maps hold every part. In a large world, each look-up in them misses the CPU cache, so a smaller table is
//! checked before each map. These tables work well because ids and handles come from a counter.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::PartKey;
use crate::types::{AnyId, Handle, TypeIndex};

pub(super) struct PartIndex {
    by_type: FxHashMap<(AnyId, TypeIndex), (PartKey, Handle)>,
    by_handle: FxHashMap<Handle, PartKey>,
    /// A cache, indexed by the low bits of a handle. Each entry is the last part that was added with those bits. The
    /// length is a power of two.
    cached_locations: Vec<PartKey>,
    /// For each block of 64 ids and each type, one bit for each part whose handle is its [`primary_handle`].
    primary_handles: FxHashMap<(u64, TypeIndex), u64>,
}

/// Returns the handle of an object's first part. It is the object's number, which is the low half of its id.
#[inline]
fn primary_handle(id: AnyId) -> Handle {
    Handle(id.0 & u64::from(u32::MAX))
}

/// Returns an id's key in `primary_handles`, and its bit in that entry.
#[inline]
fn block_and_bit(id: AnyId, type_index: TypeIndex) -> ((u64, TypeIndex), u64) {
    ((id.0 / 64, type_index), 1 << (id.0 % 64))
}

impl PartIndex {
    pub(super) fn new() -> Self {
        Self {
            by_type: FxHashMap::default(),
            by_handle: FxHashMap::default(),
            cached_locations: vec![PartKey::default()],
            primary_handles: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, id: AnyId, handle: Handle, part: PartKey) {
        self.by_type.insert((id, part.type_index()), (part, handle));
        self.by_handle.insert(handle, part);
        if self.by_handle.len() > self.cached_locations.len() {
            self.cached_locations = vec![PartKey::default(); 2 * self.cached_locations.len()];
            for (&handle, &part) in &self.by_handle {
                cache_location(&mut self.cached_locations, handle, part);
            }
        }
        cache_location(&mut self.cached_locations, handle, part);
        if handle == primary_handle(id) {
            let (block, bit) = block_and_bit(id, part.type_index());
            *self.primary_handles.entry(block).or_default() |= bit;
        }
    }

    pub(super) fn remove(&mut self, id: AnyId, handle: Handle, part: PartKey) {
        self.by_type.remove(&(id, part.type_index()));
        self.by_handle.remove(&handle);
        let (block, bit) = block_and_bit(id, part.type_index());
        if let Entry::Occupied(mut bits) = self.primary_handles.entry(block) {
            *bits.get_mut() &= !bit;
            if *bits.get() == 0 {
                bits.remove();
            }
        }
    }

    #[inline]
    pub(super) fn find(&self, id: AnyId, type_index: TypeIndex) -> Option<PartKey> {
        self.by_type.get(&(id, type_index)).map(|&(part, _)| part)
    }

    #[inline(always)] // For the `oneway` benchmark.
    pub(super) fn handle_of(&self, id: AnyId, type_index: TypeIndex) -> Option<Handle> {
        let (block, bit) = block_and_bit(id, type_index);
        if self.primary_handles.get(&block).is_some_and(|bits| bits & bit != 0) {
            return Some(primary_handle(id));
        }
        self.secondary_handle(id, type_index)
    }

    fn secondary_handle(&self, id: AnyId, type_index: TypeIndex) -> Option<Handle> {
        self.by_type.get(&(id, type_index)).map(|&(_, handle)| handle)
    }

    /// Returns the most likely location of the handle's part. That location may hold another part, or none.
    #[inline]
    pub(super) fn cached_location(&self, handle: Handle) -> &PartKey {
        cached_location(&self.cached_locations, handle)
    }

    #[inline]
    pub(super) fn cached_locations(&self) -> &[PartKey] {
        &self.cached_locations
    }

    pub(super) fn look_up(&self, handle: Handle) -> Option<PartKey> {
        self.by_handle.get(&handle).copied()
    }
}

#[inline]
pub(super) fn cached_location(cached_locations: &[PartKey], handle: Handle) -> &PartKey {
    &cached_locations[handle.0 as usize & (cached_locations.len() - 1)]
}

fn cache_location(cached_locations: &mut [PartKey], handle: Handle, part: PartKey) {
    cached_locations[handle.0 as usize & (cached_locations.len() - 1)] = part;
}
