//! Who owns and who sees each object: what every call and change asks, kept dense so that it fits the cache.

use std::mem;

use smallvec::SmallVec;

/// Peers' slots, sorted.
pub(crate) type Viewers = SmallVec<[u32; 4]>;

#[derive(Default)]
#[repr(align(32))]
pub(crate) struct Audience {
    viewers: Viewers,
    owner: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Audiences {
    of_objects: Vec<Audience>,
    /// A bit for each object. Where it is set, no peer owns it and every peer sees it, so its audience need not be read.
    common: Vec<u64>,
    peers: usize,
}

impl Audiences {
    /// `None` where the questions below are answered without it.
    #[inline]
    pub(crate) fn audience_of(&self, object: usize) -> Option<&Audience> {
        (self.common[object / 64] >> (object % 64) & 1 == 0).then(|| &self.of_objects[object])
    }

    #[inline]
    pub(crate) fn owner(&self, object: usize) -> Option<usize> {
        self.audience_of(object)?.owner.map(|owner| owner as usize)
    }

    /// The peer must be one that has been added, and not removed.
    #[inline]
    pub(crate) fn sees(&self, peer: usize, object: usize) -> bool {
        self.audience_of(object).is_none_or(|audience| audience.viewers.binary_search(&(peer as u32)).is_ok())
    }

    #[inline(always)]
    pub(crate) fn is_seen(&self, object: usize) -> bool {
        self.audience_of(object).is_none_or(|audience| !audience.viewers.is_empty())
    }

    #[inline]
    pub(crate) fn viewers(&self, object: usize) -> &[u32] {
        &self.of_objects[object].viewers
    }

    fn change<R>(&mut self, object: usize, change: impl FnOnce(&mut Audience) -> R) -> R {
        let audience = &mut self.of_objects[object];
        let result = change(audience);
        let is_common = audience.owner.is_none() && audience.viewers.len() == self.peers.max(1);
        let (bits, bit) = (&mut self.common[object / 64], 1 << (object % 64));
        *bits = if is_common { *bits | bit } else { *bits & !bit };
        result
    }

    pub(super) fn add_object(&mut self, object: usize) {
        if self.of_objects.len() <= object {
            self.of_objects.resize_with(object + 1, Audience::default);
            self.common.resize(object / 64 + 1, 0);
        }
    }

    /// Gives those who saw it.
    pub(super) fn remove_object(&mut self, object: usize) -> Viewers {
        self.change(object, mem::take).viewers
    }

    pub(super) fn set_owner(&mut self, object: usize, owner: Option<usize>) {
        self.change(object, |audience| audience.owner = owner.map(|owner| owner as u32));
    }

    pub(super) fn set_sight(&mut self, peer: usize, object: usize, sees: bool) {
        self.change(object, |Audience { viewers, .. }| match viewers.binary_search(&(peer as u32)) {
            Err(at) if sees => viewers.insert(at, peer as u32),
            Ok(at) if !sees => _ = viewers.remove(at),
            _ => {}
        });
    }

    pub(super) fn add_peer(&mut self) {
        self.peers += 1;
        self.common.fill(0);
    }

    /// `seen` are all the objects that it sees, and so all that it owns.
    pub(super) fn remove_peer(&mut self, peer: usize, seen: impl Iterator<Item = usize>) {
        self.peers -= 1;
        for object in seen {
            self.of_objects[object].owner.take_if(|owner| *owner as usize == peer);
            self.set_sight(peer, object, false);
        }
    }

    /// The pairs of an object and a peer who sees it.
    pub(super) fn len(&self) -> usize {
        self.of_objects.iter().map(|audience| audience.viewers.len()).sum()
    }
}
