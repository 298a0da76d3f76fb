//! `Ledger`: reading and editing saves while the zones run.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use farcall::{ConnectionState, ErrorKind, Fault, LeaveReason, Refusal, prelude::*};
use farcall_cluster::{InZone, Ledger};
use serde_json::json;

use crate::{game::*, rig::*};

on_both!(
    saves_are_listed_and_read,
    an_offline_account_is_edited_and_a_playing_one_is_not,
    an_edit_is_refused_if_the_account_has_played_meanwhile,
    an_edit_that_would_lose_an_object_stores_nothing,
    an_account_of_a_crashed_zone_stays_locked_until_the_zone_is_back,
    a_zone_that_records_no_sessions_must_be_closed,
    edits_that_race_with_logins_and_hand_offs_count_exactly_once,
    a_player_with_an_unreadable_save_is_refused_until_it_is_repaired,
    a_deleted_account_starts_anew,
    a_call_to_an_offline_account_says_so,
);

fn push(ledger: &mut Ledger, account: &str, item: u32) -> Result<(), ErrorKind> {
    let pushed = ledger.edit(account, |world| world.iter_mut::<Hero>().next().unwrap().1.bag.push(item));
    pushed.map_err(|error| error.kind())
}

/// Ada has played in the north, and is offline.
fn begin(rig: &mut Rig) -> (Ledger, Id<Hero>) {
    rig.start("north");
    let (_, hero) = rig.join("ada", "north");
    rig.log_out_everyone();
    (rig.open_ledger(), hero)
}

fn saves_are_listed_and_read(mut rig: Rig) {
    let (mut ledger, hers) = begin(&mut rig);
    let (_, his) = rig.join("bob", "north");
    let north = rig.zone("north");
    north.get_mut(his).unwrap().bag = vec![7];
    north.spawn_singleton(Board::default());
    // These fill more than one page.
    for item in 0..1_200 {
        north.spawn(loot(item));
    }
    rig.commit("north");

    let accounts: Vec<_> = ledger.accounts().map(Result::unwrap).map(|it| (it.name, it.zone, it.is_playing)).collect();
    assert_eq!(accounts, [("ada".into(), "north".into(), false), ("bob".into(), "north".into(), true)]);
    let objects: Vec<_> = ledger.objects().map(Result::unwrap).collect();
    assert_eq!(objects.iter().filter(|object| object.zone() == Some("north")).count(), 1_201);
    let heroes = objects.iter().filter_map(|it| Some((it.account()?, it.id(), it.part::<Hero>().unwrap()?.bag)));
    assert_eq!(heroes.collect::<Vec<_>>(), [("bob", his.any(), vec![7]), ("ada", hers.any(), vec![])]);
    let value = ledger.objects_of("bob").unwrap()[0].value().unwrap();
    assert_eq!(value.decode::<serde_json::Value>().unwrap(), json!({"Knight": {"coins": [7], "secret": 0}}));
    assert_eq!(ledger.objects_of("eve").unwrap_err().kind(), ErrorKind::UnknownName);
    assert!(ledger.check().unwrap().is_empty());
}

fn an_offline_account_is_edited_and_a_playing_one_is_not(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    let gifts = [1, 2].map(|item| ledger.edit("ada", |world| world.spawn(loot(item))).unwrap());
    assert!(ledger.edit("ada", |world| world.despawn(gifts[0])).unwrap());
    push(&mut ledger, "ada", 3).unwrap();

    let (ada, _) = rig.join("ada", "north");
    assert_eq!(rig.items(), [2, 3]);
    assert_eq!(rig.zone("north").owner(gifts[1]), rig.clients[ada].peer_id());
    assert_eq!(push(&mut ledger, "ada", 4), Err(ErrorKind::InUse));
    assert_eq!(ledger.delete("ada").unwrap_err().kind(), ErrorKind::InUse);
    rig.zones.clear();
    push(&mut ledger, "ada", 5).unwrap();
    rig.start("north");
    assert_eq!(rig.join("ada", "north").1, hero);
    assert_eq!(rig.items(), [2, 3, 5]);
}

fn an_edit_is_refused_if_the_account_has_played_meanwhile(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    let edited = ledger.edit("ada", |world| {
        world.get_mut(hero).unwrap().bag.push(1);
        rig.join("ada", "north");
        rig.zone("north").get_mut(hero).unwrap().bag.push(2);
        rig.log_out_everyone();
    });
    assert_eq!(edited.unwrap_err().kind(), ErrorKind::InUse);
    rig.join("ada", "north");
    assert_eq!(rig.items(), [2]);
}

fn an_edit_that_would_lose_an_object_stores_nothing(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    type Edit = fn(&mut farcall::World<farcall::ServerSide>);
    let mistakes: [(Edit, _); 3] = [
        (|world| _ = world.spawn(Glow(1)), "durable"),
        (|world| _ = world.spawn_singleton(Board::default()), "singleton"),
        (|world| _ = world.spawn(Cursed::default()), "cannot be saved"),
    ];
    for (mistake, words) in mistakes {
        let edited = ledger.edit("ada", |world| {
            world.despawn(hero);
            mistake(world);
        });
        let error = edited.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    push(&mut ledger, "ada", 1).unwrap();
    assert_eq!(ledger.objects_of("ada").unwrap().len(), 1);
}

fn an_account_of_a_crashed_zone_stays_locked_until_the_zone_is_back(mut rig: Rig) {
    let (mut ledger, _) = begin(&mut rig);
    rig.join("ada", "north");
    rig.crash("north");
    rig.clients.clear();
    assert_eq!(push(&mut ledger, "ada", 1), Err(ErrorKind::InUse));
    rig.start("north");
    assert_eq!(push(&mut ledger, "ada", 1), Ok(()));
}

fn a_zone_that_records_no_sessions_must_be_closed(mut rig: Rig) {
    let (mut ledger, _) = begin(&mut rig);
    // A zone of the first release takes over without writing this row.
    rig.sql().run("UPDATE farcall_leases SET epoch = epoch - 1");
    assert_eq!(push(&mut ledger, "ada", 1), Err(ErrorKind::InUse));
    rig.zones.clear();
    assert_eq!(push(&mut ledger, "ada", 1), Ok(()));
}

fn edits_that_race_with_logins_and_hand_offs_count_exactly_once(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    rig.start("south");
    rig.meet();
    let is_over = &AtomicBool::new(false);
    let mut expected = thread::scope(|scope| {
        let editor = scope.spawn(|| {
            let attempts = (1_000..).take_while(|_| !is_over.load(Relaxed)).take(20_000);
            let is_given = |&item: &u32| {
                thread::sleep(std::time::Duration::from_millis(2));
                let pushed = push(&mut ledger, "ada", item);
                assert!(matches!(pushed, Ok(()) | Err(ErrorKind::InUse)), "{pushed:?}");
                pushed.is_ok()
            };
            attempts.filter(is_given).collect::<Vec<u32>>()
        });
        for (item, [here, there]) in (0..).zip([["north", "south"], ["south", "north"]].repeat(5)) {
            let (ada, _) = rig.join("ada", here);
            rig.zone(here).get_mut(hero).unwrap().bag.push(item);
            drop(rig.clients[ada].at(hero).travel(there.into()));
            rig.until_in(ada, there);
            rig.log_out_everyone();
            rig.run(std::time::Duration::from_millis(30));
        }
        is_over.store(true, Relaxed);
        editor.join().unwrap()
    });
    assert!(!expected.is_empty());
    expected.splice(..0, 0..10);
    rig.join("ada", "north");
    assert_eq!(rig.items(), expected);
}

fn a_player_with_an_unreadable_save_is_refused_until_it_is_repaired(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    let gift = ledger.edit("ada", |world| world.spawn(loot(1))).unwrap();
    let mut sql = rig.sql();
    let row = &gift.any().to_string()[1..];
    // [1, {Loot: {item: "x"}}]
    sql.run(&format!("UPDATE farcall_objects SET value = X'920181a44c6f6f7481a46974656da178' WHERE id = {row}"));
    let problems = ledger.check().unwrap();
    assert_eq!(problems.len(), 1);
    assert!(problems[0].to_string().contains(&format!("{} of the account `ada`", gift.any())), "{problems:?}");

    let faults = rig.zone("north").inbox::<Fault>();
    let ada = rig.dial("ada", "north");
    let reason = rig.until(|rig| match rig.clients[ada].connection() {
        ConnectionState::Closed(reason) => Some(reason),
        _ => None,
    });
    assert!(matches!(&reason, LeaveReason::Refused(Refusal::Denied(why)) if why.contains("saved game")), "{reason}");
    let fault = rig.until(|_| faults.drain().next()).event.to_string();
    assert!(fault.contains("the account `ada` was refused"), "{fault}");
    assert!(fault.contains("`Loot.item` is not a `u32`"), "{fault}");
    rig.log_out_everyone();
    assert_eq!(sql.count("farcall_objects"), 2);

    sql.run(&format!("DELETE FROM farcall_objects WHERE id = {row}"));
    assert_eq!(rig.join("ada", "north").1, hero);
}

fn a_deleted_account_starts_anew(mut rig: Rig) {
    let (mut ledger, hero) = begin(&mut rig);
    ledger.delete("ada").unwrap();
    assert_eq!(ledger.accounts().count(), 0);
    assert_eq!(ledger.objects().count(), 0);
    assert_ne!(rig.join("ada", "north").1, hero);
}

fn a_call_to_an_offline_account_says_so(mut rig: Rig) {
    let (_, hero) = begin(&mut rig);
    rig.start("south");
    rig.meet();
    let error_for = |rig: &mut Rig, account: &str| {
        let reply = rig.zone("south").to_account(account).at(hero).count();
        rig.outcome(reply).unwrap_err().to_string()
    };
    assert!(error_for(&mut rig, "ada").contains("the account `ada` is offline"));
    assert!(error_for(&mut rig, "eve").contains("there is no account `eve`"));
    rig.zones.remove("north");
    rig.meet();
    assert!(error_for(&mut rig, "ada").contains("the account `ada` is offline"));
}

#[test]
fn a_mistyped_ledger_is_not_created() {
    let rig = Rig::embedded();
    assert!(Ledger::open(&rig.ledger).unwrap_err().to_string().contains("no such file"));
    assert!(!std::path::Path::new(&rig.ledger).exists());
}
