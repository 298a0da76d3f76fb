//! Spawning, owners, and the replication of fields.

use farcall::{ClientOptions, Reason, prelude::*};

use crate::{game::*, raw::Raw, rig::*};

fn armed() -> Ship {
    Ship { name: "Ada".into(), hull: 100, ammo: 9, armour: 3, sprite: 7, ..Ship::default() }
}

#[test]
fn each_machine_holds_only_the_fields_that_are_its_own() {
    let mut rig = Rig::new(2);
    let id = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), armed());
    rig.run(50);
    assert_eq!(rig.clients[0].get(id), Some(&Ship { armour: 0, sprite: 0, ..armed() }));
    assert_eq!(rig.clients[1].get(id), Some(&Ship { ammo: 0, armour: 0, sprite: 0, ..armed() }));
    assert_eq!(rig.clients[1].owner(id), Some(rig.peer(0)));
    assert_eq!((rig.clients[0].mine(), rig.clients[1].mine::<Ship>()), (Some(id), None));
}

#[test]
fn a_late_joiner_gets_the_present_and_no_old_call() {
    let mut rig = Rig::new(1);
    let kept = rig.show(ship(100));
    let gone = rig.show(ship(5));
    rig.server.at(kept).hit(10);
    rig.server.despawn(gone);
    let late = rig.join(ClientOptions::new());
    assert_eq!(rig.clients[late].ids::<Ship>().collect::<Vec<_>>(), [kept]);
    assert_eq!(rig.clients[late].get(kept).unwrap().hull, 90);
    assert!(log(&mut rig.clients[late]).is_empty());
}

#[test]
fn only_changed_fields_are_sent() {
    let mut rig = Rig::new(0);
    let mut raw = Raw::join(&mut rig);
    let id = rig.show(Ship { name: "a long name".into(), ..armed() });
    assert!(raw.has_received("a long name"));
    raw.received.clear();
    rig.server.get_mut(id).unwrap().hull = 100;
    for (_, ship) in rig.server.iter_mut::<Ship>() {
        (ship.armour, ship.ammo, ship.sprite) = (1, 1, 1);
    }
    rig.run(50);
    assert!(!raw.poll());
    rig.server.get_mut(id).unwrap().hull = 99;
    rig.run(50);
    assert!(!raw.has_received("a long name"));
    assert!((1..10).contains(&raw.received.len()));
}

#[test]
fn a_setter_sends_its_value_once() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    let before = rig.server.stats(rig.peer(0)).unwrap().bytes_sent;
    rig.server.at(id).rename("x".repeat(10_000));
    rig.run(50);
    assert!(rig.server.stats(rig.peer(0)).unwrap().bytes_sent - before < 12_000);
    assert_eq!(rig.clients[0].get(id).unwrap().name.len(), 10_000);

    let only = rig.peer(0);
    rig.server.to(only).at(id).rename("narrow".into());
    rig.run(50);
    assert_eq!(rig.clients[1].get(id).unwrap().name, "narrow", "one who does not get the call gets the field");
}

#[test]
fn a_broadcast_changes_a_field_once_even_if_it_reads_a_hidden_one() {
    let mut rig = Rig::new(1);
    let id = rig.show(armed());
    rig.clients[0].on::<Hit>(id, |world, hit| log!(world, "heard at {}", world.get(hit.target).unwrap().hull));
    rig.server.at(id).hit(10);
    rig.server.get_mut(id).unwrap().hull = 50;
    rig.server.at(id).hit(3);
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["hit 10", "heard at 93", "hit 3", "heard at 50"]);
    assert_eq!(rig.clients[0].get(id).unwrap().sprite, 2, "a write to a `skip` field stays");
}

#[test]
fn a_clients_own_write_is_taken_back_by_its_next_poll() {
    let mut rig = Rig::new(1);
    let id = rig.show(armed());
    *rig.clients[0].get_mut(id).unwrap() = Ship { hull: 1, ammo: 2, armour: 3, sprite: 4, ..Ship::default() };
    rig.clients[0].poll();
    assert_eq!(rig.clients[0].get(id), Some(&Ship { ammo: 0, armour: 0, sprite: 4, ..armed() }));
}

#[test]
fn a_change_goes_out_before_a_later_call_or_reply() {
    let mut rig = Rig::new(1);
    let id = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), armed());
    for hull in [3, 2, 1] {
        rig.server.get_mut(id).unwrap().hull = hull;
        rig.server.at(id).say("now".into());
    }
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["say now at 3", "say now at 2", "say now at 1"]);

    rig.server.get_mut(id).unwrap().hull = 4;
    let reply = rig.server.at(id).ask_hull();
    assert_eq!(rig.finish(reply), Ok(4));

    let victim = rig.show(ship(1));
    let reply = rig.clients[0].at(id).fire(victim);
    rig.clients[0]
        .on_reply(reply, move |world, _| log!(world, "{:?} {:?}", world.get(id).unwrap().ammo, world.get(victim)));
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["hit 10", "8 None"]);

    rig.show(Game::default());
    let reply = rig.clients[0].at(Game::ID).next_round();
    rig.clients[0].on_reply(reply, |world, round| log!(world, "{round:?} {:?}", world.get(Game::ID)));
    rig.run(50);
    assert_eq!(log(&mut rig.clients[0]), ["Ok(1) Some(Game { round: 1 })"]);
}

#[test]
fn a_spawn_and_a_despawn_in_one_frame_both_arrive() {
    let mut rig = Rig::new(1);
    let life = rig.clients[0].inbox::<Lifecycle<Ship>>();
    let id = rig.server.spawn(ship(1));
    rig.server.at(id).say("brief".into());
    rig.server.get_mut(id).unwrap().hull = 2;
    rig.server.despawn(id);
    rig.run(50);
    let heard: Vec<_> = life.drain().map(|heard| heard.event).collect();
    assert!(
        matches!(&heard[..], [Lifecycle::Appeared, Lifecycle::Changed { .. }, Lifecycle::Gone { last, .. }] if last.hull == 2)
    );
    assert_eq!(log(&mut rig.clients[0]), ["say brief at 1"]);
}

#[test]
fn a_call_runs_once_after_its_spawn_though_the_client_slept() {
    let mut rig = Rig::new(1);
    let id = rig.server.spawn(ship(4));
    rig.server.at(id).say("hello".into());
    rig.net.run(ms(3_000), &mut rig.server, []);
    rig.clients[0].poll();
    assert_eq!(log(&mut rig.clients[0]), ["say hello at 4"]);
}

#[test]
fn a_new_owner_gets_the_owners_fields_and_the_old_one_loses_them() {
    let mut rig = Rig::new(2);
    let first = rig.peer(0);
    let second = rig.peer(1);
    let id = rig.server.spawn_for(first, armed());
    rig.clients[1].on::<Lifecycle<Ship>>(id, move |world, heard| {
        if let Lifecycle::NewOwner { old, new, .. } = heard.event {
            log!(world, "{} with {}", (old, new) == (first, second), world.get(id).unwrap().ammo);
        }
    });
    assert!(rig.server.set_owner(id, second));
    rig.run(50);
    assert_eq!([0, 1].map(|client| rig.clients[client].get(id).unwrap().ammo), [0, 9]);
    assert_eq!(log(&mut rig.clients[1]), ["true with 9"]);
    let reply = rig.clients[0].at(id).fire(id);
    assert_eq!(rig.failure(reply), Reason::NotOwner);
}

#[test]
fn a_call_in_flight_never_reaches_a_singleton_that_was_spawned_again() {
    let mut rig = Rig::new(1);
    assert_eq!(rig.show(Game::default()), Game::ID);
    rig.clients[0].at(Game::ID).restart();
    let stale = rig.clients[0].at(Game::ID).next_round();
    assert_eq!(rig.failure(stale), Reason::NoTarget);
    let fresh = rig.clients[0].at(Game::ID).next_round();
    assert_eq!(rig.finish(fresh), Ok(101));
}

#[test]
fn calls_find_their_objects_among_many_that_came_and_went() {
    let mut rig = Rig::new(1);
    let mut rng = fastrand::Rng::with_seed(7);
    let mut alive = Vec::new();
    for _ in 0..20 {
        alive.extend((0..100).map(|_| rig.server.spawn(ship(0))));
        // A part that is attached again has a handle of its own.
        rig.server.attach(alive[rng.usize(..alive.len())], ship(0));
        for &id in &alive {
            rig.server.get_mut(id).unwrap().hull = 0;
        }
        rig.run(100);
        for (damage, &id) in (1..).zip(&alive) {
            rig.clients[0].at(id).hit(damage);
        }
        let mut expected: Vec<_> = (1..).zip(alive.drain(..)).collect();
        expected.retain(|&(_, id)| rng.u8(..4) == 0 || !rig.server.despawn(id));
        rig.run(100);
        for (damage, id) in expected {
            assert_eq!([rig.server.get(id), rig.clients[0].get(id)].map(|it| it.unwrap().hull), [-damage; 2]);
            alive.push(id);
        }
    }
}

#[test]
fn an_object_spawned_for_one_who_has_left_does_not_linger() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    rig.clients.clear();
    rig.run(50);
    let id = rig.server.spawn_for(peer, ship(1));
    assert!(!rig.server.set_owner(id, peer));
    rig.run(10);
    assert_eq!(rig.server.get(id), None);
}

#[test]
fn with_lends_one_object_beside_the_rest_and_queues_calls() {
    let mut rig = Rig::new(1);
    let one = rig.show(ship(1));
    let other = rig.show(ship(2));
    let seen = rig.server.with(one, |ship, world| {
        world.at(one).hit(1);
        ship.hull += world.get(other).unwrap().hull;
        world.spawn(Health::default());
        (world.get(one).is_some(), ship.hull)
    });
    assert_eq!(seen, Some((false, 3)));
    rig.run(50);
    assert_eq!(rig.clients[0].get(one).unwrap().hull, 2);
}

#[test]
fn a_server_and_a_client_can_be_shared_between_threads() {
    let mut rig = Rig::new(1);
    // A listener need not be `Sync`.
    let cell = std::cell::Cell::new(0);
    rig.server.on_any::<Hit>(move |_, _| cell.set(1));
    let id = rig.show(ship(3));
    let server = &rig.server;
    let client = &rig.clients[0];
    let hulls = std::thread::scope(|scope| {
        scope.spawn(|| [server.get(id), client.get(id)].map(|ship| ship.unwrap().hull)).join()
    });
    assert_eq!(hulls.unwrap(), [3, 3]);
}
