//! Hands what the game has done to its entities to the server. On a client, it undoes that.

use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use farcall::{AnyId, ChildLifetime, ConnectionState, PeerId, Spawn};

use super::{PartType, PartTypes, apply_change};
use crate::{
    Client, InSight, Mine, ObjectId, ObjectMap, Owner, Server,
    components::{Agreed, PartComponent},
    objects,
};

/// Tells the server of all that the game has done to the entities. Without a server, it undoes that.
pub(crate) fn push_all(world: &mut World) {
    let types = world.resource::<PartTypes>().0.clone();
    if !world.contains_resource::<Server>() {
        undo_rearrangements(world, &types);
        return types.iter().for_each(|it| (it.undo)(world));
    }
    rearrange_and_despawn(world);
    types.iter().for_each(|it| (it.push)(world));
    push_rearrangements(world);
}

/// Despawns the objects whose entities have gone. Otherwise a pull would bring those entities back.
pub(crate) fn push_despawns(world: &mut World) {
    if world.contains_resource::<Server>() && objects::has_despawned(world) {
        rearrange_and_despawn(world);
    }
}

fn rearrange_and_despawn(world: &mut World) {
    // A child that has been moved away must not end with its old parent.
    push_rearrangements(world);
    for id in objects::take_despawned(world) {
        world.resource_mut::<Server>().despawn(id);
        world.resource_mut::<ObjectMap>().removed.insert(id);
    }
}

fn push_rearrangements(world: &mut World) {
    for entity in objects::take_rearranged(world) {
        if let Some(parent) = objects::parent_of(world, entity) {
            object_for(world, parent);
        }
        objects::push_relations(world, entity);
    }
}

fn undo_rearrangements(world: &mut World, types: &[PartType]) {
    for entity in objects::take_rearranged(world) {
        objects::undo_owner(world, entity);
    }
    let despawned = objects::take_despawned(world);
    // Once the session is over, the game may clear the scene.
    if world.get_resource::<Client>().is_some_and(|it| !matches!(it.connection(), ConnectionState::Closed(_))) {
        for &id in &despawned {
            types.iter().for_each(|it| (it.pull)(world, id));
        }
        for id in despawned {
            objects::pull_relations(world, id);
        }
    }
}

pub(super) fn push<C: PartComponent>(world: &mut World) {
    for entity in world.run_system_cached(push_changes::<C>).unwrap_or_default() {
        if let Some(id) = object_for(world, entity)
            && let Some(value) = world.get::<C>(entity).map(|component| component.value().clone())
            && world.get::<Agreed<C::Value>>(entity).is_none()
        {
            world.resource_mut::<Server>().attach(id, value.clone());
            world.entity_mut(entity).insert(Agreed(value));
        }
    }
}

pub(super) fn undo_writes<C: PartComponent>(
    mut written: Query<(&mut C, &Agreed<C::Value>), Written<C>>,
    detached: Query<LastValue<'_, C::Value>, Detached<C, C::Value>>,
    mut commands: Commands,
) {
    for (mut component, agreed) in &mut written {
        if *component.value() != agreed.0 {
            component.value_mut().clone_from(&agreed.0);
        }
    }
    for (entity, agreed) in &detached {
        commands.entity(entity).try_insert(C::new(agreed.0.clone()));
    }
}

type WithAgreed<'a, C, T> = (&'a ObjectId, &'a C, &'a mut Agreed<T>);
type LastValue<'a, T> = (Entity, &'a Agreed<T>);
type Written<C> = (Changed<C>, Allow<Disabled>);
type Detached<C, T> = (With<Agreed<T>>, Without<C>, Allow<Disabled>);
/// A disabled entity may be a template, so it does not become an object.
type Unattached<C, T> = (With<C>, Without<Agreed<T>>, Allow<Disabled>, Or<(With<ObjectId>, Without<Disabled>)>);

/// Returns the entities whose component is not a part yet.
fn push_changes<C: PartComponent>(
    mut server: ResMut<Server>,
    mut written: Query<WithAgreed<'_, C, C::Value>, Written<C>>,
    detached: Query<(Entity, &ObjectId), Detached<C, C::Value>>,
    unattached: Query<Entity, Unattached<C, C::Value>>,
    mut map: ResMut<ObjectMap>,
    mut commands: Commands,
) -> Vec<Entity> {
    for (id, component, mut agreed) in &mut written {
        if *component.value() != agreed.0
            && let Some(part) = server.get_mut(id.cast())
        {
            apply_change(part, &agreed.0, component.value());
            agreed.0.clone_from(component.value());
        }
    }
    for (entity, &id) in &detached {
        let has_existed = server.owner(id).is_some();
        server.detach(id.cast::<C::Value>());
        map.removed.insert(id.0);
        commands.entity(entity).remove::<Agreed<C::Value>>();
        // An object ends with its last part, but the entity is the game's.
        if has_existed && server.owner(id).is_none() {
            commands.entity(entity).remove::<(ObjectId, Mine, InSight)>();
        }
    }
    unattached.iter().collect()
}

/// Returns an entity's object. If it has none but has a replicated component, this spawns one.
fn object_for(world: &mut World, entity: Entity) -> Option<AnyId> {
    if let Some(id) = world.get::<ObjectId>(entity) {
        return Some(id.0);
    }
    // The parent comes first, so that a child is never sent to a client that may not see its family.
    let parent = objects::parent_of(world, entity).and_then(|parent| object_for(world, parent));
    let id = world.resource::<PartTypes>().0.clone().iter().find_map(|it| (it.spawn)(world, entity, parent))?;
    if id.is_singleton() {
        objects::drop_replaced(world, id);
    }
    objects::link(world, id, entity);
    objects::pull_relations(world, id);
    objects::note_children(world, entity);
    Some(id)
}

pub(super) fn spawn_from_component<C: PartComponent>(
    world: &mut World,
    entity: Entity,
    parent: Option<AnyId>,
) -> Option<AnyId> {
    let value = world.get::<C>(entity)?.value().clone();
    let mut spawn = Spawn::new(value.clone()).owner(world.get::<Owner>(entity).map_or(PeerId::SERVER, |it| it.0));
    if let Some(parent) = parent {
        spawn = spawn.parent(parent, ChildLifetime::Parent);
    }
    world.entity_mut(entity).insert(Agreed(value));
    Some(world.resource_mut::<Server>().spawn_with(spawn).any())
}
