//! A server and its player in one app.

use bevy::prelude::*;
use farcall_bevy::prelude::*;

use crate::rig::*;

#[test]
fn each_object_is_one_entity_and_each_event_is_observed_once() {
    let mut rig = Rig::with_local_player();
    let host = rig.host.client().peer_id().unwrap();
    let own = rig.server().spawn_for(host, ship(1));
    let guests = rig.spawn_for_guest(ship(2));
    assert_eq!(rig.host.count::<With<Ship>>(), 2);
    assert_eq!(rig.host.count::<With<InSight>>(), 2);
    assert!(rig.host.object(own).contains::<Mine>());
    assert!(!rig.host.object(guests).contains::<Mine>());

    rig.server().at(guests).honk(4);
    rig.server().at(own).warn();
    rig.server().at(guests).warn();
    rig.settle();
    assert_eq!(rig.host.log(), ["honk 4 by Some(2)", "warned"]);
}

#[test]
fn what_the_host_does_not_see_keeps_its_entity_and_loses_its_marker() {
    let mut rig = Rig::with_local_player();
    let (id, host) = (rig.server().spawn(ship(1)), rig.host.client().peer_id().unwrap());
    rig.settle();
    rig.server().hide(host, id);
    rig.settle();
    assert_eq!(rig.host.count::<(With<Ship>, Without<InSight>)>(), 1);
    rig.server().reveal(host, id);
    rig.settle();
    assert_eq!(rig.host.count::<With<InSight>>(), 1);

    rig.host.world_mut().remove_resource::<Client>();
    rig.settle();
    assert_eq!(rig.host.count::<(With<Ship>, Without<InSight>)>(), 1);
}

#[test]
fn physics_keeps_its_transform_on_the_host_and_a_guest_follows_it() {
    let mut rig = Rig::with_local_player();
    let entity = rig.host.world_mut().spawn((ship(1), Transform::default(), ServerTransform)).id();
    rig.host.add_systems(Update, |body: Single<(&mut Transform, &mut Ship)>| {
        let (mut transform, mut ship) = body.into_inner();
        transform.translation.y -= 1.0;
        ship.position = transform.translation;
    });
    rig.settle();
    assert_eq!(rig.host.world().get::<Transform>(entity).unwrap().translation.y, -150.0);
    let id = *rig.host.world().get::<ObjectId>(entity).unwrap();
    let drawn = rig.guest().get::<Transform>(id).unwrap().translation.y;
    assert!((-150.0..-120.0).contains(&drawn), "{drawn}");
}
