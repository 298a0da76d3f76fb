//! The objects that this machine holds, and their parts.

use std::{any::Any, mem};

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

use super::{directory::Directory, shelf::Shelf};
use crate::{
    reflection::{
        descriptor::{Fielded, Remote},
        registry::{TypeEntry, registry, type_index},
    },
    vocabulary::{
        codec::Encoded,
        id::{AnyId, Handle, Id, PeerId},
        mask::Mask,
    },
};

/// Where a part is stored. It is valid until the part is removed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PartRef {
    of: u32,
    slot: u32,
}

impl PartRef {
    /// The index of its type.
    #[inline]
    pub(crate) fn of(self) -> usize {
        self.of as usize
    }

    #[inline]
    pub(crate) fn entry(self) -> &'static TypeEntry {
        &registry().types[self.of()]
    }
}

/// It fills one cache line.
#[repr(align(64))]
pub(crate) struct Part {
    pub(crate) id: AnyId,
    pub(crate) handle: Handle,
    /// The slot of its object.
    pub(crate) object: usize,
    /// `None` while it is lent to a handler.
    pub(crate) value: Option<Box<dyn Fielded>>,
    /// Each field as the server last published it, up to the last that a client may hold. Empty where this
    /// machine has no such value.
    pub(crate) published: Box<[Encoded]>,
    /// How often it has been teleported. It may wrap.
    pub(crate) jumps: u32,
    /// On the server: it is new, or changed while nobody saw it, so `published` is out of date.
    pub(crate) is_stale: bool,
    /// Whether it was borrowed mutably since it was last compared with `published`.
    dirty: bool,
}

const _: () = assert!(size_of::<Option<Part>>() == 64);

impl Part {
    fn as_ref<T: Remote>(&self) -> Option<&T> {
        (self.value.as_deref()? as &dyn Any).downcast_ref()
    }

    fn as_mut<T: Remote>(&mut self) -> Option<&mut T> {
        (self.value.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    #[inline]
    fn touch(&mut self, at: PartRef, dirty: &mut Vec<PartRef>) {
        if !mem::replace(&mut self.dirty, true) {
            dirty.push(at);
        }
    }
}

pub(crate) struct Object {
    pub(crate) id: AnyId,
    pub(crate) owner: PeerId,
    pub(crate) parts: SmallVec<[PartRef; 2]>,
}

pub(crate) struct Store {
    pub(crate) objects: Slab<Object>,
    /// By type.
    parts: Vec<Shelf<Part>>,
    by_id: FxHashMap<AnyId, usize>,
    directory: Directory,
    dirty: Vec<PartRef>,
}

impl Store {
    pub(crate) fn new() -> Self {
        let parts = registry().types.iter().map(|_| Shelf::new()).collect();
        Self { objects: Slab::new(), parts, by_id: FxHashMap::default(), directory: Directory::new(), dirty: vec![] }
    }

    pub(crate) fn add_object(&mut self, id: AnyId, owner: PeerId) -> usize {
        let slot = self.objects.insert(Object { id, owner, parts: SmallVec::new() });
        self.by_id.insert(id, slot);
        slot
    }

    /// Its parts must have been removed.
    pub(crate) fn remove_object(&mut self, slot: usize) {
        self.by_id.remove(&self.objects.remove(slot).id);
    }

    pub(crate) fn add_part(&mut self, object: usize, of: usize, handle: Handle, value: Box<dyn Fielded>) -> PartRef {
        let count = Mask::BITS - registry().types[of].held_by(true).leading_zeros();
        let published = (0..count).map(|_| Encoded::new()).collect();
        let id = self.objects[object].id;
        let part = Part { id, handle, object, value: Some(value), published, jumps: 0, is_stale: true, dirty: false };
        let at = PartRef { of: of as u32, slot: self.parts[of].insert(part) as u32 };
        self.objects[object].parts.push(at);
        self.directory.add(id, handle, at);
        at
    }

    pub(crate) fn remove_part(&mut self, at: PartRef) -> Part {
        let part = self.parts[at.of()].remove(at.slot as usize);
        self.objects[part.object].parts.retain(|other| *other != at);
        self.directory.remove(part.id, part.handle, at);
        part
    }

    #[inline]
    pub(crate) fn slot_of(&self, id: AnyId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    #[inline]
    pub(crate) fn find(&self, id: AnyId, of: usize) -> Option<PartRef> {
        self.directory.find(id, of)
    }

    #[inline]
    pub(crate) fn handle_of(&self, id: AnyId, of: usize) -> Option<Handle> {
        self.directory.handle_of(id, of)
    }

    #[inline]
    pub(crate) fn resolve(&self, handle: Handle) -> Option<PartRef> {
        let at = *self.guess(handle);
        match self.place(at) {
            Some(Some(part)) if part.handle == handle => Some(at),
            _ => self.directory.look_up(handle),
        }
    }

    /// Where the handle's part most likely is.
    #[inline]
    pub(crate) fn guess(&self, handle: Handle) -> &PartRef {
        self.directory.guess(handle)
    }

    /// Where a part is or was stored. It reads nothing there.
    #[inline]
    pub(crate) fn place(&self, at: PartRef) -> Option<&Option<Part>> {
        self.parts.get(at.of())?.place(at.slot as usize)
    }

    #[inline]
    pub(crate) fn part(&self, at: PartRef) -> &Part {
        &self.parts[at.of()][at.slot as usize]
    }

    /// For bookkeeping: it does not count as a change.
    #[inline]
    pub(crate) fn part_mut(&mut self, at: PartRef) -> &mut Part {
        &mut self.parts[at.of()][at.slot as usize]
    }

    #[inline]
    fn touch(&mut self, at: PartRef) -> &mut Part {
        let part = &mut self.parts[at.of()][at.slot as usize];
        part.touch(at, &mut self.dirty);
        part
    }

    /// Takes a part's value out, and says whether it may have changed.
    #[inline]
    pub(crate) fn lend(&mut self, at: PartRef) -> Option<(Box<dyn Fielded>, bool)> {
        let part = self.part_mut(at);
        Some((part.value.take()?, part.dirty))
    }

    #[inline(always)]
    pub(crate) fn put_back(&mut self, at: PartRef, value: Box<dyn Fielded>, may_have_changed: bool) {
        let part = if may_have_changed { self.touch(at) } else { self.part_mut(at) };
        part.value = Some(value);
    }

    #[inline]
    pub(crate) fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    /// Exchanges the list of parts that may have changed for an empty one. Give each to [`clean`](Self::clean).
    pub(crate) fn swap_dirty(&mut self, empty: &mut Vec<PartRef>) {
        mem::swap(&mut self.dirty, empty);
    }

    /// Gives a listed part, if it is there to be compared. A lent one is touched again when it returns.
    #[inline]
    pub(crate) fn clean(&mut self, at: PartRef) -> Option<&mut Part> {
        let part = self.parts[at.of()].get_mut(at.slot as usize)?;
        (mem::take(&mut part.dirty) && part.value.is_some()).then_some(part)
    }

    pub(crate) fn get<T: Remote>(&self, id: Id<T>) -> Option<&T> {
        self.part(self.find(id.any(), type_index::<T>())?).as_ref()
    }

    pub(crate) fn get_mut<T: Remote>(&mut self, id: Id<T>) -> Option<&mut T> {
        self.touch(self.find(id.any(), type_index::<T>())?).as_mut()
    }

    pub(crate) fn parts_of<T: Remote>(&self) -> impl Iterator<Item = &Part> {
        self.parts[type_index::<T>()].iter()
    }

    pub(crate) fn iter<T: Remote>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.parts_of::<T>().filter_map(|part| Some((part.id.cast(), part.as_ref()?)))
    }

    pub(crate) fn iter_mut<T: Remote>(&mut self) -> impl Iterator<Item = (Id<T>, &mut T)> {
        let (of, dirty) = (type_index::<T>(), &mut self.dirty);
        self.parts[of].iter_mut().filter_map(move |(slot, part)| {
            part.touch(PartRef { of: of as u32, slot: slot as u32 }, dirty);
            Some((part.id.cast(), part.as_mut()?))
        })
    }
}
