//! What the server does when a client receives more slowly than it is written to.

use farcall::{Conditions, ConnectionState, Spawn, prelude::*};

use crate::{game::*, rig::*};

#[derive(Remote, Default)]
struct Siren;

#[farcall::methods]
impl Siren {
    #[rpc(to = peer, channel = "urgent", priority = high)]
    fn test(&self) -> bool {
        true
    }
}

/// Makes `loot`, a small call, change a field of 30 kB.
fn make_loot_costly(rig: &mut Rig) {
    rig.server.handle::<Loot>(|ship, _, _| {
        ship.hull += 1;
        ship.name = format!("{}{}", ship.hull, "x".repeat(30_000));
        0
    });
}

#[test]
fn a_flood_of_broadcasts_is_held_back_and_a_slow_receiver_stays() {
    let mut rig = Rig::new(3);
    let id = rig.show(ship(1));
    rig.net.set_conditions_for(&rig.clients[1], lag(20).bandwidth(1_000_000));
    for _ in 0..500 {
        rig.clients[0].at(id).say("x".repeat(30_000));
        rig.run(10);
    }
    assert!(log(&mut rig.server).len() < 100, "the flooder's calls wait");
    assert!(rig.clients.iter().all(|client| client.connection() == ConnectionState::Connected));
    let reply = rig.clients[2].at(id).whoami();
    assert!(rig.until(|_| reply.try_take().is_some()) < ms(100));
}

#[test]
fn a_steady_flood_of_broadcasts_adds_little_to_the_backlog_at_which_it_is_held_back() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    rig.net.set_conditions_for(&rig.clients[1], lag(50).bandwidth(1_000_000));
    let mut peak = 0;
    for _ in 0..2_000 {
        rig.clients[0].at(id).say("x".repeat(2_500));
        rig.run(10);
        peak = peak.max(rig.server.stats(rig.peer(1)).unwrap().backlog_bytes);
    }
    assert!(peak < 600 << 10, "{peak}");
}

#[test]
fn a_burst_of_broadcasts_is_held_back_within_the_poll_that_runs_it() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    rig.net.set_conditions_for(&rig.clients[1], lag(50).bandwidth(1_000_000));
    for _ in 0..1_000 {
        rig.clients[0].at(id).say("x".repeat(2_500));
    }
    rig.run(30);
    let backlog = rig.server.stats(rig.peer(1)).unwrap().backlog_bytes;
    assert!((256 << 10..600 << 10).contains(&backlog), "{backlog}");
}

#[test]
fn changes_for_a_client_whose_cable_is_cut_cost_their_cause_nothing() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(0));
    make_loot_costly(&mut rig);
    rig.net.set_conditions_for(&rig.clients[1], Conditions::default().loss(1.0));
    for _ in 0..200 {
        let reply = rig.clients[0].at(id).loot(0);
        rig.run(100);
        assert_eq!(reply.try_take(), Some(Ok(0)));
    }
    assert!(rig.server.stats(rig.peer(1)).unwrap().backlog_bytes < 1 << 20);

    rig.net.set_conditions_for(&rig.clients[1], Conditions::default());
    rig.until(|rig| rig.clients[1].get(id).unwrap().hull == 200);
}

#[test]
fn a_client_that_asks_for_more_than_its_backlog_holds_gets_every_answer() {
    let options = farcall::ServerOptions::new().limits(limits(|limits| limits.backlog_bytes = 2 << 20));
    let mut rig = Rig::with(options, 1);
    let id = rig.show(ship(1));
    rig.server.handle::<LookUp>(|_, _, _| {
        let (responder, reply) = Reply::pending();
        responder.send("x".repeat(100_000));
        reply
    });
    let replies: Vec<_> = (0..60).map(|key| rig.clients[0].at(id).look_up(key)).collect();
    for reply in replies {
        assert_eq!(rig.finish(reply).unwrap().len(), 100_000);
    }
}

#[test]
fn a_room_that_is_larger_than_the_backlog_arrives() {
    let options = farcall::ServerOptions::new().limits(limits(|limits| limits.backlog_bytes = 2 << 20));
    let mut rig = Rig::with(options, 1);
    let room = rig.server.new_room();
    for _ in 0..500 {
        rig.server.spawn_with(Spawn::new(Ship { name: "x".repeat(10_000), ..ship(1) }).room(room));
    }
    let peer = rig.peer(0);
    rig.server.enter_room(peer, room);
    rig.until(|rig| rig.clients[0].iter::<Ship>().count() == 500);
}

#[test]
fn a_high_priority_call_overtakes_a_main_log_that_is_backed_up() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let siren = rig.show(Siren);
    rig.net.set_conditions(lag(20).bandwidth(1_000_000));
    for _ in 0..100 {
        rig.server.at(id).say("x".repeat(10_000));
    }
    rig.run(100);
    let peer = rig.peer(0);
    let reply = rig.server.to(peer).at(siren).test();
    assert!(rig.until(|_| reply.try_take().is_some()) < ms(200));
    assert!(log(&mut rig.clients[0]).len() < 10, "the main log is still backed up");
}
