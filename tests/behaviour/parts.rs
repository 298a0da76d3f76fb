//! Several parts under one id.

use farcall::{ClientOptions, GoneReason, Reason, Spawn, prelude::*};

use crate::{game::*, rig::*};

#[test]
fn different_kinds_share_one_part_and_its_event() {
    let mut rig = Rig::new(1);
    let died = rig.clients[0].inbox::<Died>();
    let ship = rig.server.spawn_with(Spawn::new(ship(1)).part(Health { points: 5 })).cast::<Health>();
    let game = rig.show(Game::default());
    let game = rig.server.attach(game, Health { points: 6 }).unwrap();
    rig.run(50);
    let replies = [ship, game].map(|id| rig.clients[0].at(id).hurt(5));
    assert_eq!(replies.map(|reply| rig.finish(reply).unwrap()), [0, 1]);
    assert_eq!(died.drain().map(|heard| heard.target).collect::<Vec<_>>(), [ship]);
    assert_eq!(rig.clients[0].get(ship.cast::<Ship>()), None, "the parts share one lifetime");
    let late = rig.join(ClientOptions::new());
    assert_eq!(rig.clients[late].get(Game::ID.cast()), Some(&Health { points: 1 }));
}

#[test]
fn all_parts_are_there_when_the_first_is_heard_of() {
    let mut rig = Rig::new(1);
    rig.clients[0]
        .on_any::<Lifecycle<Ship>>(|world, heard| log!(world, "{:?}", world.get(heard.target.cast::<Health>())));
    rig.server.spawn_with(Spawn::new(ship(1)).part(Health { points: 5 }));
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["Some(Health { points: 5 })"]);
}

#[test]
fn a_call_in_flight_never_reaches_a_part_that_was_attached_again() {
    let mut rig = Rig::new(1);
    let life = rig.clients[0].inbox::<Lifecycle<Health>>();
    let id = rig.server.spawn_with(Spawn::new(ship(1)).part(Health { points: 5 })).cast::<Health>();
    rig.run(50);
    let stale = rig.clients[0].at(id).hurt(1);
    assert!(rig.server.detach(id));
    rig.server.attach(id, Health { points: 9 });
    assert_eq!(rig.failure(stale), Reason::NoTarget);
    assert_eq!(rig.clients[0].get(id), Some(&Health { points: 9 }));
    let heard: Vec<_> = life.drain().map(|heard| heard.event).collect();
    assert!(matches!(
        heard[..],
        [Lifecycle::Appeared, Lifecycle::Gone { reason: GoneReason::Detached, .. }, Lifecycle::Appeared]
    ));
}

#[test]
fn an_object_goes_with_its_last_part() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    assert!(!rig.server.detach(id.cast::<Health>()));
    assert!(rig.server.detach(id));
    rig.run(50);
    assert_eq!((rig.server.owner(id), rig.clients[0].owner(id)), (None, None));
    assert_eq!(rig.server.attach(id, Health::default()), None);
}
