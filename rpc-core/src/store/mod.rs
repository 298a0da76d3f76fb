//! The objects that this machine holds. An object has an id, an owner, and one part for each of its types.

mod baseline;
mod many;
mod part_index;
mod parts_of_type;
mod relations;
mod replacements;
pub(crate) mod saved;
mod slots;

use std::{any::Any, collections::BTreeSet, mem};

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

pub use self::relations::ChildLifetime;
pub(crate) use self::{
    baseline::Baseline,
    replacements::{NewAudience, NewPart, Replacement},
    saved::UnknownFields,
};
use self::{part_index::PartIndex, relations::Relations, replacements::Replacements, slots::Slots};
use crate::{
    schema::{Fielded, Remote, TypeEntry, registry, type_index},
    types::{AnyId, FieldMasks, Handle, Id, Mask, ObjectKey, PeerId, ReplacementKey, Table, TypeIndex},
};

/// Where a part is stored. It is valid until the part is removed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct PartKey {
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
    /// On a client: an unconfirmed call has borrowed the part, so a datagram must not change it.
    pub(crate) is_predicted: bool,
    /// Whether the value was borrowed mutably since it was last compared with the baseline.
    is_dirty: bool,
    /// On the server: a handler has replaced the part, and the replacement waits in the job queue.
    is_replaced: bool,
}

const _: () = assert!(size_of::<Option<Part>>() == 64);

impl Part {
    /// Returns those of `fields` that may be sent to a peer that has only now come to see or own the object. A part that
    /// has been replaced has none, because replacing it may have been the way to clear a secret.
    pub(crate) fn fields_for_new_holder(&self, fields: Mask) -> Mask {
        if self.is_replaced { 0 } else { fields }
    }

    fn as_ref<T: Remote>(&self) -> Option<&T> {
        downcast_ref(self.value.as_deref()?)
    }

    fn as_mut<T: Remote>(&mut self) -> Option<&mut T> {
        downcast_mut(self.value.as_deref_mut()?)
    }

    #[inline]
    fn mark_dirty(&mut self, key: PartKey, dirty: &mut Vec<PartKey>) {
        if !mem::replace(&mut self.is_dirty, true) {
            dirty.push(key);
        }
    }
}

fn downcast_ref<T: Remote>(value: &dyn Fielded) -> Option<&T> {
    (value as &dyn Any).downcast_ref()
}

fn downcast_mut<T: Remote>(value: &mut dyn Fielded) -> Option<&mut T> {
    (value as &mut dyn Any).downcast_mut()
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
    pub(crate) replacements: Replacements,
    pub(crate) relations: Relations,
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
            replacements: Replacements::default(),
            relations: Relations::default(),
        }
    }

    pub(crate) fn add_object(&mut self, id: AnyId, owner: PeerId) -> ObjectKey {
        let object = ObjectKey::new(self.objects.insert(Object { id, owner, parts: SmallVec::new() }));
        self.by_id.insert(id, object);
        object
    }

    /// Removes an object. Its parts must have been removed before.
    pub(crate) fn remove_object(&mut self, object: ObjectKey) {
        let id = self.objects.remove(object.get()).id;
        self.by_id.remove(&id);
        self.relations.replace(id, None);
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

    /// Whether an object exists, and the running handler has not replaced it.
    pub(crate) fn is_settled(&self, id: AnyId) -> bool {
        self.find_object(id).is_some() && self.replacements.find_object(id).is_none()
    }

    /// Whether one object may become the child of another.
    pub(crate) fn can_link(&self, child: AnyId, parent: AnyId) -> bool {
        let exist = self.find_object(child).is_some() && self.find_object(parent).is_some();
        exist && !child.is_singleton() && !self.relations.would_loop(child, parent)
    }

    /// Returns whose save a durable object belongs to: its owner's, or for a child of the server's, that of its parent.
    pub(crate) fn keeper(&self, mut object: ObjectKey) -> PeerId {
        while self.object(object).owner == PeerId::SERVER
            && let Some(parent) = self.durable_parent(object)
        {
            object = parent;
        }
        let Object { id, owner, .. } = *self.object(object);
        if id.is_singleton() { PeerId::SERVER } else { owner }
    }

    pub(crate) fn durable_parent(&self, object: ObjectKey) -> Option<ObjectKey> {
        self.find_object(self.relations.parent(self.object(object).id)?).filter(|&it| self.object(it).is_durable())
    }

    /// Returns an object's parent, if the two belong to the same save.
    pub(crate) fn saved_parent(&self, object: ObjectKey) -> Option<ObjectKey> {
        self.durable_parent(object).filter(|&parent| self.keeper(parent) == self.keeper(object))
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
            is_predicted: false,
            is_dirty: false,
            is_replaced: self.replacements.take_is_secret(id, type_index),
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
    pub(crate) fn mark_dirty(&mut self, key: PartKey) -> &mut Part {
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

    /// The parts that may have changed, in the order in which they were first borrowed.
    pub(crate) fn dirty(&self) -> &[PartKey] {
        &self.dirty
    }

    /// Whether a handler is running on one of the object's parts.
    pub(crate) fn is_checked_out(&self, object: ObjectKey) -> bool {
        self.object(object).parts.iter().any(|&part| self.part(part).value.is_none())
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

    /// Makes the id name a new singleton or a new part, until the running handler returns.
    pub(crate) fn add_replacement(&mut self, replacement: Replacement) -> ReplacementKey {
        let id = replacement.id;
        let key = self.replacements.add(replacement);
        for part in self.find_object(id).map(|object| self.object(object).parts.clone()).unwrap_or_default() {
            let is_replaced = self.replacements.hides(id, part.type_index);
            self.part_mut(part).is_replaced |= is_replaced;
        }
        key
    }
}

// What game code sees. These look-ups find what the running handler has replaced first.
impl Store {
    pub(crate) fn has_part(&self, id: AnyId, type_index: TypeIndex) -> bool {
        self.replacements.find_part(id, type_index).is_some() || self.find_current_part(id, type_index).is_some()
    }

    /// Finds a part, unless the running handler has replaced it.
    #[inline]
    pub(crate) fn find_current_part(&self, id: AnyId, type_index: TypeIndex) -> Option<PartKey> {
        self.find_part(id, type_index).filter(|_| !self.replacements.hides(id, type_index))
    }

    pub(crate) fn owner(&self, id: AnyId) -> Option<PeerId> {
        let stored = || Some(self.object(self.find_object(id)?).owner);
        self.replacements.audience(id).map(|audience| audience.owner).or_else(stored)
    }

    pub(crate) fn get<T: Remote>(&self, id: Id<T>) -> Option<&T> {
        match self.find_current_part(id.any(), type_index::<T>()) {
            Some(part) => self.part(part).as_ref(),
            None => downcast_ref(self.replacements.value(self.replacements.find_part(id.any(), type_index::<T>())?)?),
        }
    }

    pub(crate) fn get_mut<T: Remote>(&mut self, id: Id<T>) -> Option<&mut T> {
        if let Some(part) = self.find_current_part(id.any(), type_index::<T>()) {
            return self.mark_dirty(part).as_mut();
        }
        let new_part = self.replacements.find_part(id.any(), type_index::<T>())?;
        downcast_mut(self.replacements.slot(new_part).as_deref_mut()?)
    }

    fn current_parts(&self, type_index: TypeIndex) -> impl Iterator<Item = &Part> {
        self.parts[type_index]
            .iter()
            .filter(move |part| !(part.is_replaced && self.replacements.hides(part.id, type_index)))
    }

    /// The objects that have a part of this type, in no particular order.
    pub(crate) fn ids(&self, type_index: TypeIndex) -> impl Iterator<Item = AnyId> {
        self.current_parts(type_index).map(|part| part.id).chain(self.replacements.iter(type_index).map(|(id, _)| id))
    }

    /// The objects that `peer` owns and that have a part of this type, in no particular order.
    pub(crate) fn owned_by(&self, peer: PeerId, type_index: TypeIndex) -> Vec<AnyId> {
        let mut ids: Vec<AnyId> = if peer == PeerId::SERVER {
            let owned = self.current_parts(type_index).filter(|part| self.object(part.object).owner == peer);
            owned.map(|part| part.id).collect()
        } else {
            self.owned_by_client(peer, type_index).filter(|&id| !self.replacements.hides(id, type_index)).collect()
        };
        ids.extend(self.replacements.iter(type_index).map(|(id, _)| id).filter(|&id| self.owner(id) == Some(peer)));
        ids
    }

    pub(crate) fn iter<T: Remote>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        let stored = self.current_parts(type_index::<T>()).filter_map(|part| Some((part.id.cast(), part.as_ref()?)));
        let new = self.replacements.iter(type_index::<T>());
        stored.chain(new.filter_map(|(id, key)| Some((id.cast(), downcast_ref(self.replacements.value(key)?)?))))
    }

    pub(crate) fn iter_mut<T: Remote>(&mut self) -> impl Iterator<Item = (Id<T>, &mut T)> {
        let type_index = type_index::<T>();
        let dirty = &mut self.dirty;
        let (hides, new) = self.replacements.split_mut(type_index);
        let stored = self.parts[type_index].iter_mut().filter_map(move |(position, part)| {
            if part.is_replaced && hides(part.id) {
                return None;
            }
            part.mark_dirty(PartKey { type_index, position: position as u32 }, dirty);
            Some((part.id.cast(), part.as_mut()?))
        });
        stored.chain(new.filter_map(|(id, value)| Some((id.cast(), downcast_mut(&mut **value)?))))
    }
}
