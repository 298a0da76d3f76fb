//! A crash at each step of a hand-off, fencing, and standbys.

use std::thread;

use farcall::{ErrorKind, prelude::*};
use farcall_cluster::InZone;

use crate::{game::*, rig::*};

on_both!(
    the_source_crashes_while_it_asks_for_a_seat,
    the_source_crashes_after_the_player_has_left_and_before_the_commit,
    a_client_that_outruns_the_commit_gets_there,
    the_source_crashes_after_the_commit,
    the_destination_crashes_after_it_has_given_a_seat,
    the_destination_crashes_after_it_has_loaded_the_player,
    the_client_crashes_on_the_way,
    a_replaced_zone_writes_nothing_and_stops,
    a_standby_takes_over_only_from_a_silent_zone,
    play_goes_on_while_a_zone_and_a_service_are_down,
);

const ADA: usize = 0;
const BOB: usize = 1;

/// Ada had items 1 and 2 at the last commit. She has since given Bob the second, and her hand-off has been asked for.
fn begin(rig: &mut Rig) -> Id<Hero> {
    rig.start("north");
    rig.start("south");
    rig.meet();
    let (_, hers) = rig.join("ada", "north");
    let (_, his) = rig.join("bob", "north");
    rig.zone("north").get_mut(hers).unwrap().bag = vec![1, 2];
    rig.commit("north");
    let peer = rig.clients[ADA].peer_id().unwrap();
    let north = rig.zone("north");
    north.get_mut(hers).unwrap().bag.pop();
    north.get_mut(his).unwrap().bag.push(2);
    drop(north.hand_off(peer, "south"));
    hers
}

fn until_she_has_left(rig: &mut Rig, hers: Id<Hero>) {
    rig.until(|rig| rig.zone("north").get(hers).is_none().then_some(()));
}

fn until_committed(rig: &mut Rig) {
    let mut sql = rig.sql();
    rig.until(|_| (sql.count("farcall_accounts WHERE zone = 'south'") == 1).then_some(()));
}

/// Makes the commits of `north` wait, until the connection's transaction ends.
fn block_commits(rig: &Rig) -> Sql {
    let mut sql = rig.sql();
    sql.run("BEGIN IMMEDIATE; UPDATE farcall_zones SET players = players WHERE name = 'north'");
    sql
}

#[track_caller]
fn assert_ends(rig: &mut Rig, zone: &str, her_bag: &[u32]) {
    let hers = rig.until_in(ADA, zone);
    rig.until_in(BOB, "north");
    assert_eq!((rig.items(), &rig.zone(zone).get(hers).unwrap().bag[..]), (vec![1, 2], her_bag));
}

fn the_source_crashes_while_it_asks_for_a_seat(mut rig: Rig) {
    begin(&mut rig);
    rig.stalled.push("south");
    rig.step();
    rig.crash("north");
    rig.stalled.clear();
    rig.start("north");
    assert_ends(&mut rig, "north", &[1, 2]);
}

fn the_source_crashes_after_the_player_has_left_and_before_the_commit(mut rig: Rig) {
    let hers = begin(&mut rig);
    let mut sql = block_commits(&rig);
    until_she_has_left(&mut rig, hers);
    rig.crash("north");
    // The crashed zone's ledger thread is still running, which a dead process's would not be. So the test raises the
    // epoch first, as a restart does.
    sql.run("UPDATE farcall_zones SET epoch = epoch + 1 WHERE name = 'north'; COMMIT");
    rig.start("north");
    assert_ends(&mut rig, "north", &[1, 2]);
}

fn a_client_that_outruns_the_commit_gets_there(mut rig: Rig) {
    let hers = begin(&mut rig);
    let mut sql = block_commits(&rig);
    until_she_has_left(&mut rig, hers);
    for _ in 0..300 {
        rig.step();
    }
    assert_eq!((rig.items(), rig.zone("south").status().held_seats), (vec![2], 1), "her seat waits for her");
    sql.run("COMMIT");
    assert_ends(&mut rig, "south", &[1]);
}

fn the_source_crashes_after_the_commit(mut rig: Rig) {
    let hers = begin(&mut rig);
    until_she_has_left(&mut rig, hers);
    rig.stalled.push("south");
    until_committed(&mut rig);
    rig.crash("north");
    rig.stalled.clear();
    rig.start("north");
    assert_ends(&mut rig, "south", &[1]);
}

fn the_destination_crashes_after_it_has_given_a_seat(mut rig: Rig) {
    let hers = begin(&mut rig);
    until_she_has_left(&mut rig, hers);
    rig.crash("south");
    until_committed(&mut rig);
    rig.start("south");
    assert_ends(&mut rig, "south", &[1]);
}

fn the_destination_crashes_after_it_has_loaded_the_player(mut rig: Rig) {
    let hers = begin(&mut rig);
    rig.until_in(ADA, "south");
    let south = rig.zone("south");
    south.get_mut(hers).unwrap().bag.clear();
    south.spawn(loot(1));
    rig.crash("south");
    rig.start("south");
    assert_ends(&mut rig, "south", &[1]);
}

fn the_client_crashes_on_the_way(mut rig: Rig) {
    let hers = begin(&mut rig);
    until_she_has_left(&mut rig, hers);
    rig.dial("ada", "north");
    rig.clients.swap_remove(ADA);
    assert_ends(&mut rig, "south", &[1]);
}

fn a_replaced_zone_writes_nothing_and_stops(mut rig: Rig) {
    let kept = rig.start("north").spawn(loot(1));
    rig.start("south");
    rig.meet();
    let (ada, _) = rig.join("ada", "north");
    rig.commit("north");
    let mut old = rig.zones.remove("north").unwrap();
    rig.start("north");
    old.despawn(kept);
    old.spawn(loot(2));
    let confirmed = old.committed();
    assert_eq!(rig.until(|_| old.poll().err()).kind(), ErrorKind::Fenced);
    assert!(confirmed.try_take().unwrap().is_err());
    rig.until_in(ada, "north");
    assert_eq!(old.close().unwrap_err().kind(), ErrorKind::Fenced);
    rig.restart("north");
    assert_eq!(rig.items(), [1]);
}

fn a_standby_takes_over_only_from_a_silent_zone(mut rig: Rig) {
    rig.start("north").spawn(loot(1));
    let options = rig.options("north").standby();
    let standby = thread::spawn(|| options.start("127.0.0.1:0").unwrap());
    let (ada, hero) = rig.join("ada", "north");
    let heard = rig.clients[ada].inbox::<PeerEvent>();
    rig.commit("north");
    rig.run(LEASE * 3 / 2);
    assert!(!standby.is_finished());
    rig.crash("north");
    rig.until(|_| standby.is_finished().then_some(()));
    rig.add("north", standby.join().unwrap());
    assert_eq!((rig.until_in(ada, "north"), rig.items()), (hero, vec![1]));
    let events: Vec<_> = heard.drain().map(|heard| heard.event).collect();
    assert!(matches!(events[..], [PeerEvent::Moving { to: None, .. }, PeerEvent::Joined { .. }]), "{events:?}");
}

fn play_goes_on_while_a_zone_and_a_service_are_down(mut rig: Rig) {
    for name in ["north", "south", "west"] {
        rig.start(name);
    }
    rig.start_with("chat", rig.options("chat").service());
    rig.meet();
    let (ada, hers) = rig.join("ada", "north");
    let (_, his) = rig.join("bob", "north");
    rig.crash("west");
    rig.crash("chat");
    let reply = rig.clients[ada].at(hers).give(his);
    assert_eq!(rig.outcome(reply), Ok(0));
    let reply = rig.clients[ada].at(hers).travel("south".into());
    assert_eq!((rig.outcome(reply), rig.until_in(ada, "south")), (Ok(Ok(())), hers));
    rig.until(|rig| (rig.zone("south").zones().len() == 2).then_some(()));
}
