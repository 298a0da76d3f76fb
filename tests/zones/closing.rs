//! What a zone does for its players when it closes.

use farcall::{LeaveReason, prelude::*};

use crate::{game::*, rig::*};

on_both!(
    what_the_left_listeners_do_is_in_the_last_commit,
    a_listener_that_lacks_its_state_loses_nothing,
    a_player_who_waits_for_a_commit_is_answered,
);

fn what_the_left_listeners_do_is_in_the_last_commit(mut rig: Rig) {
    rig.start("north").spawn_singleton(Board::default());
    let (ada, hero) = rig.join("ada", "north");
    rig.join("bob", "north");
    let on_client = rig.clients[ada].inbox::<PeerEvent>();
    rig.zone("north").on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Left { reason: LeaveReason::ServerClosed, .. } = heard.event {
            let hero = world.owned_by::<Hero>(heard.target).next().unwrap();
            world.get_mut(hero).unwrap().bag.push(7);
            world.at(Board::ID).pin(1);
        }
    });

    let zone = rig.restart("north");

    assert_eq!(zone.get(Board::ID).unwrap().notes, [1, 1]);
    assert_eq!(zone.ids::<Hero>().len(), 0, "the heroes belong to their accounts");
    let heard = rig.until(|_| on_client.drain().next());
    assert!(matches!(heard.event, PeerEvent::Moving { to: None, .. }), "{:?}", heard.event);
    rig.clients.clear();
    assert_eq!(rig.join("ada", "north").1, hero);
    assert_eq!(rig.items(), [7]);
}

fn a_listener_that_lacks_its_state_loses_nothing(mut rig: Rig) {
    rig.start("north");
    let (_, hero) = rig.join("ada", "north");
    let zone = rig.zone("north");
    zone.get_mut(hero).unwrap().bag.push(1);
    zone.on_any::<PeerEvent>(|world, _| *world.state::<usize>() += 1);
    zone.on_any::<PeerEvent>(move |world, _| world.get_mut(hero).unwrap().bag.push(2));
    let faults = zone.inbox::<Fault>();

    rig.restart("north");

    assert!(faults.drain().any(|heard| matches!(heard.event, Fault::Panicked(_))));
    rig.clients.clear();
    rig.join("ada", "north");
    assert_eq!(rig.items(), [1, 2]);
}

fn a_player_who_waits_for_a_commit_is_answered(mut rig: Rig) {
    rig.start("north");
    let (ada, hers) = rig.join("ada", "north");
    let (_, his) = rig.join("bob", "north");
    rig.zone("north").get_mut(hers).unwrap().bag.push(1);
    let confirmed = rig.clients[ada].at(hers).give(his);
    rig.until(|rig| rig.zone("north").get(hers).unwrap().bag.is_empty().then_some(()));

    rig.restart("north");

    assert_eq!(rig.outcome(confirmed), Ok(0));
}
