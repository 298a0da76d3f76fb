//! Rooms, views and reveals.

use farcall::{ClientOptions, GoneReason, Plane, Reason, ServerOptions, Spawn, View, prelude::*};

use crate::{
    game::*,
    raw::{Raw, batch, call},
    rig::*,
};

fn holds<T: Remote>(rig: &mut Rig, id: Id<T>) -> Vec<bool> {
    rig.run(50);
    rig.clients.iter().map(|client| client.get(id).is_some()).collect()
}

#[test]
fn an_object_in_a_room_is_seen_by_those_in_it_and_by_its_owner() {
    let mut rig = Rig::new(3);
    let [red, blue] = [(); 2].map(|()| rig.server.new_room());
    let [one, both, owner] = [0, 1, 2].map(|client| rig.peer(client));
    for (peer, room) in [(one, red), (both, red), (both, blue)] {
        assert!(rig.server.enter_room(peer, room));
    }
    let id = rig.server.spawn_with(Spawn::new(ship(1)).room(red).owner(owner));
    assert_eq!(holds(&mut rig, id), [true, true, true]);
    rig.server.set_room(id, blue);
    assert_eq!(holds(&mut rig, id), [false, true, true]);
    rig.server.leave_room(both, blue);
    rig.server.hide(owner, id);
    assert_eq!(holds(&mut rig, id), [false, false, true]);
    rig.server.set_room(id, None);
    rig.server.set_owner(id, PeerId::SERVER);
    assert_eq!(holds(&mut rig, id), [true, true, false]);
    assert_eq!(rig.server.peers_in(red).collect::<Vec<_>>(), [one, both]);
}

#[test]
fn a_reveal_and_a_hide_act_at_once_in_order_with_calls() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let peer = rig.peer(0);
    let life = rig.clients[0].inbox::<Lifecycle<Ship>>();
    rig.server.at(id).say("before".into());
    rig.server.hide(peer, id);
    rig.server.at(id).say("hidden".into());
    rig.server.get_mut(id).unwrap().hull = 2;
    rig.server.reset_sight(peer, id);
    rig.server.at(id).say("after".into());
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["say before at 1", "say after at 2"]);
    let heard: Vec<_> = life.drain().map(|heard| heard.event).collect();
    assert!(matches!(heard[..], [Lifecycle::Gone { reason: GoneReason::OutOfSight, .. }, Lifecycle::Appeared]));
}

#[test]
fn a_client_learns_nothing_of_what_it_does_not_see() {
    let mut rig = Rig::new(0);
    let secret = rig.server.spawn(Ship { name: "hidden".into(), ..ship(1) });
    rig.server.on_any::<PeerEvent>(move |world, joined| _ = world.hide(joined.target, secret));
    let mut raw = Raw::join(&mut rig);
    rig.run(100);
    assert!(!raw.has_received("hidden"));
    let room = rig.server.new_room();
    let in_room = rig.server.spawn_with(Spawn::new(ship(1)).room(room));
    let far = rig.server.spawn(rock(0.0, 0.0));
    for id in [secret, in_room] {
        rig.server.at(id).rename("changed".into());
        rig.server.at(id).spark(1, vec![]);
        rig.server.attach(id, Health::default());
        rig.server.despawn(id);
    }
    rig.server.get_mut(far).unwrap().at[0] = 1.0;
    rig.run(500);
    assert!(!raw.poll());
}

#[test]
fn an_object_that_changed_unseen_appears_as_it_is_now() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let room = rig.server.new_room();
    rig.clients[0].on_any::<Lifecycle<Ship>>(|world, heard| log!(world, "{}", world.get(heard.target).unwrap().hull));
    let [plain, lent] = [(); 2].map(|()| rig.server.spawn_with(Spawn::new(ship(1)).room(room)));
    for (_, ship) in rig.server.iter_mut::<Ship>() {
        ship.hull = 2;
    }
    rig.run(50);
    rig.server.reveal(peer, plain);
    rig.server.with(lent, |_, world| world.reveal(peer, lent));
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["2", "2"]);
}

#[test]
fn a_client_cannot_call_what_it_no_longer_sees() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let peer = rig.peer(0);
    let reply = rig.clients[0].at(id).whoami();
    rig.server.hide(peer, id);
    assert_eq!(rig.failure(reply), Reason::NoTarget);
}

#[test]
fn a_newcomer_cannot_call_what_only_all_the_others_see() {
    let mut rig = Rig::new(2);
    let room = rig.server.new_room();
    let first = rig.peer(0);
    let second = rig.peer(1);
    assert!(rig.server.enter_room(first, room));
    assert!(rig.server.enter_room(second, room));
    let id = rig.server.spawn_with(Spawn::new(ship(1)).room(room));
    let mut raw = Raw::join(&mut rig);
    let heard = rig.server.inbox::<Fault>();
    let mut try_call = |rig: &mut Rig| {
        raw.send(&batch(&call("Ship.note", id, &[0x91, 1])));
        rig.run(100);
        assert_eq!(faults(&heard), [("Ship.note".into(), Reason::NoTarget)]);
    };
    try_call(&mut rig);
    rig.server.kick(first, "bye");
    try_call(&mut rig);
    assert!(log(&mut rig.server).is_empty());
}

#[test]
fn a_view_has_hysteresis_and_a_reveal_overrides_it() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    rig.server.set_view(peer, View::at([0.0, 0.0], 100.0).hysteresis(20.0));
    let id = rig.server.spawn(rock(110.0, 0.0));
    for (x, is_seen) in
        [(110.0, false), (100.0, true), (119.0, true), (121.0, false), (101.0, false), (-99.0, true), (9e30, false)]
    {
        rig.server.get_mut(id).unwrap().at[0] = x;
        assert_eq!(holds(&mut rig, id), [is_seen], "at {x}");
    }
    rig.server.reveal(peer, id);
    assert_eq!(holds(&mut rig, id), [true]);
    rig.server.reset_sight(peer, id);
    rig.server.set_view(peer, View::at([0.0, 0.0], f32::INFINITY));
    assert_eq!(holds(&mut rig, id), [true]);
    rig.server.set_view(peer, None);
    assert_eq!(holds(&mut rig, id), [false]);
}

#[test]
fn a_view_follows_its_object_on_the_chosen_plane() {
    let mut rig = Rig::with(ServerOptions::new().plane(Plane::XZ), 1);
    let peer = rig.peer(0);
    let me = rig.server.spawn_for(peer, rock(0.0, 0.0));
    let above = rig.server.spawn(rock(0.0, 500.0));
    let ahead = rig.server.spawn(Rock { at: [0.0, 0.0, 500.0] });
    assert!(rig.server.set_view(peer, View::following(me, 50.0)));
    assert_eq!([above, ahead].map(|id| holds(&mut rig, id)[0]), [true, false]);
    rig.server.get_mut(me).unwrap().at[2] = 480.0;
    assert_eq!([above, ahead].map(|id| holds(&mut rig, id)[0]), [false, true]);
    rig.server.despawn(me);
    assert_eq!(holds(&mut rig, ahead), [true], "the view stays where it was");
}

#[test]
fn sight_by_distance_follows_the_frames_log() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    rig.server.set_view(peer, View::at([0.0, 0.0], 10.0));
    let id = rig.server.spawn_with(Spawn::new(ship(1)).part(rock(0.0, 0.0)));
    rig.server.get_mut(id.cast::<Rock>()).unwrap().at[0] = 99.0;
    rig.server.at(id).say("leaving".into());
    assert_eq!(holds(&mut rig, id), [false]);
    assert_eq!(log(&mut rig.clients[0]), ["say leaving at 1"]);
}

#[test]
fn a_broadcast_in_the_frame_of_a_join_reaches_the_joiner() {
    let mut rig = Rig::new(0);
    let id = rig.server.spawn(ship(1));
    rig.server.on_any::<PeerEvent>(move |world, _| world.at(id).say("welcome".into()));
    rig.join(ClientOptions::new());
    assert_eq!(log(&mut rig.clients[0]), ["say welcome at 1"]);
}

#[test]
fn a_hidden_spawn_reaches_only_its_owner_until_it_is_shown() {
    let mut rig = Rig::new(3);
    let lives = rig.clients[2].inbox::<Lifecycle<Ship>>();
    let owner = rig.peer(0);
    let friend = rig.peer(1);
    let id = rig.server.spawn_with(farcall::Spawn::new(ship(1)).owner(owner).hidden());
    rig.server.reveal(friend, id);
    rig.run(100);
    assert_eq!(rig.clients[0].all_mine().collect::<Vec<_>>(), [id]);
    assert_eq!((rig.clients[1].get(id).is_some(), rig.clients[1].mine::<Ship>(), lives.drain().len()), (true, None, 0));
    rig.server.set_room(id, None);
    rig.run(100);
    assert_eq!(lives.drain().map(|heard| heard.target.to_string()).collect::<Vec<_>>(), [format!("{id:?}")]);
}
