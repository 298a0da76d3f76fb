//! Which object is the child of which. Both sides keep this.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::types::AnyId;

/// What happens to a child when its parent is despawned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChildLifetime {
    /// The child stays, without a parent. This suits a passenger.
    Own,
    /// The child is despawned too. This suits a turret, or an item in a bag.
    Parent,
}

/// A client does not know the lifetimes. While a frame is read, it may also lack the parent that a child names.
#[derive(Default)]
pub(crate) struct Relations {
    parents: FxHashMap<AnyId, (AnyId, ChildLifetime)>,
    children: FxHashMap<AnyId, BTreeSet<AnyId>>,
}

impl Relations {
    #[inline]
    pub(crate) fn link_of(&self, child: AnyId) -> Option<(AnyId, ChildLifetime)> {
        self.parents.get(&child).copied()
    }

    #[inline]
    pub(crate) fn parent(&self, child: AnyId) -> Option<AnyId> {
        self.link_of(child).map(|(parent, _)| parent)
    }

    /// An object's children, oldest first.
    pub(crate) fn children(&self, parent: AnyId) -> impl Iterator<Item = AnyId> {
        self.children.get(&parent).into_iter().flatten().copied()
    }

    /// Sets or clears an object's parent, and returns the one before.
    pub(crate) fn replace(&mut self, child: AnyId, link: Option<(AnyId, ChildLifetime)>) -> Option<AnyId> {
        let old = self.parents.remove(&child).map(|(parent, _)| parent);
        if let Some(old) = old
            && let Some(siblings) = self.children.get_mut(&old)
            && siblings.remove(&child)
            && siblings.is_empty()
        {
            self.children.remove(&old);
        }
        if let Some(link @ (parent, _)) = link {
            self.parents.insert(child, link);
            self.children.entry(parent).or_default().insert(child);
        }
        old
    }

    /// Whether making `parent` the parent of `child` would make an object its own ancestor.
    pub(crate) fn would_loop(&self, child: AnyId, parent: AnyId) -> bool {
        let mut ancestors = std::iter::successors(Some(parent), |&id| self.parent(id));
        child == parent || (self.children.contains_key(&child) && ancestors.any(|ancestor| ancestor == child))
    }

    /// Returns an object and those of its descendants that `includes` accepts, each after its parent. The descendants of
    /// a child that is not accepted are left out too.
    pub(crate) fn subtree(&self, top: AnyId, mut includes: impl FnMut(AnyId) -> bool) -> Vec<AnyId> {
        let mut ids = vec![top];
        let mut done = 0;
        while let Some(&id) = ids.get(done) {
            ids.extend(self.children(id).filter(|&child| includes(child)));
            done += 1;
        }
        ids
    }

    #[inline]
    pub(crate) fn is_related(&self, id: AnyId) -> bool {
        !self.parents.is_empty() && (self.parents.contains_key(&id) || self.children.contains_key(&id))
    }

    pub(crate) fn len(&self) -> usize {
        self.parents.len() + self.children.len()
    }
}
