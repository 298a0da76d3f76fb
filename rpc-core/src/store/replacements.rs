//! Singletons and parts that a handler has replaced, and that are not in the store yet.
//!
//! A replacement waits in the job queue, because the old value may be running a method, and because the calls that were
//! queued before belong to it. Until the handler returns, its look-ups find the new value here. The jobs that follow
//! see the store as it is when their turn comes.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use slab::Slab;
use smallvec::SmallVec;

use crate::{
    schema::Fielded,
    types::{AnyId, PeerId, ReplacementKey, Room, TypeIndex},
};

pub(crate) struct NewPart {
    pub(crate) type_index: TypeIndex,
    /// It is `None` while it is checked out to `with`.
    pub(crate) value: Option<Box<dyn Fielded>>,
    /// The handler has replaced this part too, and has then changed who sees or owns its object.
    is_secret: bool,
}

impl NewPart {
    pub(crate) fn new(type_index: TypeIndex, value: Box<dyn Fielded>) -> Self {
        Self { type_index, value: Some(value), is_secret: false }
    }
}

/// Who will own and see a new singleton. Only the final state is applied. If each step were repeated later, a peer that
/// saw the object for a while would get values that were written after that.
pub(crate) struct NewAudience {
    pub(crate) owner: PeerId,
    pub(crate) room: Option<Room>,
    pub(crate) group: Option<Room>,
    /// The peers that it is revealed to, or hidden from.
    pub(crate) overrides: IndexMap<PeerId, bool, FxBuildHasher>,
}

pub(crate) struct Replacement {
    pub(crate) id: AnyId,
    pub(crate) parts: Vec<NewPart>,
    /// It is set if the whole object is replaced, and not only one part.
    pub(crate) audience: Option<NewAudience>,
}

/// Where a [`NewPart`] is: its replacement, and its position in that.
pub(crate) type NewPartKey = (ReplacementKey, usize);

/// What an id names for the running handler.
#[derive(Default)]
struct Named {
    object: Option<ReplacementKey>,
    /// The newest part of each type.
    parts: SmallVec<[(TypeIndex, NewPartKey); 1]>,
    /// The new parts that `attach` has replaced again.
    overwritten: Vec<NewPartKey>,
}

#[derive(Default)]
pub(crate) struct Replacements {
    waiting: Slab<Replacement>,
    named: FxHashMap<AnyId, Named>,
    /// The secret parts of the replacement that was taken last.
    secret_parts: Vec<(AnyId, TypeIndex)>,
}

impl Replacements {
    /// Whether the running handler has replaced nothing.
    #[inline]
    pub(crate) fn is_unused(&self) -> bool {
        self.named.is_empty()
    }

    /// Call it before each queued job. From then on, ids name what is in the store.
    #[inline]
    pub(crate) fn end_handler(&mut self) {
        if !self.is_unused() {
            self.named = FxHashMap::default();
        }
    }

    pub(super) fn add(&mut self, replacement: Replacement) -> ReplacementKey {
        let key = ReplacementKey::new(self.waiting.vacant_key());
        let named = self.named.entry(replacement.id).or_default();
        if replacement.audience.is_some() {
            *named = Named { object: Some(key), ..Named::default() };
        }
        for (position, part) in replacement.parts.iter().enumerate() {
            match named.parts.iter_mut().find(|(type_index, _)| *type_index == part.type_index) {
                Some((_, newest)) => named.overwritten.push(mem::replace(newest, (key, position))),
                None => named.parts.push((part.type_index, (key, position))),
            }
        }
        self.waiting.insert(replacement);
        key
    }

    /// Adds a part to a new singleton that has none of this type.
    pub(crate) fn add_part(&mut self, key: ReplacementKey, part: NewPart) {
        let Replacement { id, parts, .. } = &mut self.waiting[key.get()];
        self.named.entry(*id).or_default().parts.push((part.type_index, (key, parts.len())));
        parts.push(part);
    }

    /// Removes a replacement whose turn has come. The caller adds its parts to the store.
    pub(crate) fn take(&mut self, key: ReplacementKey) -> Replacement {
        let replacement = self.waiting.remove(key.get());
        let secret_parts = replacement.parts.iter().filter(|part| part.is_secret);
        self.secret_parts = secret_parts.map(|part| (replacement.id, part.type_index)).collect();
        replacement
    }

    /// Whether a part that is being added to the store must be kept from the clients.
    pub(super) fn take_is_secret(&mut self, id: AnyId, type_index: TypeIndex) -> bool {
        let position = self.secret_parts.iter().position(|part| *part == (id, type_index));
        position.map(|position| self.secret_parts.swap_remove(position)).is_some()
    }

    /// Call it when more peers may come to see or own an object. They must not get the parts that were overwritten.
    pub(crate) fn note_new_audience(&mut self, id: AnyId) {
        let Some(named) = self.named.get_mut(&id) else { return };
        for (key, position) in named.overwritten.drain(..) {
            self.waiting[key.get()].parts[position].is_secret = true;
        }
    }

    /// Does the same for every object, because a peer that enters a room may join the group of any of them.
    pub(crate) fn note_new_group_member(&mut self) {
        for id in self.named.keys().copied().collect::<Vec<_>>() {
            self.note_new_audience(id);
        }
    }

    /// The replacement of the whole object that this id names, if any.
    pub(crate) fn find_object(&self, id: AnyId) -> Option<ReplacementKey> {
        self.named.get(&id)?.object
    }

    pub(crate) fn audience(&self, id: AnyId) -> Option<&NewAudience> {
        self.waiting[self.find_object(id)?.get()].audience.as_ref()
    }

    pub(crate) fn audience_mut(&mut self, id: AnyId) -> Option<&mut NewAudience> {
        let key = self.find_object(id)?;
        self.waiting[key.get()].audience.as_mut()
    }

    /// The newest part of each type that the handler has given an object.
    pub(crate) fn parts_of(&self, id: AnyId) -> impl Iterator<Item = (TypeIndex, NewPartKey)> {
        self.named.get(&id).into_iter().flat_map(|named| &named.parts).copied()
    }

    pub(crate) fn find_part(&self, id: AnyId, type_index: TypeIndex) -> Option<NewPartKey> {
        self.parts_of(id).find(|(other, _)| *other == type_index).map(|(_, key)| key)
    }

    /// Whether the store's part with this id and type is no longer the one that the handler means.
    #[inline]
    pub(super) fn hides(&self, id: AnyId, type_index: TypeIndex) -> bool {
        !self.is_unused() && self.named.get(&id).is_some_and(|named| named.hides(type_index))
    }

    pub(crate) fn value(&self, (key, position): NewPartKey) -> Option<&dyn Fielded> {
        self.waiting[key.get()].parts[position].value.as_deref()
    }

    pub(crate) fn slot(&mut self, (key, position): NewPartKey) -> &mut Option<Box<dyn Fielded>> {
        &mut self.waiting[key.get()].parts[position].value
    }

    /// The new parts of one type.
    pub(super) fn iter(&self, type_index: TypeIndex) -> impl Iterator<Item = (AnyId, NewPartKey)> {
        self.named.keys().filter_map(move |&id| Some((id, self.find_part(id, type_index)?)))
    }

    /// The values that ids name for the running handler, each with its id and its type.
    pub(super) fn named_values_mut(&mut self) -> impl Iterator<Item = ((AnyId, TypeIndex), &mut dyn Fielded)> {
        let named = &self.named;
        let waiting = (!named.is_empty()).then(|| self.waiting.iter_mut()).into_iter().flatten();
        waiting.flat_map(move |(index, Replacement { id, parts, .. })| {
            let id = *id;
            parts.iter_mut().enumerate().filter_map(move |(position, part)| {
                let entry = (part.type_index, (ReplacementKey::new(index), position));
                named.get(&id)?.parts.contains(&entry).then_some(((id, part.type_index), &mut **part.value.as_mut()?))
            })
        })
    }

    /// Returns a test like [`hides`](Self::hides), and the values of the new parts of one type.
    pub(super) fn split_mut(
        &mut self,
        type_index: TypeIndex,
    ) -> (impl Fn(AnyId) -> bool, impl Iterator<Item = (AnyId, &mut Box<dyn Fielded>)>) {
        let named = &self.named;
        let hides = move |id| named.get(&id).is_some_and(|named| named.hides(type_index));
        let waiting = (!named.is_empty()).then(|| self.waiting.iter_mut()).into_iter().flatten();
        let values = waiting.filter_map(move |(index, Replacement { id, parts, .. })| {
            let &(_, (key, position)) = named.get(id)?.parts.iter().find(|(other, _)| *other == type_index)?;
            Some((*id, parts.get_mut(position).filter(|_| key.get() == index)?.value.as_mut()?))
        });
        (hides, values)
    }
}

impl Named {
    fn hides(&self, type_index: TypeIndex) -> bool {
        self.object.is_some() || self.parts.iter().any(|(other, _)| *other == type_index)
    }
}
