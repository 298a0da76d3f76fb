//! Orders the stored objects of one load, so that each child comes into the world after its parent.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{
    store::{Store, saved::SavedObject},
    types::{AnyId, PeerId},
};

/// A stored object that has been read, with its id and the peer that it is loaded for.
pub(super) type Loaded = (AnyId, SavedObject, PeerId);

#[derive(Default)]
pub(super) struct Loader {
    /// The children that wait, by their parent.
    waiting: IndexMap<AnyId, Vec<Loaded>, FxBuildHasher>,
}

impl Loader {
    /// Returns the object, unless it must wait for its parent.
    pub(super) fn offer(&mut self, loaded: Loaded, store: &Store) -> Option<Loaded> {
        match loaded.1.parent.filter(|link| store.find_object(link.parent).is_none()) {
            Some(link) => self.waiting.entry(link.parent).or_default().push(loaded),
            None => return Some(loaded),
        }
        None
    }

    pub(super) fn take_children_of(&mut self, parent: AnyId) -> Vec<Loaded> {
        self.waiting.swap_remove(&parent).unwrap_or_default()
    }

    /// Returns the parents that never came. Their children cannot wait any longer.
    pub(super) fn missing_parents(&self) -> Vec<AnyId> {
        let mut waiting: Vec<AnyId> = self.waiting.values().flatten().map(|&(id, ..)| id).collect();
        waiting.sort_unstable();
        let mut parents: Vec<AnyId> = self.waiting.keys().copied().collect();
        // A parent that only waits itself comes last. It is left by then only if the stored links form a loop.
        parents.sort_by_key(|parent| waiting.binary_search(parent).is_ok());
        parents
    }
}
