//! Finds a part by its handle, or by its object and type.
//!
//! The hash maps hold every part. In a large world each look-up in them misses the cache, so each has a
//! denser table in front, which serves because ids and handles come from a counter.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::store::PartRef;
use crate::vocabulary::id::{AnyId, Handle};

pub(super) struct Directory {
    by_type: FxHashMap<(AnyId, usize), (PartRef, Handle)>,
    by_handle: FxHashMap<Handle, PartRef>,
    /// By a handle's low bits: the part that last had them. Its length is a power of two.
    guesses: Vec<PartRef>,
    /// For a run of 64 ids and a type: the parts whose handle is their [`usual_handle`].
    usual: FxHashMap<(u64, usize), u64>,
}

/// An object's first part has its number, which is the low half of its id.
#[inline]
fn usual_handle(id: AnyId) -> Handle {
    Handle(id.0 & u64::from(u32::MAX))
}

/// The key of an id in `usual`, and its bit there.
#[inline]
fn run_of(id: AnyId, of: usize) -> ((u64, usize), u64) {
    ((id.0 / 64, of), 1 << (id.0 % 64))
}

impl Directory {
    pub(super) fn new() -> Self {
        Self {
            by_type: FxHashMap::default(),
            by_handle: FxHashMap::default(),
            guesses: vec![PartRef::default()],
            usual: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, id: AnyId, handle: Handle, at: PartRef) {
        self.by_type.insert((id, at.of()), (at, handle));
        self.by_handle.insert(handle, at);
        if self.by_handle.len() > self.guesses.len() {
            self.guesses = vec![PartRef::default(); 2 * self.guesses.len()];
            self.by_handle.iter().for_each(|(&handle, &at)| note_guess(&mut self.guesses, handle, at));
        }
        note_guess(&mut self.guesses, handle, at);
        if handle == usual_handle(id) {
            let (run, bit) = run_of(id, at.of());
            *self.usual.entry(run).or_default() |= bit;
        }
    }

    pub(super) fn remove(&mut self, id: AnyId, handle: Handle, at: PartRef) {
        self.by_type.remove(&(id, at.of()));
        self.by_handle.remove(&handle);
        let (run, bit) = run_of(id, at.of());
        if let Entry::Occupied(mut bits) = self.usual.entry(run) {
            *bits.get_mut() &= !bit;
            if *bits.get() == 0 {
                bits.remove();
            }
        }
    }

    #[inline]
    pub(super) fn find(&self, id: AnyId, of: usize) -> Option<PartRef> {
        self.by_type.get(&(id, of)).map(|&(at, _)| at)
    }

    #[inline(always)]
    pub(super) fn handle_of(&self, id: AnyId, of: usize) -> Option<Handle> {
        let (run, bit) = run_of(id, of);
        if self.usual.get(&run).is_some_and(|bits| bits & bit != 0) {
            return Some(usual_handle(id));
        }
        self.unusual_handle(id, of)
    }

    fn unusual_handle(&self, id: AnyId, of: usize) -> Option<Handle> {
        self.by_type.get(&(id, of)).map(|&(_, handle)| handle)
    }

    /// Where the handle's part most likely is. The place may hold another part, or none.
    #[inline]
    pub(super) fn guess(&self, handle: Handle) -> &PartRef {
        &self.guesses[handle.0 as usize & (self.guesses.len() - 1)]
    }

    pub(super) fn look_up(&self, handle: Handle) -> Option<PartRef> {
        self.by_handle.get(&handle).copied()
    }
}

fn note_guess(guesses: &mut [PartRef], handle: Handle, at: PartRef) {
    guesses[handle.0 as usize & (guesses.len() - 1)] = at;
}
