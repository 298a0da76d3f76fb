//! The objects that predicted calls have spawned on this client, until the server's objects replace them.
//!
//! A stand-in leaves the store when the prediction is undone, and the replay of its call puts it back.

use std::{any::Any, collections::BTreeMap, mem};

use rustc_hash::FxHashMap;

use crate::{
    codec::CodecOptions,
    events::{Emitter, GoneReason, Payload, Topic},
    schema::{Fielded, TypeDescriptor},
    store::{PartKey, Store},
    types::{AnyId, Handle, TypeIndex},
    world::SpawnData,
};

/// The handles of stand-ins count down from here, and those of a server count up from 1.
const LAST_HANDLE: u64 = u64::MAX >> 8;

#[derive(Default)]
struct StandIn {
    /// Its values while it is out of the store.
    parts: Vec<(TypeIndex, Box<dyn Fielded>)>,
    is_in_store: bool,
    has_appeared: bool,
}

#[derive(Default)]
pub(in crate::client) struct StandIns {
    objects: BTreeMap<AnyId, StandIn>,
    /// Those whose call now spawns something else in their place.
    outdated: Vec<(AnyId, StandIn)>,
    /// The stand-in of each real object that has appeared in this poll.
    replaced: FxHashMap<AnyId, AnyId>,
    handles: u64,
}

impl StandIns {
    pub(in crate::client) fn stand_in_of(&self, real: AnyId) -> Option<AnyId> {
        self.replaced.get(&real).copied()
    }

    /// Whether the game has not been told of a stand-in yet.
    pub(in crate::client) fn has_new(&self) -> bool {
        self.objects.values().any(|stand_in| !stand_in.has_appeared)
    }

    /// Notes that a real object takes the place of a stand-in. Returns false if there is no such stand-in.
    pub(super) fn replace(&mut self, stand_in: AnyId, real: AnyId) -> bool {
        let exists = self.objects.contains_key(&stand_in) && !real.is_stand_in();
        if exists {
            self.replaced.insert(real, stand_in);
        }
        exists
    }

    /// Takes every stand-in out of the store, without telling the game.
    pub(in crate::client) fn undo(&mut self, store: &mut Store) {
        self.replaced.clear();
        self.handles = 0;
        for (&id, stand_in) in &mut self.objects {
            let Some(object) = store.find_object(id).filter(|_| mem::take(&mut stand_in.is_in_store)) else { continue };
            let keys = store.object(object).parts.clone();
            stand_in.parts =
                keys.into_iter().filter_map(|key| Some((key.type_index(), store.remove_part(key).value?))).collect();
            store.remove_object(object);
        }
    }

    /// Puts a stand-in into the store, and returns its parts. One that was there before keeps its `skip` fields.
    pub(in crate::client) fn spawn(
        &mut self,
        store: &mut Store,
        id: AnyId,
        data: SpawnData,
        options: CodecOptions,
    ) -> Vec<PartKey> {
        let handles: Vec<_> =
            (self.handles..).take(data.parts.len()).map(|count| Handle(LAST_HANDLE - count)).collect();
        self.handles += handles.len() as u64;
        // Only a server that breaks the protocol uses these ids or handles.
        if store.find_object(id).is_some() || handles.iter().any(|&handle| store.resolve(handle).is_some()) {
            return Vec::new();
        }
        let stand_in = self.objects.entry(id).or_default();
        let types = data.parts.iter().map(|(descriptor, _)| descriptor.type_index());
        if !stand_in.parts.iter().map(|(type_index, _)| *type_index).eq(types) {
            self.outdated.push((id, mem::take(stand_in)));
        }
        stand_in.is_in_store = true;
        let mut kept = mem::take(&mut stand_in.parts).into_iter().map(|(_, value)| value);
        let object = store.add_object(id, data.owner);
        let add = |((descriptor, new), handle): ((&TypeDescriptor, Box<dyn Fielded>), Handle)| {
            let value = kept.next().and_then(|old| overwrite(old, &*new, descriptor, options)).unwrap_or(new);
            store.add_part(object, descriptor.type_index(), handle, value)
        };
        data.parts.into_iter().zip(handles).map(add).collect()
    }

    /// Tells the game which stand-ins have gone, and which have appeared.
    pub(in crate::client) fn announce(&mut self, store: &Store, events: &mut dyn Emitter) {
        let gone: BTreeMap<_, _>;
        (self.objects, gone) = mem::take(&mut self.objects).into_iter().partition(|(_, stand_in)| stand_in.is_in_store);
        for (id, stand_in) in self.outdated.drain(..).chain(gone).filter(|(_, stand_in)| stand_in.has_appeared) {
            for (type_index, value) in stand_in.parts {
                let last = (value as Box<dyn Any + Send + Sync>).into();
                let payload = Payload::Gone { reason: GoneReason::Despawned, last, size: 0 };
                events.emit(Topic::lifecycle(type_index), id.0, payload);
            }
            events.remove_listeners(id.0);
        }
        for (&id, stand_in) in &mut self.objects {
            if let Some(object) = store.find_object(id).filter(|_| !mem::replace(&mut stand_in.has_appeared, true)) {
                for &part in &store.object(object).parts {
                    events.emit_lifecycle(id, part, Payload::Appeared);
                }
            }
        }
    }
}

/// Gives `old` every field of `new` that is not `skip`. Returns `None` if one of them cannot be copied.
fn overwrite(
    mut old: Box<dyn Fielded>,
    new: &dyn Fielded,
    descriptor: &TypeDescriptor,
    options: CodecOptions,
) -> Option<Box<dyn Fielded>> {
    let mut bytes = Vec::new();
    for field in 0..descriptor.fields.len() {
        bytes.clear();
        new.encode_field(field, &mut bytes, options).and_then(|()| old.decode_field(field, &bytes, options)).ok()?;
    }
    Some(old)
}
