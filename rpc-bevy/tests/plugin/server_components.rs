//! A server that keeps its state in components.

use bevy::prelude::*;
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
