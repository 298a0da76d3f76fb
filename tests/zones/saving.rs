//! What is saved, when, and how it opens again.

use std::time::Duration;

use farcall::{ErrorKind, Reason, Spawn, prelude::*};
use farcall_cluster::{InZone, ZoneOptions};

use crate::{game::*, rig::*};

on_both!(
    a_durable_object_comes_back_whole_under_its_id,
    what_has_gone_stays_gone,
    each_zone_has_its_own_singleton_and_ids,
    a_crash_loses_only_what_followed_the_last_commit,
    changes_are_committed_without_being_asked,
    a_version_1_ledger_opens_and_nothing_in_it_is_lost,
    an_unreadable_singleton_stops_the_start,
    an_object_that_cannot_be_encoded_stops_the_zone_at_its_last_commit,
    a_later_ledger_is_refused,
    what_was_out_of_sight_comes_back_hidden,
    what_was_renamed_is_stored_under_its_first_name,
    a_singleton_comes_back_whatever_became_of_its_parts,
);

fn a_durable_object_comes_back_whole_under_its_id(mut rig: Rig) {
    let zone = rig.start("north");
    assert!(zone.is_new());
    let hero = zone.spawn_with(Spawn::new(Hero { bag: vec![1], secret: 7, sprite: 3 }).part(Glow(2)));
    let found = zone.spawn(Loot { item: 5, found_by: Some(hero) });
    let fleeting = zone.spawn(Glow(1));
    let zone = rig.restart("north");
    assert!(!zone.is_new());
    assert_eq!(zone.get(hero), Some(&Hero { bag: vec![1], secret: 7, sprite: 0 }));
    assert_eq!((zone.get(hero.cast()), zone.get(fleeting)), (Some(&Glow(2)), None));
    assert_eq!(zone.get(found).unwrap().found_by, Some(hero));

    zone.get_mut(hero).unwrap().secret = 8;
    zone.attach(found, Glow(9));
    let zone = rig.restart("north");
    assert_eq!((zone.get(hero).unwrap().secret, zone.get(found.cast())), (8, Some(&Glow(9))));
}

fn what_has_gone_stays_gone(mut rig: Rig) {
    let zone = rig.start("north");
    let [despawned, dimmed, plain] = [1, 2, 3].map(|item| zone.spawn_with(Spawn::new(loot(item)).part(Glow(1))));
    zone.spawn_singleton(Board { notes: vec![1] });
    rig.commit("north");
    let zone = rig.zone("north");
    zone.despawn(despawned);
    zone.detach(dimmed.cast::<Glow>());
    zone.detach(plain);
    zone.spawn_singleton(Board { notes: vec![2] });
    let zone = rig.restart("north");
    assert_eq!((zone.ids::<Loot>().collect::<Vec<_>>(), zone.ids::<Glow>().len()), (vec![dimmed], 0));
    assert_eq!(zone.get(Board::ID).unwrap().notes, [2]);
    assert_eq!(rig.sql().count("farcall_objects"), 2);
}

fn each_zone_has_its_own_singleton_and_ids(mut rig: Rig) {
    let mut ids = Vec::new();
    for (name, note) in [("north", 1), ("south", 2)] {
        let zone = rig.start(name);
        ids.push(zone.spawn(loot(note)));
        zone.spawn_singleton(Board { notes: vec![note] });
    }
    for (name, note) in [("north", 1), ("south", 2)] {
        let zone = rig.restart(name);
        assert_eq!(zone.get(Board::ID).unwrap().notes, [note]);
        ids.push(zone.spawn(loot(note)));
    }
    assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), 4);
}

fn a_crash_loses_only_what_followed_the_last_commit(mut rig: Rig) {
    rig.start("north");
    let (ada, hers) = rig.join("ada", "north");
    let (_, his) = rig.join("bob", "north");
    rig.zone("north").get_mut(hers).unwrap().bag = vec![1];
    let confirmed = rig.clients[ada].at(hers).give(his);
    assert_eq!(rig.outcome(confirmed), Ok(0));
    rig.zone("north").get_mut(his).unwrap().bag.push(2);
    rig.crash("north");
    rig.clients.clear();
    rig.start("north");
    assert_eq!((rig.join("ada", "north").1, rig.join("bob", "north").1), (hers, his));
    assert_eq!((rig.items(), &rig.zone("north").get(his).unwrap().bag), (vec![1], &vec![1]));
}

fn changes_are_committed_without_being_asked(mut rig: Rig) {
    rig.start_with("north", rig.options("north").commit_every(Duration::from_millis(20))).spawn(loot(1));
    let mut sql = rig.sql();
    rig.until(|_| (sql.count("farcall_objects") == 1).then_some(()));
    rig.crash("north");
    rig.start("north");
    assert_eq!(rig.items(), [1]);
}

fn a_version_1_ledger_opens_and_nothing_in_it_is_lost(mut rig: Rig) {
    let mut sql = rig.sql();
    sql.run(include_str!("samples/ledger-1.sql"));
    let zone = rig.start("north");
    let faults = zone.inbox::<Fault>();
    assert_eq!(zone.get(Board::ID).unwrap().notes, [3]);
    // One of her objects is damaged, so she is refused until an operator has taken it from her.
    let ada = rig.dial("ada", "north");
    rig.until(|rig| matches!(rig.clients[ada].connection(), farcall::ConnectionState::Closed(_)).then_some(()));
    sql.run("UPDATE farcall_objects SET holder = 'zone:attic' WHERE value = X'9201'");
    let (_, hero) = rig.join("ada", "north");
    let zone = rig.zone("north");
    assert_eq!(
        (zone.get(hero), zone.get(hero.cast())),
        (Some(&Hero { bag: vec![9], ..Hero::default() }), Some(&Glow(4)))
    );
    let found = zone.ids::<Loot>().collect::<Vec<_>>();
    let newer = zone.spawn(loot(0));
    assert!(found.len() == 1);
    assert!(found[0] < newer);
    assert_eq!(zone.get(found[0]), Some(&loot(5)));
    zone.get_mut(found[0]).unwrap().item = 6;

    let reports: Vec<String> = faults.drain().map(|heard| heard.event.to_string()).collect();
    let expected = ["no type `Dragon`", "`Loot.item` is not a `u32`", "not of version 1", "damaged"];
    assert!(reports.len() == 4, "{reports:#?}");
    assert!(reports.iter().zip(expected).all(|(it, words)| it.contains(words)), "{reports:#?}");
    rig.restart("north");
    // The field that this build lacks, and the four that it cannot read.
    let kept = [
        "920181a44c6f6f7483a46974656d06a8666f756e645f6279c0a47765617207",
        "920181a6447261676f6e80",
        "920181a44c6f6f7481a46974656da178",
        "920280",
        "9201",
    ];
    for value in kept {
        assert_eq!(sql.count(&format!("farcall_objects WHERE value = X'{value}'")), 1, "{value}");
    }
}

fn an_unreadable_singleton_stops_the_start(mut rig: Rig) {
    rig.start("north").spawn_singleton(Board::default());
    rig.zones.clear();
    let mut sql = rig.sql();
    sql.run("UPDATE farcall_objects SET value = X'c1'");
    let error = rig.options("north").start("127.0.0.1:0").unwrap_err();
    assert!(error.to_string().contains("is kept, but cannot be read"), "{error}");
    assert_eq!(sql.count("farcall_objects WHERE value = X'c1'"), 1);
}

fn an_object_that_cannot_be_encoded_stops_the_zone_at_its_last_commit(mut rig: Rig) {
    let kept = rig.start("north").spawn(loot(1));
    rig.commit("north");
    let mut zone = rig.zones.remove("north").unwrap();
    zone.despawn(kept);
    zone.spawn(Cursed::default());
    let reply = zone.committed();
    let error = zone.poll().unwrap_err();
    assert!(error.to_string().contains("`Cursed.0` cannot be saved"), "{error}");
    assert!(reply.try_take().unwrap().is_err());
    assert!(zone.close().is_err());
    rig.start("north");
    assert_eq!(rig.items(), [1]);
}

fn what_was_renamed_is_stored_under_its_first_name(mut rig: Rig) {
    rig.start("north").spawn(Hero::default());
    rig.commit("north");
    // [1, {Knight: {coins: [], secret: 0}}], which the build before the rename reads too.
    assert_eq!(
        rig.sql().count("farcall_objects WHERE value = X'920181a64b6e6967687482a5636f696e7390a673656372657400'"),
        1
    );
}

fn a_singleton_comes_back_whatever_became_of_its_parts(mut rig: Rig) {
    let zone = rig.start("north");
    zone.spawn_with(Spawn::new(Board::default()).part(loot(1)));
    zone.attach(Board::ID, Board { notes: vec![2] });
    let zone = rig.restart("north");
    assert_eq!(zone.get(Board::ID).unwrap().notes, [2]);
    zone.detach(Board::ID);
    assert_eq!(rig.restart("north").get(Board::ID.cast()), Some(&loot(1)));
}

fn what_was_out_of_sight_comes_back_hidden(mut rig: Rig) {
    let zone = rig.start("north");
    let [secret, shown] = [1, 2].map(|item| zone.spawn_with(Spawn::new(loot(item)).hidden()));
    rig.commit("north");
    rig.zone("north").set_room(shown, None);
    assert!(rig.restart("north").get(secret).is_some());
    let (ada, _) = rig.join("ada", "north");
    assert_eq!(rig.clients[ada].ids::<Loot>().collect::<Vec<_>>(), [shown]);
}

fn a_later_ledger_is_refused(mut rig: Rig) {
    rig.start("north");
    rig.sql().run("UPDATE farcall_world SET version = 2");
    let error = rig.options("south").start("127.0.0.1:0").unwrap_err();
    assert!(error.to_string().contains("it is of version 2"), "{error}");
}

#[test]
fn wrong_options_name_their_cause_and_no_password() {
    let rig = Rig::embedded();
    let not_a_database = format!("{}.txt", rig.ledger);
    std::fs::write(&not_a_database, "someone's notes, which must stay as they are").unwrap();
    for (options, kind, words) in [
        (rig.options("North Pole"), ErrorKind::Invalid, "cannot name a zone"),
        (rig.options("a").lease(Duration::ZERO), ErrorKind::Invalid, "lease"),
        (rig.options("a").ledger("mysql://me:hunter2@host/db"), ErrorKind::Cluster, "sqlite:PATH"),
        (rig.options("a").ledger(format!("{}/no/such.db", rig.ledger)), ErrorKind::Cluster, "such.db"),
        (rig.options("a").ledger(&not_a_database), ErrorKind::Cluster, "not a database"),
        (rig.options("a").ledger("postgres://me:hunter2@127.0.0.1/db?sslmode=prefer"), ErrorKind::Cluster, "sslmode"),
        (rig.options("a").bus("redis://me:hunter2@host"), ErrorKind::Cluster, "nats://"),
    ] {
        let error = ZoneOptions::start(options, "127.0.0.1:0").unwrap_err();
        assert!(error.kind() == kind, "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
    assert!(std::fs::read_to_string(not_a_database).unwrap().starts_with("someone's notes"));
}

#[test]
fn a_server_that_is_not_a_zone_says_so() {
    let mut server = farcall::sim::Net::new(1).server();
    assert!(matches!(server.committed().try_take().unwrap().unwrap_err().reason(), Reason::Storage(_)));
    let reply = server.to_zone("north").at(Board::ID).ponder();
    assert!(matches!(reply.try_take().unwrap().unwrap_err().reason(), Reason::NoServer(_)));
}

#[test]
fn an_async_program_can_hold_a_zone() {
    fn share(_: &(impl Send + Sync)) {}
    let rig = Rig::embedded();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let zone = rig.options("north").start("127.0.0.1:0").unwrap();
        share(&zone);
        zone.close().unwrap();
    });
}
