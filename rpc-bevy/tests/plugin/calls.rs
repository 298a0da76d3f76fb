//! Events as observers, and replies as systems.

use bevy::prelude::*;
use farcall::CallError;
use farcall_bevy::prelude::*;

use crate::rig::*;

#[test]
fn events_reach_observers_in_order_and_find_an_entity_that_goes_in_the_same_poll() {
    let mut rig = Rig::new();
    let id = rig.spawn_for_guest(ship(8));
    rig.guest().object(id).observe(|_: On<Received<Warned>>, mut log: ResMut<Log>| log.0.push("this one".into()));
    rig.server().at(id).honk(1);
    rig.server().at(id).warn();
    rig.server().at(id).honk(2);
    rig.server().despawn(id);
    let short_lived = rig.server().spawn(ship(3));
    rig.server().at(short_lived).honk(3);
    rig.server().despawn(short_lived);
    rig.settle();
    let honks = ["honk 1 by Some(8)", "honk 2 by Some(8)", "honk 3 by Some(3)"];
    assert_eq!(rig.host.log(), honks);
    assert_eq!(rig.guest().log(), [honks[0], "warned", "this one", honks[1], honks[2]]);
    assert_eq!(rig.guest().count::<With<ObjectId>>(), 0);
}

fn repair_with_a_system(rig: &mut Rig, id: Id<Ship>) {
    let reply = rig.guest().client().at(id).repair();
    let report = |In(result): In<Result<u32, CallError>>, ships: Query<&Ship>, mut log: ResMut<Log>| {
        let hulls: Vec<_> = ships.iter().map(|ship| ship.hull).collect();
        log.0.push(format!("{:?} {hulls:?}", result.map_err(|error| error.reason().clone())));
    };
    rig.guest().world_mut().commands().on_reply(reply, report);
}

#[test]
fn a_reply_runs_its_system_once_after_the_calls_effects() {
    let mut rig = Rig::new();
    rig.host.insert_resource(RepairRate(2));
    let id = rig.spawn_for_guest(ship(1));
    repair_with_a_system(&mut rig, id);
    rig.settle();
    assert_eq!(rig.guest().log(), ["Ok(3) [3]"]);

    rig.server().set_owner(id, PeerId::SERVER);
    repair_with_a_system(&mut rig, id);
    rig.settle();
    assert_eq!(rig.guest().log(), ["Err(NotOwner) [3]"]);
}

#[test]
fn the_server_observes_who_joins_and_leaves() {
    let mut rig = Rig::new();
    rig.host.add_observer(|news: On<PeerChanged>, mut commands: Commands, mut log: ResMut<Log>| match &news.change {
        PeerEvent::Joined { .. } => _ = commands.spawn((ship(1), Owner(news.peer))),
        PeerEvent::Left { reason, .. } => log.0.push(reason.to_string()),
        _ => {}
    });
    rig.add_guest();
    assert_eq!(rig.guests[1].count::<With<Mine>>(), 1);
    rig.guests[1].client().disconnect();
    rig.settle();
    assert_eq!(rig.host.log(), ["the player left"]);
    assert_eq!(rig.host.count::<With<Ship>>(), 0);
}
