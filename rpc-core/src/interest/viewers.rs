//! Who owns and who sees each object. Every call and every change asks this, so it is kept dense to fit the cache.

use std::mem;

use smallvec::SmallVec;

use crate::types::{ObjectKey, PeerKey, Table, grown};

/// The peers that see an object, sorted.
pub(super) type ViewerList = SmallVec<[PeerKey; 4]>;

/// The owner and the viewers of one object.
#[derive(Default)]
#[repr(align(32))]
pub(crate) struct Audience {
    viewers: ViewerList,
    owner: Option<PeerKey>,
}

#[derive(Default)]
pub(crate) struct Viewers {
    audiences: Table<ObjectKey, Audience>,
    /// One bit for each object. It is set if no peer owns the object and every peer sees it. The object's audience
    /// then need not be read, which saves a cache miss.
    is_public: Vec<u64>,
    peer_count: usize,
}

impl Viewers {
    /// The object's audience. It is `None` if the questions below can be answered without reading it.
    #[inline]
    pub(crate) fn audience_of(&self, object: ObjectKey) -> Option<&Audience> {
        (self.is_public[object.get() / 64] >> (object.get() % 64) & 1 == 0).then(|| &self.audiences[object])
    }

    #[inline]
    pub(crate) fn owner(&self, object: ObjectKey) -> Option<PeerKey> {
        self.audience_of(object)?.owner
    }

    /// Whether the peer sees the object. The peer must have been added, and not removed.
    #[inline]
    pub(crate) fn sees(&self, peer: PeerKey, object: ObjectKey) -> bool {
        self.audience_of(object).is_none_or(|audience| audience.viewers.binary_search(&peer).is_ok())
    }

    /// Whether any peer sees the object.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn is_seen(&self, object: ObjectKey) -> bool {
        self.audience_of(object).is_none_or(|audience| !audience.viewers.is_empty())
    }

    #[inline]
    pub(crate) fn viewers(&self, object: ObjectKey) -> &[PeerKey] {
        &self.audiences[object].viewers
    }

    /// Changes an audience, and keeps the object's bit in `is_public` right.
    fn change<R>(&mut self, object: ObjectKey, change: impl FnOnce(&mut Audience) -> R) -> R {
        let audience = &mut self.audiences[object];
        let result = change(audience);
        let is_public = audience.owner.is_none() && audience.viewers.len() == self.peer_count.max(1);
        let bits = &mut self.is_public[object.get() / 64];
        let bit = 1 << (object.get() % 64);
        *bits = if is_public { *bits | bit } else { *bits & !bit };
        result
    }

    pub(super) fn add_object(&mut self, object: ObjectKey) {
        self.audiences.entry(object);
        grown(&mut self.is_public, object.get() / 64);
    }

    /// Removes the object, and returns the peers that could see it.
    pub(super) fn remove_object(&mut self, object: ObjectKey) -> ViewerList {
        self.change(object, mem::take).viewers
    }

    pub(super) fn set_owner(&mut self, object: ObjectKey, owner: Option<PeerKey>) {
        self.change(object, |audience| audience.owner = owner);
    }

    pub(super) fn set_visible(&mut self, peer: PeerKey, object: ObjectKey, is_visible: bool) {
        self.change(object, |Audience { viewers, .. }| match viewers.binary_search(&peer) {
            Err(position) if is_visible => viewers.insert(position, peer),
            Ok(position) if !is_visible => _ = viewers.remove(position),
            _ => {}
        });
    }

    pub(super) fn add_peer(&mut self) {
        self.peer_count += 1;
        self.is_public.fill(0);
    }

    /// Removes a peer. `visible` lists every object that it sees, which includes every object that it owns.
    pub(super) fn remove_peer(&mut self, peer: PeerKey, visible: impl Iterator<Item = ObjectKey>) {
        self.peer_count -= 1;
        for object in visible {
            self.audiences[object].owner.take_if(|owner| *owner == peer);
            self.set_visible(peer, object, false);
        }
    }

    /// The number of pairs of an object and a peer that sees it.
    pub(super) fn len(&self) -> usize {
        self.audiences.iter().map(|audience| audience.viewers.len()).sum()
    }
}
