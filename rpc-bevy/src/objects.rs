//! Keeps each object and its entity in step: existence, owner, parent and markers. `parts.rs` does the same for parts.
//!
//! The entities follow the server if the app has one, and the client otherwise. That side is called the *source*.

use std::iter::successors;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use farcall::{AnyId, ChildLifetime, Objects, PeerId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Client, InSight, Mine, ObjectId, Owner, Server};

/// Bevy does not forbid a cycle of parents, so a walk up the hierarchy needs an end.
const MAX_DEPTH: usize = 1_024;

/// Leads from an object's id to its entity.
#[derive(Resource, Debug, Default)]
pub struct ObjectMap {
    links: FxHashMap<AnyId, Link>,
    /// The objects whose entities the game has despawned since the last sync.
    despawned: Vec<AnyId>,
    /// The entities whose owner or parent may have changed since the last sync.
    rearranged: Vec<Entity>,
    /// The objects from which the game has removed a component or the entity since the last poll.
    pub(crate) removed: FxHashSet<AnyId>,
}

/// An entity, with the owner and the parent on which it and its object last agreed.
#[derive(Clone, Copy, Debug)]
struct Link {
    entity: Entity,
    owner: Option<PeerId>,
    parent: Option<Entity>,
}

impl ObjectMap {
    /// Returns the entity of an object, if this app has one.
    pub fn entity(&self, id: impl Into<AnyId>) -> Option<Entity> {
        self.links.get(&id.into()).map(|link| link.entity)
    }
}

pub(crate) fn source(world: &World) -> Option<&Objects> {
    match world.get_resource::<Server>() {
        Some(server) => Some(server),
        None => Some(world.get_resource::<Client>()?),
    }
}

pub(crate) fn entity_of(world: &World, id: AnyId) -> Option<Entity> {
    world.resource::<ObjectMap>().entity(id)
}

/// The hook for an entity that loses its `ObjectId`.
pub(crate) fn forget(mut world: DeferredWorld<'_>, context: HookContext) {
    let id = world.get::<ObjectId>(context.entity).map(|id| id.0);
    if let Some((id, mut map)) = id.zip(world.get_resource_mut::<ObjectMap>())
        && map.entity(id) == Some(context.entity)
    {
        map.links.remove(&id);
        map.despawned.push(id);
    }
}

/// Makes `entity` stand for an object. Its `ObjectId` is replaced, if it had one.
pub(crate) fn link(world: &mut World, id: AnyId, entity: Entity) {
    world.resource_mut::<ObjectMap>().links.insert(id, Link { entity, owner: None, parent: None });
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.insert(ObjectId(id));
    }
}

/// Hands the entity of a predicted stand-in over to the real object.
pub(crate) fn relink(world: &mut World, stand_in: AnyId, real: AnyId) {
    if let Some(old) = world.resource_mut::<ObjectMap>().links.remove(&stand_in) {
        link(world, real, old.entity);
    }
}

/// Despawns the entity of an object that has gone.
pub(crate) fn despawn(world: &mut World, id: AnyId) {
    if let Some(link) = world.resource_mut::<ObjectMap>().links.remove(&id) {
        let _ = world.try_despawn(link.entity);
    }
}

/// Despawns all entities, because their source has been removed or replaced.
pub(crate) fn despawn_all(world: &mut World) {
    for link in std::mem::take(&mut *world.resource_mut::<ObjectMap>()).links.into_values() {
        let _ = world.try_despawn(link.entity);
    }
}

pub(crate) fn all_ids(world: &World) -> Vec<AnyId> {
    world.resource::<ObjectMap>().links.keys().copied().collect()
}

/// Gives an entity its object's owner, parent and markers.
pub(crate) fn pull_relations(world: &mut World, id: AnyId) -> Option<()> {
    let source = source(world)?;
    let owner = source.owner(id)?;
    let parent = source.parent(id).and_then(|parent| entity_of(world, parent));
    let client = world.get_resource::<Client>();
    let seen_owner = client.and_then(|client| client.owner(id));
    let is_mine = seen_owner.is_some() && seen_owner == client.and_then(|client| client.peer_id());

    let mut map = world.resource_mut::<ObjectMap>();
    let link = map.links.get_mut(&id)?;
    let old = std::mem::replace(link, Link { entity: link.entity, owner: Some(owner), parent });
    // Any of these changes can run an observer that despawns the entity.
    if old.owner != Some(owner) {
        set_component(world, old.entity, Some(Owner(owner)))?;
    }
    if old.parent != parent {
        set_component(world, old.entity, parent.map(ChildOf))?;
    }
    set_marker(world, old.entity, seen_owner.is_some().then_some(InSight))?;
    set_marker(world, old.entity, is_mine.then_some(Mine))
}

fn set_marker<C: Component>(world: &mut World, entity: Entity, marker: Option<C>) -> Option<()> {
    if world.get::<C>(entity).is_some() == marker.is_some() { Some(()) } else { set_component(world, entity, marker) }
}

fn set_component<C: Component>(world: &mut World, entity: Entity, component: Option<C>) -> Option<()> {
    let mut entity = world.get_entity_mut(entity).ok()?;
    match component {
        Some(component) => entity.insert(component),
        None => entity.remove::<C>(),
    };
    Some(())
}

/// The observer for an entity whose `Owner` or `ChildOf` changes.
pub(crate) fn note_rearranged<E: EntityEvent>(event: On<E, (Owner, ChildOf)>, mut map: ResMut<ObjectMap>) {
    map.bypass_change_detection().rearranged.push(event.event_target());
}

/// An entity may have had children before it became an object.
pub(crate) fn note_children(world: &mut World, parent: Entity) {
    let children = world.get::<Children>(parent).map(|children| children.to_vec());
    world.resource_mut::<ObjectMap>().rearranged.extend(children.into_iter().flatten());
}

pub(crate) fn parent_of(world: &World, entity: Entity) -> Option<Entity> {
    world.get::<ChildOf>(entity).map(ChildOf::parent)
}

/// Returns the objects' entities that have been given another owner or parent, with each parent before its children.
/// In that order, no object is its own ancestor for a moment.
pub(crate) fn take_rearranged(world: &mut World) -> Vec<Entity> {
    let mut entities = std::mem::take(&mut world.resource_mut::<ObjectMap>().bypass_change_detection().rearranged);
    entities.retain(|&entity| world.get::<ObjectId>(entity).is_some());
    entities.sort_by_cached_key(|&entity| successors(Some(entity), |&it| parent_of(world, it)).take(MAX_DEPTH).count());
    entities
}

pub(crate) fn has_despawned(world: &World) -> bool {
    !world.resource::<ObjectMap>().despawned.is_empty()
}

/// Returns the objects whose entities the game has despawned.
pub(crate) fn take_despawned(world: &mut World) -> Vec<AnyId> {
    std::mem::take(&mut world.resource_mut::<ObjectMap>().bypass_change_detection().despawned)
}

/// Drops the entity of a singleton that has just been replaced. If the game has despawned that entity already, this
/// keeps that from ending the new singleton, which has the same id.
pub(crate) fn drop_replaced(world: &mut World, id: AnyId) {
    despawn(world, id);
    world.resource_mut::<ObjectMap>().despawned.retain(|&despawned| despawned != id);
}

/// Gives an object on the server its entity's owner and parent.
pub(crate) fn push_relations(world: &mut World, entity: Entity) -> Option<()> {
    let id = world.get::<ObjectId>(entity)?.0;
    let owner = world.get::<Owner>(entity).map(|owner| owner.0);
    // A parent that is no object, such as a scene's root, means nothing to farcall.
    let parent = parent_of(world, entity).and_then(|parent| Some((parent, *world.get::<ObjectId>(parent)?)));
    let new = Link { entity, owner, parent: parent.map(|(entity, _)| entity) };
    let old = std::mem::replace(world.resource_mut::<ObjectMap>().links.get_mut(&id)?, new);

    let mut server = world.resource_mut::<Server>();
    if old.owner != owner {
        server.set_owner(id, owner.unwrap_or(PeerId::SERVER));
    }
    if old.parent != new.parent {
        match parent {
            Some((_, parent)) => server.set_parent(id, parent, ChildLifetime::Parent),
            None => server.clear_parent(id),
        };
    }
    // The server may have refused, for instance an owner who has left.
    pull_relations(world, id)
}

/// Puts back the `Owner` that a client's system has changed.
pub(crate) fn undo_owner(world: &mut World, entity: Entity) -> Option<()> {
    let id = world.get::<ObjectId>(entity)?.0;
    let owner = Owner(world.resource::<ObjectMap>().links.get(&id)?.owner?);
    if world.get(entity) == Some(&owner) { Some(()) } else { set_component(world, entity, Some(owner)) }
}
