//! A server that keeps its state in components.

use bevy::{ecs::entity_disabling::Disabled, prelude::*};
use farcall_bevy::prelude::*;

use crate::rig::*;

fn id_of(rig: &Rig, entity: Entity) -> ObjectId {
    *rig.host.world().get(entity).unwrap()
}

#[test]
fn a_spawned_entity_becomes_an_object_with_its_owner_its_parts_and_its_children() {
    let mut rig = Rig::new();
    let owner = Owner(rig.guest().client().peer_id().unwrap());
    let entity = rig.host.world_mut().spawn((ship(3), Part(Cargo { tons: 1 }), owner, children![ship(4)])).id();
    rig.settle();
    let id = id_of(&rig, entity);
    assert_eq!(rig.guest().count::<(With<Ship>, With<Part<Cargo>>, With<Mine>, With<Children>)>(), 1);
    assert_eq!(rig.guest().count::<(With<Ship>, With<ChildOf>, Without<Mine>)>(), 1);
    assert_eq!(rig.host.count::<With<Ship>>(), 2);

    rig.host.object(id).remove::<Part<Cargo>>().insert(Owner(PeerId::SERVER)).detach_all_children();
    rig.settle();
    assert_eq!(rig.guest().count::<Or<(With<Part<Cargo>>, With<Mine>, With<ChildOf>)>>(), 0);
    assert_eq!(rig.host.count::<With<Part<Cargo>>>(), 0);

    rig.host.object(id).insert(Part(Cargo { tons: 7 }));
    rig.settle();
    assert_eq!(rig.guest().get(id), Some(Part(Cargo { tons: 7 })));

    rig.host.object(id).despawn();
    rig.settle();
    assert_eq!(rig.server().usage().objects, 1);
    assert_eq!(rig.guest().count::<With<Ship>>(), 1);
    assert_eq!(rig.host.count::<With<Ship>>(), 1);
}

#[test]
fn an_entity_outlives_its_last_replicated_component_and_can_get_another() {
    let mut rig = Rig::new();
    let entity = rig.host.world_mut().spawn(ship(1)).id();
    rig.settle();
    rig.host.world_mut().entity_mut(entity).remove::<Ship>().insert(Part(Cargo { tons: 1 }));
    rig.settle();
    assert_eq!(rig.guest().count::<(With<Part<Cargo>>, Without<Ship>)>(), 1);

    rig.host.world_mut().entity_mut(entity).remove::<Part<Cargo>>();
    rig.settle();
    assert_eq!(rig.guest().count::<With<ObjectId>>(), 0);
    assert!(!rig.host.world().entity(entity).contains::<ObjectId>());

    rig.host.world_mut().entity_mut(entity).insert(ship(2));
    rig.settle();
    let id = id_of(&rig, entity);
    assert_eq!(rig.guest().get(id), Some(ship(2)));
}

#[test]
fn a_system_and_a_handler_can_write_one_part_in_one_frame() {
    let mut rig = Rig::new();
    let id = rig.server().spawn(ship(1_000));
    rig.settle();
    rig.host.add_systems(Update, move |mut ship: Single<&mut Ship>, mut server: ResMut<Server>| {
        if ship.position.x < 100.0 {
            ship.position.x += 1.0;
            server.at(id).damage(1);
        }
    });
    rig.settle();
    rig.settle();
    let expected = Ship { position: Vec3::X * 100.0, ..ship(900) };
    assert_eq!(rig.host.get(id), Some(expected.clone()));
    assert_eq!(rig.guest().get(id), Some(expected));
}

#[test]
fn a_handler_reaches_the_ecs() {
    let mut rig = Rig::new();
    rig.host.insert_resource(RepairRate(6));
    let id = rig.spawn_for_guest(ship(1));
    let reply = rig.guest().client().at(id).repair();
    rig.settle();
    assert_eq!(reply.try_take(), Some(Ok(7)));
    assert_eq!(rig.guest().get(id), Some(Ship { position: Vec3::Y * 3.0, ..ship(7) }));
}

#[test]
fn a_server_only_field_is_kept_in_step_and_stays_on_the_server() {
    let mut rig = Rig::new();
    let id = rig.server().spawn_singleton(Vault::default());
    rig.settle();
    rig.server().get_mut(id).unwrap().secret = 5;
    rig.frame();
    assert_eq!(rig.host.get::<Vault>(id).unwrap().secret, 5);
    rig.host.object(id).get_mut::<Vault>().unwrap().secret = 6;
    rig.settle();
    assert_eq!(rig.server().get(id).unwrap().secret, 6);
    assert_eq!(rig.guest().get::<Vault>(id).unwrap().secret, 0);
}

#[test]
fn the_child_of_a_hidden_object_is_never_sent() {
    let mut rig = Rig::new();
    rig.guest().add_observer(|_: On<Add, ObjectId>, mut log: ResMut<Log>| log.0.push("seen".into()));
    let id = rig.server().spawn_with(farcall::Spawn::new(ship(1)).hidden());
    rig.frame();
    rig.host.object(id).with_child(Part(Cargo::default()));
    rig.settle();
    assert_eq!(rig.server().children(id).len(), 1);
    assert!(rig.guest().log().is_empty());
}

fn parent_on_guest(rig: &mut Rig, child: Entity) -> Option<ObjectId> {
    let id = id_of(rig, child);
    let parent = rig.guest().get::<ChildOf>(id)?.parent();
    rig.guest().world().get(parent).copied()
}

#[test]
fn an_object_follows_a_parent_that_becomes_an_object_in_the_same_frame_or_later() {
    let mut rig = Rig::new();
    let [rider, crate_] = [1, 2].map(|hull| rig.host.world_mut().spawn(ship(hull)).id());
    let plain = rig.host.world_mut().spawn_empty().add_child(crate_).id();
    rig.settle();
    let vehicle = rig.host.world_mut().spawn(ship(3)).add_child(rider).id();
    rig.host.world_mut().entity_mut(plain).insert(ship(4));
    rig.settle();
    assert_eq!(parent_on_guest(&mut rig, rider), Some(id_of(&rig, vehicle)));
    assert_eq!(parent_on_guest(&mut rig, crate_), Some(id_of(&rig, plain)));
}

#[test]
fn a_family_can_be_turned_upside_down_in_one_frame() {
    let mut rig = Rig::new();
    let world = rig.host.world_mut();
    let [top, middle, bottom] = [1, 2, 3].map(|hull| world.spawn(ship(hull)).id());
    world.entity_mut(top).add_child(middle);
    world.entity_mut(middle).add_child(bottom);
    rig.settle();
    let world = rig.host.world_mut();
    world.entity_mut(top).insert(ChildOf(middle));
    world.entity_mut(middle).insert(ChildOf(bottom));
    world.entity_mut(bottom).remove::<ChildOf>();
    rig.settle();
    let parents = [top, middle, bottom].map(|it| parent_on_guest(&mut rig, it));
    assert_eq!(parents, [Some(id_of(&rig, middle)), Some(id_of(&rig, bottom)), None]);
}

#[test]
fn an_object_without_an_owner_component_is_the_servers() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(1));
    rig.host.object(id).remove::<Owner>();
    rig.settle();
    assert_eq!(rig.host.get(id), Some(Owner(PeerId::SERVER)));
    assert_eq!(rig.guest().count::<With<Mine>>(), 0);
}

#[test]
fn a_disabled_entity_does_not_become_an_object_but_a_disabled_object_stays_in_step() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(1));
    rig.host.object(id).insert(Disabled);
    rig.host.world_mut().spawn((ship(9), Disabled));
    rig.settle();
    rig.host.object(id).insert((Part(Cargo { tons: 3 }), Owner(PeerId::SERVER))).get_mut::<Ship>().unwrap().hull = 2;
    rig.settle();
    assert_eq!(rig.guest().get(id), Some(ship(2)));
    assert_eq!(rig.guest().count::<With<Ship>>(), 1);
    assert_eq!(rig.guest().count::<(With<Part<Cargo>>, Without<Mine>)>(), 1);

    rig.host.object(id).remove::<Ship>();
    rig.settle();
    assert_eq!(rig.guest().count::<With<Ship>>(), 0);
}

#[test]
fn a_singletons_entity_can_be_replaced_in_one_frame_by_one_that_takes_a_child() {
    let mut rig = Rig::new();
    let [old, child] = [rig.host.world_mut().spawn(Vault::default()).id(), rig.host.world_mut().spawn(ship(1)).id()];
    rig.settle();
    rig.host.world_mut().despawn(old);
    let new = rig.host.world_mut().spawn(Vault { round: 2, secret: 0 }).add_child(child).id();
    rig.settle();
    let id = id_of(&rig, new);
    assert_eq!(rig.guest().get(id), Some(Vault { round: 2, secret: 0 }));
    assert_eq!(parent_on_guest(&mut rig, child), Some(id));
}

#[test]
fn an_entity_that_a_handler_despawns_stays_away_although_its_part_has_changed() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(5));
    rig.host.add_observer(|_: On<Add, Ship>, mut log: ResMut<Log>| log.0.push("added".into()));
    rig.guest().client().at(id).scuttle();
    rig.settle();
    assert_eq!([rig.host.count::<With<Ship>>(), rig.guest().count::<With<Ship>>()], [0, 0]);
    assert!(rig.host.log().is_empty());
}

#[test]
fn a_despawned_object_takes_its_entity_along_although_that_has_just_lost_a_component() {
    let mut rig = Rig::new();
    let id = rig.server().spawn_with(farcall::Spawn::new(ship(1)).part(Cargo::default()));
    rig.settle();
    rig.server().despawn(id);
    rig.host.object(id).remove::<Ship>();
    rig.settle();
    assert_eq!(rig.host.count::<With<Part<Cargo>>>(), 0);
}
