//! Keeps each part and its component in step.
//!
//! A part is *pulled* into its component after the source has reported a change. A component is *pushed* into its part
//! after a system has written it. On a client, a push only puts the part's value back.

mod push;

use std::{
    any::TypeId,
    sync::{Arc, Mutex, PoisonError},
};

use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use farcall::{AnyId, Holders, Lifecycle, Objects, Remote, Side};
use rustc_hash::FxHashSet;

use self::push::{push, spawn_from_component, undo_writes};
pub(crate) use self::push::{push_all, push_despawns};
use crate::{
    Client, ObjectId, ObjectMap, Server,
    components::{Agreed, PartComponent},
    objects::{self, entity_of, source},
};

/// The replicated types.
#[derive(Resource, Clone, Default)]
pub(crate) struct PartTypes(Arc<Vec<PartType>>);

/// What the plugin does with one type. An index into [`PartTypes`] names the type.
#[derive(Clone, Copy)]
struct PartType {
    value: TypeId,
    listen_to_server: fn(&mut farcall::World<farcall::ServerSide>, usize, &Notes, bool),
    listen_to_client: fn(&mut farcall::World<farcall::ClientSide>, usize, &Notes, bool),
    is_held: fn(&Objects, AnyId) -> bool,
    pull: fn(&mut World, AnyId),
    remove: fn(&mut World, Entity),
    push: fn(&mut World),
    undo: fn(&mut World),
    /// A server reports no change to a `server_only` field. So it compares all parts of a type that has one.
    find_unreported: Option<fn(&mut World) -> Vec<AnyId>>,
    spawn: fn(&mut World, Entity, Option<AnyId>) -> Option<AnyId>,
}

type InsertLast = Box<dyn FnOnce(&mut World) + Send>;

/// What has happened to one part.
struct Note {
    part_type: usize,
    id: AnyId,
    kind: NoteKind,
}

enum NoteKind {
    Changed,
    /// The part has appeared, or its object's owner or parent has changed.
    Rearranged,
    /// The closure writes the part's last value to its entity.
    Gone(InsertLast),
    /// The client of a listen server has gained or lost sight of the object, or has heard of a new owner.
    SeenByHost,
}

/// The notes that listeners have made since the last pull.
#[derive(Resource, Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<Note>>>);

impl Notes {
    fn add(&self, part_type: usize, id: AnyId, kind: NoteKind) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Note { part_type, id, kind });
    }

    fn take(&self) -> Vec<Note> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl PartTypes {
    pub(crate) fn add<C: PartComponent>(&mut self) {
        let value = TypeId::of::<C::Value>();
        if self.0.iter().all(|known| known.value != value) {
            let mut fields = farcall::schema().type_of::<C::Value>().into_iter().flat_map(|it| &it.fields);
            Arc::make_mut(&mut self.0).push(PartType {
                value,
                listen_to_server: listen::<C, _>,
                listen_to_client: listen::<C, _>,
                is_held: |objects, id| objects.get(id.cast::<C::Value>()).is_some(),
                pull: |world, id| _ = pull::<C>(world, id),
                remove: |world, entity| {
                    _ = world.get_entity_mut(entity).map(|mut it| _ = it.remove::<(C, Agreed<C::Value>)>())
                },
                push: push::<C>,
                undo: |world| _ = world.run_system_cached(undo_writes::<C>),
                find_unreported: fields
                    .any(|field| field.holders == Holders::Server)
                    .then_some(find_changed::<C::Value>),
                spawn: spawn_from_component::<C>,
            });
        }
    }

    pub(crate) fn has<T: 'static>(&self) -> bool {
        self.0.iter().any(|known| known.value == TypeId::of::<T>())
    }

    pub(crate) fn listen_to_server(&self, server: &mut farcall::Server, notes: &Notes) {
        self.0.iter().enumerate().for_each(|(index, it)| (it.listen_to_server)(server, index, notes, true));
    }

    pub(crate) fn listen_to_client(&self, client: &mut farcall::Client, notes: &Notes, is_source: bool) {
        self.0.iter().enumerate().for_each(|(index, it)| (it.listen_to_client)(client, index, notes, is_source));
    }
}

fn listen<C: PartComponent, S: Side>(side: &mut farcall::World<S>, part_type: usize, notes: &Notes, is_source: bool) {
    let rearranged = move || if is_source { NoteKind::Rearranged } else { NoteKind::SeenByHost };
    for id in side.ids::<C::Value>() {
        notes.add(part_type, id.any(), rearranged());
    }
    let notes = notes.clone();
    side.on_any::<Lifecycle<C::Value>>(move |_, heard| {
        let id = heard.target.any();
        let kind = match heard.event {
            Lifecycle::Changed { .. } if is_source => NoteKind::Changed,
            Lifecycle::Changed { .. } => return,
            Lifecycle::Gone { last, .. } if is_source => {
                NoteKind::Gone(Box::new(move |world| write::<C>(world, id, Arc::unwrap_or_clone(last))))
            }
            _ => rearranged(),
        };
        notes.add(part_type, id, kind);
    });
}

/// Brings the entities up to date after a poll. `announce` runs while the parts that have just gone are still there,
/// so that an event's observer finds its entity.
pub(crate) fn pull_all(world: &mut World, announce: impl FnOnce(&mut World)) {
    let types = world.resource::<PartTypes>().0.clone();
    let mut notes = world.resource::<Notes>().take();
    hand_over_stand_ins(world, &mut notes);
    let removed = std::mem::take(&mut world.resource_mut::<ObjectMap>().bypass_change_detection().removed);

    let (mut rearranged, mut gone, mut appeared) = (Vec::new(), Vec::new(), FxHashSet::default());
    for Note { part_type, id, kind } in notes {
        let PartType { is_held, pull, .. } = types[part_type];
        match kind {
            NoteKind::Changed => pull(world, id),
            NoteKind::Rearranged => {
                pull(world, id);
                rearranged.push(id);
                appeared.insert(id);
            }
            NoteKind::SeenByHost => rearranged.push(id),
            // A part that has come back already, such as a replaced singleton, keeps its component.
            NoteKind::Gone(_) if source(world).is_some_and(|source| is_held(source, id)) => {}
            NoteKind::Gone(insert_last) => {
                // A part that came and went in one poll gets an entity too, but what the game has removed stays away.
                if !removed.contains(&id) && (appeared.contains(&id) || entity_of(world, id).is_some()) {
                    insert_last(world);
                }
                gone.push((part_type, id));
            }
        }
    }
    for part_type in types.iter() {
        for id in part_type.find_unreported.map(|find| find(world)).unwrap_or_default() {
            (part_type.pull)(world, id);
        }
    }
    // A child that outlives its parent is set free here, before Bevy would despawn it with that parent.
    for id in rearranged {
        objects::pull_relations(world, id);
    }
    announce(world);

    for (part_type, id) in gone {
        let Some((source, entity)) = source(world).zip(entity_of(world, id)) else { continue };
        if !types.iter().any(|it| (it.is_held)(source, id)) {
            objects::despawn(world, id);
        } else if !(types[part_type].is_held)(source, id) {
            (types[part_type].remove)(world, entity);
        }
    }
    pull_predicted(world);
}

fn find_changed<T: Remote + PartialEq>(world: &mut World) -> Vec<AnyId> {
    let compare = |server: If<Res<Server>>, parts: Query<(&ObjectId, &Agreed<T>), Allow<Disabled>>| -> Vec<AnyId> {
        let changed = parts.iter().filter(|(id, agreed)| server.get(id.cast()) != Some(&agreed.0));
        changed.map(|(id, _)| id.0).collect()
    };
    world.run_system_cached(compare).unwrap_or_default()
}

fn hand_over_stand_ins(world: &mut World, notes: &mut Vec<Note>) {
    let Some(client) = predicting_client(world) else { return };
    let appeared = notes.iter().filter(|note| matches!(note.kind, NoteKind::Rearranged));
    let pairs: Vec<_> = appeared.filter_map(|note| Some((client.stand_in_of(note.id)?, note.id))).collect();
    for &(stand_in, real) in &pairs {
        objects::relink(world, stand_in, real);
    }
    notes.retain(|note| pairs.iter().all(|&(stand_in, _)| stand_in != note.id));
}

/// The client, if it is the source. A listen server shows no stand-ins, because the real object is only a frame away.
fn predicting_client(world: &World) -> Option<&Client> {
    world.get_resource::<Client>().filter(|_| !world.contains_resource::<Server>())
}

/// A prediction fires no event, so these objects are pulled in each frame.
pub(crate) fn pull_predicted(world: &mut World) {
    let Some(predicted) = predicting_client(world).map(|client| client.predicted()) else { return };
    let types = world.resource::<PartTypes>().0.clone();
    for id in predicted {
        types.iter().for_each(|it| (it.pull)(world, id));
        objects::pull_relations(world, id);
    }
}

fn pull<C: PartComponent>(world: &mut World, id: AnyId) -> Option<()> {
    let value = source(world)?.get(id.cast::<C::Value>())?;
    let entity = entity_of(world, id).and_then(|entity| world.get_entity(entity).ok());
    let agreed = entity.and_then(|entity| entity.get::<Agreed<C::Value>>());
    // Most of a server's notes only echo what a system has written.
    if agreed.is_none_or(|agreed| agreed.0 != *value) {
        let value = value.clone();
        write::<C>(world, id, value);
    }
    Some(())
}

/// Writes a part's value to its entity, and spawns that entity if there is none.
fn write<C: PartComponent>(world: &mut World, id: AnyId, value: C::Value) {
    let entity = entity_of(world, id).unwrap_or_else(|| {
        let entity = world.spawn_empty().id();
        objects::link(world, id, entity);
        // An observer of the new component can then read the owner and the markers.
        objects::pull_relations(world, id);
        entity
    });
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    let agreed = entity.get_mut::<Agreed<C::Value>>().map(|mut it| std::mem::replace(&mut it.0, value.clone()));
    match (agreed, entity.get_mut::<C>()) {
        // The game's component is first, so that its own required `Transform` wins over the default one.
        (None, _) => _ = entity.insert((C::new(value.clone()), Agreed(value))),
        (Some(before), _) if before == value => {}
        (Some(before), Some(mut component)) => apply_change(component.value_mut(), &before, &value),
        // The game has removed the component, and the next push will deal with that.
        (Some(_), None) => {}
    }
}

/// Applies the change from `before` to `after`, and keeps what has changed in `target` itself since `before`.
fn apply_change<T: Remote + Clone + PartialEq>(target: &mut T, before: &T, after: &T) {
    // A field that cannot be merged cannot be sent either, and the server reports that as a `Fault`.
    if target == before || farcall::merge_fields(target, before, after).is_err() {
        target.clone_from(after);
    }
}
