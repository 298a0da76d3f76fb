//! Deploys: a standby through a stall, two standbys, a build that cannot load the world, and the watchdog.

use std::{
    sync::mpsc::{Receiver, channel},
    thread,
    time::{Duration, Instant},
};

use farcall::{ErrorKind, Result, prelude::*};
use farcall_cluster::{InZone, Zone, ZoneOptions};

use crate::{game::*, rig::*};

on_both!(
    a_stalled_ledger_does_not_let_the_standby_take_over,
    of_several_standbys_one_takes_over,
    a_build_that_cannot_load_the_zone_leaves_the_running_one_alone,
    a_standby_that_can_no_longer_load_the_zone_fences_nothing,
    the_watchdog_gives_a_hung_zone_and_its_players_to_the_standby,
    the_watchdog_leaves_an_idle_zone_alone,
    closing_lends_state_to_the_left_listeners,
    a_player_who_is_logging_in_follows_the_standby,
    a_player_on_the_way_finds_the_standby_of_the_next_zone,
);

fn start_in_background(options: impl IntoIterator<Item = ZoneOptions>) -> Receiver<Result<Zone>> {
    let (sender, started) = channel();
    for options in options {
        let sender = sender.clone();
        thread::spawn(move || sender.send(options.start("127.0.0.1:0")).is_ok());
    }
    started
}

fn until_the_standby_waits(rig: &mut Rig) {
    let mut sql = rig.sql();
    rig.until(|_| (sql.count("farcall_zones WHERE standby <> ''") == 1).then_some(()));
}

fn a_stalled_ledger_does_not_let_the_standby_take_over(mut rig: Rig) {
    let lease = Duration::from_secs(1);
    rig.start_with("north", rig.options("north").lease(lease)).spawn_singleton(Board::default());
    let standby = start_in_background([rig.options("north").lease(lease).standby()]);
    until_the_standby_waits(&mut rig);
    let mut sql = rig.sql();
    let stalls = match sql {
        Sql::Sqlite(_) => ["", "", ""],
        Sql::Postgres(_) => ["LOCK farcall_zones IN EXCLUSIVE MODE", "LOCK farcall_objects", "LOCK farcall_accounts"],
    };
    for (round, stall) in (1..).zip(stalls) {
        sql.run(&format!("BEGIN IMMEDIATE; {stall}"));
        let north = rig.zone("north");
        north.get_mut(Board::ID).unwrap().notes.push(round);
        let saved = north.committed();
        drop(north.to_account("ada").at(Board::ID).ponder());
        rig.run(lease * 5 / 2);
        sql.run("COMMIT");
        rig.outcome(saved).unwrap();
        rig.run(lease / 2);
    }
    assert!(standby.try_recv().is_err());
    rig.zones.clear();
    assert_eq!(rig.until(|_| standby.try_recv().ok()).unwrap().get(Board::ID).unwrap().notes, [1, 2, 3]);
}

fn of_several_standbys_one_takes_over(mut rig: Rig) {
    rig.start("north");
    let started = start_in_background([(); 3].map(|()| rig.options("north").standby()));
    until_the_standby_waits(&mut rig);
    rig.crash("north");
    // The first takes over from a crash, and the others from a close.
    for _ in 0..3 {
        let winner = rig.until(|_| started.try_recv().ok()).unwrap();
        rig.add("north", winner);
        rig.run(LEASE / 2);
        rig.commit("north");
        assert!(started.try_recv().is_err());
        rig.zones.clear();
    }
}

/// `[1, {Board: {notes: "x"}}]`
const UNREADABLE_BOARD: &str = "UPDATE farcall_objects SET value = X'920181a5426f61726481a56e6f746573a178'";

fn a_build_that_cannot_load_the_zone_leaves_the_running_one_alone(mut rig: Rig) {
    rig.start("north").spawn_singleton(Board::default());
    rig.commit("north");
    rig.sql().run(UNREADABLE_BOARD);
    for options in [rig.options("north"), rig.options("north").standby()] {
        let error = options.start("127.0.0.1:0").unwrap_err();
        assert!(error.to_string().contains("`Board.notes` is not a"), "{error}");
        rig.commit("north");
    }
}

fn a_standby_that_can_no_longer_load_the_zone_fences_nothing(mut rig: Rig) {
    rig.start("north").spawn_singleton(Board::default());
    rig.commit("north");
    let standby = start_in_background([rig.options("north").standby()]);
    until_the_standby_waits(&mut rig);
    let mut sql = rig.sql();
    sql.run(UNREADABLE_BOARD);
    sql.run("CREATE TABLE epoch_before AS SELECT epoch FROM farcall_zones");
    rig.crash("north");
    assert_eq!(rig.until(|_| standby.try_recv().ok()).unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(sql.count("farcall_zones JOIN epoch_before USING (epoch)"), 1);
}

fn the_watchdog_gives_a_hung_zone_and_its_players_to_the_standby(mut rig: Rig) {
    rig.start_with("north", rig.options("north").watchdog(LEASE));
    let standby = start_in_background([rig.options("north").standby()]);
    until_the_standby_waits(&mut rig);
    rig.run(LEASE / 2);
    let (ada, hero) = rig.join("ada", "north");
    rig.commit("north");

    let mut hung = rig.zones.remove("north").unwrap();
    let successor = rig.until(|_| standby.try_recv().ok()).unwrap();
    rig.add("north", successor);
    assert_eq!(rig.until_in(ada, "north"), hero);
    let error = rig.until(|_| hung.poll().err());
    assert_eq!(error.kind(), ErrorKind::Fenced);
    assert!(error.to_string().contains("watchdog"), "{error}");
}

fn the_watchdog_leaves_an_idle_zone_alone(rig: Rig) {
    let timeout = Duration::from_millis(800);
    let mut zone = rig.options("north").lease(NEVER).watchdog(timeout).start("127.0.0.1:0").unwrap();
    let began = Instant::now();
    while began.elapsed() < timeout * 2 {
        zone.poll().unwrap();
        zone.flush();
        zone.wait(NEVER);
    }
    zone.close().unwrap();
}

fn closing_lends_state_to_the_left_listeners(mut rig: Rig) {
    rig.start("north").on_any::<PeerEvent>(|world, heard| {
        if let PeerEvent::Left { .. } = heard.event {
            let item = *world.state::<u8>();
            world.spawn(loot(item.into()));
        }
    });
    rig.join("ada", "north");
    rig.zones.remove("north").unwrap().close_with(&mut 7_u8).unwrap();
    rig.start("north");
    assert_eq!(rig.items(), [7]);
}

fn a_player_who_is_logging_in_follows_the_standby(mut rig: Rig) {
    let (asked, requests) = channel();
    rig.start("north").approve_with(move |_, request| asked.send(request).unwrap());
    let standby = start_in_background([rig.options("north").standby()]);
    until_the_standby_waits(&mut rig);
    rig.run(LEASE);
    let ada = rig.dial("ada", "north");
    let _undecided = rig.until(|_| requests.try_recv().ok());

    rig.zones.remove("north").unwrap().close().unwrap();
    let successor = rig.until(|_| standby.try_recv().ok()).unwrap();
    rig.add("north", successor);
    rig.until_in(ada, "north");
}

fn a_player_on_the_way_finds_the_standby_of_the_next_zone(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let standby = start_in_background([rig.options("south").standby()]);
    until_the_standby_waits(&mut rig);
    let (ada, hero) = rig.join("ada", "north");
    rig.run(LEASE);

    // The client is not polled, so both processes that it knows have gone before it dials.
    let client = rig.clients.remove(ada);
    let moved = rig.zone("north").hand_off(client.peer_id().unwrap(), "south");
    assert_eq!(rig.outcome(moved), Ok(Ok(())));
    rig.zones.clear();
    rig.clients.push(client);
    let successor = rig.until(|_| standby.try_recv().ok()).unwrap();
    rig.add("south", successor);
    assert_eq!(rig.until_in(ada, "south"), hero);
}
