//! Objects as entities, as a client sees them.

use bevy::prelude::*;
use farcall::{ChildLifetime, Spawn};
use farcall_bevy::prelude::*;

use crate::rig::*;

fn log_changes(ships: Query<Ref<Ship>, Changed<Ship>>, mut removed: RemovedComponents<Ship>, mut log: ResMut<Log>) {
    log.0.extend(
        ships.iter().map(|ship| format!("{} {}", if ship.is_added() { "added" } else { "changed" }, ship.hull)),
    );
    log.0.extend(removed.read().map(|_| "removed".into()));
}

#[test]
fn added_changed_and_removed_each_fire_once_on_both_sides() {
    let mut rig = Rig::new();
    rig.host.add_systems(Update, log_changes);
    rig.guest().add_systems(Update, log_changes);
    let id = rig.server().spawn(ship(9));
    rig.settle();
    rig.server().at(id).damage(2);
    rig.settle();
    rig.host.object(id).get_mut::<Ship>().unwrap().hull = 5;
    rig.settle();
    rig.server().despawn(id);
    rig.settle();
    assert_eq!(rig.host.log(), ["added 9", "changed 7", "changed 5", "removed"]);
    assert_eq!(rig.guest().log(), ["added 9", "changed 7", "changed 5", "removed"]);
    assert_eq!(rig.guest().entity(id), None);
    assert_eq!(rig.guest().count::<With<Required>>(), 0);
}

#[test]
fn the_parts_of_an_object_share_one_entity_and_its_id_leads_both_ways() {
    let mut rig = Rig::new();
    let id = rig.server().spawn_with(Spawn::new(ship(1)).part(Cargo { tons: 4 }));
    rig.settle();
    assert_eq!(rig.guest().get::<ObjectId>(id).unwrap().cast(), id);
    assert_eq!(rig.guest().get(id), Some(Part(Cargo { tons: 4 })));
    assert_eq!(rig.guest().count::<(With<Ship>, With<Required>, With<Part<Cargo>>, With<InSight>)>(), 1);

    rig.server().detach(id);
    rig.settle();
    assert_eq!(rig.guest().get::<Ship>(id), None);
    assert_eq!(rig.guest().get(id), Some(Part(Cargo { tons: 4 })));
}

#[test]
fn the_marker_of_ones_own_objects_follows_the_owner() {
    let mut rig = Rig::new();
    rig.add_guest();
    let id = rig.spawn_for_guest(ship(1));
    let own = |rig: &mut Rig| rig.guests.iter_mut().map(|guest| guest.count::<With<Mine>>()).collect::<Vec<_>>();
    assert_eq!(own(&mut rig), [1, 0]);
    let other = rig.guests[1].client().peer_id().unwrap();
    rig.server().set_owner(id, other);
    rig.settle();
    assert_eq!(own(&mut rig), [0, 1]);
    assert_eq!(rig.host.get(id), Some(Owner(other)));
    assert_eq!(rig.guest().get(id), Some(Owner(other)));
}

#[test]
fn a_late_joiner_gets_the_present_world_with_its_children() {
    let mut rig = Rig::new();
    // The child is the older object, so it may arrive first.
    let child = rig.server().spawn(Cargo { tons: 2 });
    let parent = rig.server().spawn(ship(9));
    rig.server().set_parent(child, parent, ChildLifetime::Parent);
    rig.server().at(parent).damage(4);
    rig.settle();
    rig.add_guest();
    for app in rig.guests.iter_mut().chain([&mut rig.host]) {
        assert_eq!(app.get(parent), Some(ship(5)));
        assert_eq!(app.get(child), app.entity(parent).map(ChildOf));
    }
}

#[test]
fn a_child_with_a_life_of_its_own_outlives_its_parent() {
    let mut rig = Rig::new();
    let truck = rig.server().spawn(ship(1));
    let [passenger, winch] = [ChildLifetime::Own, ChildLifetime::Parent]
        .map(|lifetime| rig.server().spawn_with(Spawn::new(Cargo::default()).parent(truck, lifetime)));
    rig.settle();
    let before = [rig.host.entity(passenger), rig.guest().entity(passenger)];
    rig.server().despawn(truck);
    rig.settle();
    assert_eq!([rig.host.entity(passenger), rig.guest().entity(passenger)], before);
    assert_eq!(rig.guest().get::<ChildOf>(passenger), None);
    assert_eq!(rig.guest().entity(winch), None);
    assert_eq!(rig.host.count::<With<ObjectId>>(), 1);
}

#[test]
fn an_object_that_leaves_sight_takes_its_entity_and_the_games_own_children_along() {
    let mut rig = Rig::new();
    let (id, peer) = (rig.server().spawn(ship(1)), rig.guest().client().peer_id().unwrap());
    rig.settle();
    rig.guest().object(id).with_child(Name::new("label"));
    rig.server().hide(peer, id);
    rig.settle();
    assert_eq!(rig.guest().count::<Or<(With<Ship>, With<ChildOf>)>>(), 0);
    assert_eq!(rig.host.count::<With<Ship>>(), 1);
    rig.server().reveal(peer, id);
    rig.settle();
    assert_eq!(rig.guest().get(id), Some(ship(1)));
}

#[test]
fn what_a_client_does_to_an_entity_is_undone_and_never_reaches_the_server() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(5));
    rig.guest().object(id).get_mut::<Ship>().unwrap().hull = 99;
    rig.frame();
    assert_eq!(rig.guest().get(id), Some(ship(5)));

    rig.guest().object(id).despawn();
    rig.settle();
    rig.server().at(id).damage(1);
    rig.settle();
    assert_eq!(rig.guest().get(id), Some(ship(4)));
    assert_eq!(rig.guest().count::<With<Mine>>(), 1);
}

#[test]
fn a_replaced_singleton_stays_one_entity() {
    let mut rig = Rig::new();
    rig.server().spawn_singleton(Vault { round: 1, secret: 0 });
    rig.settle();
    rig.server().spawn_singleton(Vault { round: 2, secret: 0 });
    rig.settle();
    assert_eq!(rig.guest().get::<Vault>(Vault::ID).unwrap().round, 2);
    rig.host.world_mut().spawn(Vault { round: 3, secret: 0 });
    rig.settle();
    for app in [&mut rig.host, &mut rig.guests[0]] {
        assert_eq!(app.count::<With<Vault>>(), 1);
        assert_eq!(app.get::<Vault>(Vault::ID).unwrap().round, 3);
    }
}

#[test]
fn a_client_gets_back_a_component_an_owner_and_a_whole_family() {
    let mut rig = Rig::new();
    let entity = rig.host.world_mut().spawn((ship(3), Part(Cargo { tons: 1 }), children![ship(4)])).id();
    rig.settle();
    let id = *rig.host.world().get::<ObjectId>(entity).unwrap();
    let me = rig.guest().client().peer_id().unwrap();
    rig.guest().object(id).remove::<Ship>().insert(Owner(me));
    rig.frame();
    assert_eq!(rig.guest().get(id), Some(ship(3)));
    assert_eq!(rig.guest().get(id), Some(Owner(PeerId::SERVER)));

    rig.guest().object(id).despawn();
    rig.frame();
    assert_eq!(rig.guest().count::<(With<Ship>, With<Part<Cargo>>, With<Children>)>(), 1);
    assert_eq!(rig.guest().count::<With<Ship>>(), 2);
}
