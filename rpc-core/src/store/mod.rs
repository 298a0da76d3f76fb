//! The objects that this machine holds. An object has an id, an owner, and one part for each of its types.

mod baseline;
mod part_index;
pub(crate) mod saved;
mod slots;

use std::{any::Any, collections::BTreeSet, mem};

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

pub(crate) use self::saved::UnknownFields;
use self::{baseline::Baseline, part_index::PartIndex, slots::Slots};
use crate::{
    schema::{Fielded, Remote, TypeEntry, registry, type_index},
    types::{AnyId, FieldMasks, Handle, Id, ObjectKey, PeerId, Table, TypeIndex},
};

/// Where a part is stored. It is valid until the part is removed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PartKey {
    type_index: TypeIndex,
    position: u32,
}

impl PartKey {
    #[inline]
    pub(crate) fn type_index(self) -> TypeIndex {
        self.type_index
    }

    #[inline]
    pub(crate) fn type_entry(self) -> &'static TypeEntry {
        &registry().types[self.type_index]
    }

    #[inline]
    pub(crate) fn masks(self) -> FieldMasks {
        self.type_entry().masks
    }
}

/// One value of a remote type, with its bookkeeping. It fills exactly one cache line.
#[repr(align(64))]
pub(crate) struct Part {
    pub(crate) id: AnyId,
    pub(crate) handle: Handle,
    pub(crate) object: ObjectKey,
    /// The game's value. It is `None` while it is checked out to a handler.
    pub(crate) value: Option<Box<dyn Fielded>>,
    pub(crate) baseline: Baseline,
    /// How often the part has been teleported. The count may wrap.
    pub(crate) teleport_count: u32,
    /// On the server: the baseline is out of date, because the part is new or changed while nobody saw it.
    pub(crate) is_stale: bool,
    /// Whether the value was borrowed mutably since it was last compared with the baseline.
    is_dirty: bool,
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
    fn mark_dirty(&mut self, key: PartKey, dirty: &mut Vec<PartKey>) {
        if !mem::replace(&mut self.is_dirty, true) {
            dirty.push(key);
        }
    }
}

pub(crate) struct Object {
    pub(crate) id: AnyId,
    pub(crate) owner: PeerId,
    pub(crate) parts: SmallVec<[PartKey; 2]>,
}

impl Object {
    /// Whether a zone saves this object.
    pub(crate) fn is_durable(&self) -> bool {
        self.parts.iter().any(|part| part.type_entry().descriptor.durable)
    }
}

pub(crate) struct Store {
    objects: Slab<Object>,
    parts: Table<TypeIndex, Slots<Part>>,
    by_id: FxHashMap<AnyId, ObjectKey>,
    index: PartIndex,
    /// The parts that clients own. The server's parts are not listed, because most are, and spawning must stay cheap.
    owned: BTreeSet<(PeerId, TypeIndex, AnyId)>,
    /// The parts that may have changed since they were last compared with their baselines.
    dirty: Vec<PartKey>,
}

impl Store {
    pub(crate) fn new() -> Self {
        let parts = registry().types.iter().map(|_| Slots::new()).collect();
        Self {
            objects: Slab::new(),
            parts,
            by_id: FxHashMap::default(),
            index: PartIndex::new(),
            owned: BTreeSet::new(),
            dirty: vec![],
        }
    }

    pub(crate) fn add_object(&mut self, id: AnyId, owner: PeerId) -> ObjectKey {
        let object = ObjectKey::new(self.objects.insert(Object { id, owner, parts: SmallVec::new() }));
        self.by_id.insert(id, object);
        object
    }

    /// Removes an object. Its parts must have been removed before.
    pub(crate) fn remove_object(&mut self, object: ObjectKey) {
        self.by_id.remove(&self.objects.remove(object.get()).id);
    }

    /// Sets an object's owner, and returns the one before.
    pub(crate) fn replace_owner(&mut self, object: ObjectKey, owner: PeerId) -> PeerId {
        let object = &mut self.objects[object.get()];
        for part in &object.parts {
            self.owned.remove(&(object.owner, part.type_index, object.id));
            if owner != PeerId::SERVER {
                self.owned.insert((owner, part.type_index, object.id));
            }
        }
        mem::replace(&mut object.owner, owner)
    }

    /// Returns the objects that a client owns and that have a part of this type, oldest first.
    pub(crate) fn owned_by_client(&self, peer: PeerId, type_index: TypeIndex) -> impl Iterator<Item = AnyId> {
        self.owned.range((peer, type_index, AnyId(0))..=(peer, type_index, AnyId(u64::MAX))).map(|&(_, _, id)| id)
    }

    pub(crate) fn add_part(
        &mut self,
        object: ObjectKey,
        type_index: TypeIndex,
        handle: Handle,
        value: Box<dyn Fielded>,
    ) -> PartKey {
        let Object { id, owner, .. } = *self.object(object);
        if owner != PeerId::SERVER {
            self.owned.insert((owner, type_index, id));
        }
        let baseline = Baseline::new(registry().types[type_index].masks);
        let part = Part {
            id,
            handle,
            object,
            value: Some(value),
            baseline,
            teleport_count: 0,
            is_stale: true,
            is_dirty: false,
        };
        let key = PartKey { type_index, position: self.parts[type_index].insert(part) as u32 };
        self.objects[object.get()].parts.push(key);
        self.index.add(id, handle, key);
        key
    }

    pub(crate) fn remove_part(&mut self, key: PartKey) -> Part {
        let part = self.parts[key.type_index].remove(key.position as usize);
        let object = &mut self.objects[part.object.get()];
        object.parts.retain(|other| *other != key);
        if object.owner != PeerId::SERVER {
            self.owned.remove(&(object.owner, key.type_index, part.id));
        }
        self.index.remove(part.id, part.handle, key);
        part
    }

    #[inline]
    pub(crate) fn object(&self, object: ObjectKey) -> &Object {
        &self.objects[object.get()]
    }

    pub(crate) fn object_keys(&self) -> impl ExactSizeIterator<Item = ObjectKey> {
        self.objects.iter().map(|(index, _)| ObjectKey::new(index))
    }

    #[inline]
    pub(crate) fn find_object(&self, id: AnyId) -> Option<ObjectKey> {
        self.by_id.get(&id).copied()
    }

    #[inline]
    pub(crate) fn find_part(&self, id: AnyId, type_index: TypeIndex) -> Option<PartKey> {
        self.index.find(id, type_index)
    }

    #[inline]
    pub(crate) fn handle_of(&self, id: AnyId, type_index: TypeIndex) -> Option<Handle> {
        self.index.handle_of(id, type_index)
    }

    /// Finds the part that a handle names.
    #[inline]
    pub(crate) fn resolve(&self, handle: Handle) -> Option<PartKey> {
        let key = *self.cached_location(handle);
        match self.part_slot(key) {
            Some(Some(part)) if part.handle == handle => Some(key),
            _ => self.index.look_up(handle),
        }
    }

    /// The id of the object whose part a handle names.
    pub(crate) fn id_of(&self, handle: Handle) -> Option<AnyId> {
        Some(self.part(self.resolve(handle)?).id)
    }

    /// Where the handle's part most likely is. That place may hold another part, or none.
    #[inline]
    pub(crate) fn cached_location(&self, handle: Handle) -> &PartKey {
        self.index.cached_location(handle)
    }

    /// The memory in which a part is or was stored. This does not read it, so it can be prefetched.
    #[inline]
    pub(crate) fn part_slot(&self, key: PartKey) -> Option<&Option<Part>> {
        self.parts.get(key.type_index.get())?.slot(key.position as usize)
    }

    #[inline]
    pub(crate) fn part(&self, key: PartKey) -> &Part {
        &self.parts[key.type_index][key.position as usize]
    }

    /// Returns a part for bookkeeping. This does not mark it as dirty.
    #[inline]
    pub(crate) fn part_mut(&mut self, key: PartKey) -> &mut Part {
        &mut self.parts[key.type_index][key.position as usize]
    }

    #[inline]
    fn mark_dirty(&mut self, key: PartKey) -> &mut Part {
        let part = &mut self.parts[key.type_index][key.position as usize];
        part.mark_dirty(key, &mut self.dirty);
        part
    }

    /// Takes a part's value out for a handler, and says whether it was dirty. It is `None` if the value is out already.
    #[inline]
    pub(crate) fn check_out(&mut self, key: PartKey) -> Option<(Box<dyn Fielded>, bool)> {
        let part = self.part_mut(key);
        Some((part.value.take()?, part.is_dirty))
    }

    /// Puts a value back after [`check_out`](Self::check_out).
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn check_in(&mut self, key: PartKey, value: Box<dyn Fielded>, may_have_changed: bool) {
        let part = if may_have_changed { self.mark_dirty(key) } else { self.part_mut(key) };
        part.value = Some(value);
    }

    #[inline]
    pub(crate) fn has_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    /// Swaps the list of dirty parts with an empty one. Pass each of them to [`clean`](Self::clean).
    pub(crate) fn swap_dirty(&mut self, empty: &mut Vec<PartKey>) {
        mem::swap(&mut self.dirty, empty);
    }

    /// Clears a part's dirty flag, and returns the part if it can be compared now. A part that is checked out cannot,
    /// but it is marked again when it is checked in.
    #[inline]
    pub(crate) fn clean(&mut self, key: PartKey) -> Option<&mut Part> {
        let part = self.parts[key.type_index].get_mut(key.position as usize)?;
        (mem::take(&mut part.is_dirty) && part.value.is_some()).then_some(part)
    }

    pub(crate) fn get<T: Remote>(&self, id: Id<T>) -> Option<&T> {
        self.part(self.find_part(id.any(), type_index::<T>())?).as_ref()
    }

    pub(crate) fn get_mut<T: Remote>(&mut self, id: Id<T>) -> Option<&mut T> {
        self.mark_dirty(self.find_part(id.any(), type_index::<T>())?).as_mut()
    }

    pub(crate) fn parts_of<T: Remote>(&self) -> impl Iterator<Item = &Part> {
        self.parts[type_index::<T>()].iter()
    }

    pub(crate) fn iter<T: Remote>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.parts_of::<T>().filter_map(|part| Some((part.id.cast(), part.as_ref()?)))
    }

    pub(crate) fn iter_mut<T: Remote>(&mut self) -> impl Iterator<Item = (Id<T>, &mut T)> {
        let type_index = type_index::<T>();
        let dirty = &mut self.dirty;
        self.parts[type_index].iter_mut().filter_map(move |(position, part)| {
            part.mark_dirty(PartKey { type_index, position: position as u32 }, dirty);
            Some((part.id.cast(), part.as_mut()?))
        })
    }
}
