//! Draining, instances, and retiring a zone.

use farcall::{ErrorKind, ServerOptions};
use farcall_cluster::{HandOffError, InZone};

use crate::{game::*, rig::*};

on_both!(
    a_drain_moves_every_player,
    a_drain_moves_those_who_fit_and_says_why_the_others_stay,
    a_closed_instance_leaves_only_its_players_behind,
    an_earlier_process_cannot_write_for_a_new_instance_of_its_name,
    an_account_whose_zone_has_vanished_can_log_in,
    a_crashed_instance_is_retired,
    a_retired_zone_keeps_its_own_objects,
    the_sample_of_sessions_and_instances_opens,
);

fn join_with_item(rig: &mut Rig, account: &str, zone: &str, item: u32) -> usize {
    let (client, hero) = rig.join(account, zone);
    rig.zone(zone).get_mut(hero).unwrap().bag.push(item);
    client
}

fn start_dungeon(rig: &mut Rig) {
    rig.start_with("dungeon", rig.options("dungeon").instance("north"));
    rig.meet();
}

fn a_drain_moves_every_player(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    rig.meet();
    for item in 0..5 {
        join_with_item(&mut rig, &format!("player {item}"), "north", item);
    }
    let nowhere = rig.zone("north").drain("nowhere");
    assert_eq!(rig.outcome(nowhere), Ok(Err(HandOffError::NoSuchZone)));

    // This player is on the way somewhere already.
    let peer = rig.clients[0].peer_id().unwrap();
    drop(rig.zone("north").hand_off(peer, "nowhere"));
    let drained = rig.zone("north").drain("south");
    assert_eq!(rig.outcome(drained), Ok(Ok(())));
    assert_eq!(rig.zone("north").peers().len(), 0);
    rig.zones.remove("north").unwrap().close().unwrap();
    for client in 0..5 {
        rig.until_in(client, "south");
    }
    assert_eq!(rig.items(), [0, 1, 2, 3, 4]);
}

fn a_drain_moves_those_who_fit_and_says_why_the_others_stay(mut rig: Rig) {
    rig.start("north");
    rig.start_with("south", rig.options("south").server(ServerOptions::new().max_players(2)));
    rig.meet();
    for item in 0..3 {
        join_with_item(&mut rig, &format!("player {item}"), "north", item);
    }
    let drained = rig.zone("north").drain("south");
    assert_eq!(rig.outcome(drained), Ok(Err(HandOffError::Full)));
    rig.until(|rig| (rig.zone("south").peers().len() == 2).then_some(()));
    assert_eq!(rig.items(), [0, 1, 2]);
}

fn a_closed_instance_leaves_only_its_players_behind(mut rig: Rig) {
    let error = rig.options("dungeon").instance("north").start("127.0.0.1:0").unwrap_err();
    assert!(error.to_string().contains("there is no zone `north`"), "{error}");
    rig.start("east");
    rig.start("north");
    start_dungeon(&mut rig);
    assert!(rig.zone("north").zones()[0].is_instance);
    join_with_item(&mut rig, "ada", "dungeon", 1);
    rig.log_out_everyone();
    let bob = join_with_item(&mut rig, "bob", "dungeon", 2);
    rig.zone("dungeon").spawn_singleton(Board::default());
    rig.commit("dungeon");

    rig.zones.remove("dungeon").unwrap().close().unwrap();
    rig.until_in(bob, "north");
    let ada = rig.dial("ada", "east");
    rig.until_in(ada, "north");
    assert_eq!(rig.items(), [1, 2]);
    let mut sql = rig.sql();
    assert_eq!(sql.count("farcall_zones"), 2);
    assert_eq!(sql.count("farcall_leases"), 2);
    assert_eq!(sql.count("farcall_objects"), 2);
    start_dungeon(&mut rig);
    assert!(rig.zone("dungeon").is_new());
}

fn an_earlier_process_cannot_write_for_a_new_instance_of_its_name(mut rig: Rig) {
    rig.start("north");
    // Its lease is so long that it sends no heartbeat, and so does not learn that it has been replaced.
    let mut paused = rig.options("dungeon").instance("north").lease(NEVER).start("127.0.0.1:0").unwrap();
    start_dungeon(&mut rig);
    rig.zones.remove("dungeon").unwrap().close().unwrap();
    start_dungeon(&mut rig);
    paused.spawn(loot(1));
    drop(paused.committed());
    assert_eq!(rig.until(|_| paused.poll().err()).kind(), ErrorKind::Fenced);
    assert_eq!(rig.sql().count("farcall_objects"), 0);
}

fn an_account_whose_zone_has_vanished_can_log_in(mut rig: Rig) {
    rig.start("north");
    join_with_item(&mut rig, "ada", "north", 1);
    rig.log_out_everyone();
    rig.sql().run("UPDATE farcall_accounts SET zone = 'dungeon'");
    rig.join("ada", "north");
    assert_eq!(rig.items(), [1]);
}

fn a_crashed_instance_is_retired(mut rig: Rig) {
    rig.start("north");
    start_dungeon(&mut rig);
    let ada = join_with_item(&mut rig, "ada", "dungeon", 1);
    rig.commit("dungeon");
    let mut ledger = rig.open_ledger();
    assert_eq!(ledger.retire("dungeon", "north").unwrap_err().kind(), ErrorKind::InUse);
    rig.crash("dungeon");
    rig.meet();
    ledger.retire("dungeon", "north").unwrap();
    rig.until_in(ada, "north");
    assert_eq!(rig.items(), [1]);
    assert_eq!(rig.sql().count("farcall_zones"), 1);
}

fn a_retired_zone_keeps_its_own_objects(mut rig: Rig) {
    rig.start("north");
    rig.start_with("chat", rig.options("chat").service());
    rig.start("south").spawn(loot(2));
    rig.meet();
    let ada = join_with_item(&mut rig, "ada", "south", 1);
    rig.zones.remove("south");
    let mut ledger = rig.open_ledger();
    for wrong in ["south", "chat", "nowhere"] {
        assert_eq!(ledger.retire("south", wrong).unwrap_err().kind(), ErrorKind::Invalid);
    }
    ledger.retire("south", "north").unwrap();
    rig.until_in(ada, "north");
    rig.start("south");
    assert_eq!(rig.items(), [1, 2]);
}

fn the_sample_of_sessions_and_instances_opens(rig: Rig) {
    let mut sql = rig.sql();
    sql.run(concat!(include_str!("samples/ledger-1.sql"), include_str!("samples/ledger-1-sessions.sql")));
    let mut ledger = rig.open_ledger();
    let playing: Vec<_> = ledger.accounts().map(|account| account.unwrap().is_playing).collect();
    assert_eq!(playing, [false, true]);
    ledger.retire("crypt", "north").unwrap();
    assert_eq!(sql.count("farcall_zones"), 1);
    assert_eq!(sql.count("farcall_accounts WHERE zone = 'north'"), 2);
}
