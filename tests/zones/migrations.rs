//! Saves that a game's own functions bring up to date. Each build of a type is played by a type with another name.

use std::{convert::Infallible, num::ParseIntError};

use farcall::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{rig::*, saves::*};

#[derive(Remote, Default)]
#[remote(durable)]
struct WalletInGold {
    gold: u64,
}

#[derive(Remote, Default)]
#[remote(durable)]
struct WalletInCents {
    #[remote(alias = "gold", migrate = to_cents)]
    cents: u64,
}

#[derive(Remote, Default)]
#[remote(durable)]
struct WalletInGoldAgain {
    #[remote(migrate = to_cents, migrate(2) = Self::to_gold)]
    gold: u64,
}

fn to_cents(gold: u64) -> Result<u64, &'static str> {
    assert_ne!(gold, 13, "unlucky");
    gold.checked_mul(100).ok_or("too rich")
}

impl WalletInGoldAgain {
    fn to_gold(cents: u64) -> Result<u64, Infallible> {
        Ok(cents / 100)
    }
}

#[derive(Remote, Default, Debug, PartialEq)]
#[remote(durable, migrate(2) = split_name)]
struct Veteran {
    first: String,
    #[remote(migrate(3) = shout)]
    last: String,
    #[remote(migrate = parse_rank)]
    rank: u32,
    pay: u32,
    medals: u32,
}

#[derive(Deserialize)]
struct BeforeSplit {
    name: String,
    rank: u32,
}

#[derive(Serialize)]
struct AfterSplit {
    first: String,
    last: String,
    pay: u32,
}

fn parse_rank(text: String) -> Result<u32, ParseIntError> {
    text.parse()
}

fn split_name(old: BeforeSplit) -> Result<AfterSplit, &'static str> {
    let (first, last) = old.name.split_once(' ').ok_or("one name")?;
    Ok(AfterSplit { first: first.into(), last: last.into(), pay: old.rank * 10 })
}

fn shout(name: String) -> Result<String, Infallible> {
    Ok(name.to_uppercase() + "!")
}

#[derive(Remote, Default)]
#[remote(durable, migrate = without_field, migrate(2) = misspell)]
struct Misspelt {
    gold: u32,
}

fn without_field(_: serde::de::IgnoredAny) -> Result<(), Infallible> {
    Ok(())
}

fn misspell(_: serde::de::IgnoredAny) -> Result<Value, Infallible> {
    Ok(json!({"glod": 1}))
}

/// Returns why a zone cannot read a save, and checks that the save is left alone.
fn refusal<T: Remote + Default>(fields: Value) -> String {
    let rig = world_with::<T>(&fields);
    let before = stored_bytes(&rig);
    let why = match rig.options("north").start("127.0.0.1:0") {
        Err(error) => error.to_string(),
        Ok(mut zone) => {
            let faults = zone.inbox::<Fault>();
            zone.poll().unwrap();
            faults.drain().next().expect("the save is unreadable").event.to_string()
        }
    };
    assert_eq!(stored_bytes(&rig), before);
    why
}

#[test]
fn a_migration_changes_a_save_once_although_both_forms_decode() {
    let mut rig = world_with::<WalletInCents>(&json!({"gold": 3}));
    rig.start("north");
    rig.commit("north");
    assert_eq!(stored(&rig), json!({"gold": 300, "#migrations": 1}));

    rig.restart("north");
    assert_eq!(edit(&mut rig, |WalletInCents { cents }| *cents += 1), json!({"gold": 301, "#migrations": 1}));
}

#[test]
fn a_new_object_and_a_missing_field_are_not_migrated() {
    let mut rig = Rig::embedded();
    let wallet = rig.start("north").spawn(WalletInCents { cents: 13 });
    assert_eq!(rig.restart("north").get(wallet).unwrap().cents, 13);

    let saved = edit(&mut world_with::<WalletInCents>(&json!({})), |_: &mut WalletInCents| {});
    assert_eq!(saved, json!({"gold": 0, "#migrations": 1}));
}

#[test]
fn a_save_of_any_generation_gets_the_migrations_that_it_lacks_in_order() {
    let expected = Veteran { first: "Ada".into(), last: "KING!".into(), rank: 4, pay: 40, medals: 2 };
    for save in [
        json!({"name": "Ada King", "rank": "4", "medals": 2}),
        json!({"name": "Ada King", "rank": 4, "medals": 2, "#migrations": 1}),
        json!({"first": "Ada", "last": "King", "rank": 4, "pay": 40, "medals": 2, "#migrations": 2}),
        json!({"first": "Ada", "last": "KING!", "rank": 4, "pay": 40, "medals": 2, "#migrations": 3}),
    ] {
        let saved = edit(&mut world_with::<Veteran>(&save), |veteran: &mut Veteran| assert_eq!(*veteran, expected));
        assert_eq!(saved["#migrations"], 3);
        assert_eq!(saved["name"], save["name"], "a field that this build lacks is kept");
    }
}

#[test]
fn a_rollback_leaves_a_migrated_save_alone_unless_it_reverses_the_migration() {
    let migrated = json!({"gold": 300, "#migrations": 1});
    let why = refusal::<WalletInGold>(migrated.clone());
    assert!(why.contains("`WalletInGold` has had migration 1, which this build lacks"), "{why}");

    for save in [migrated, json!({"gold": 3})] {
        let saved = edit(&mut world_with::<WalletInGoldAgain>(&save), |_: &mut WalletInGoldAgain| {});
        assert_eq!(saved, json!({"gold": 3, "#migrations": 2}));
    }
}

#[test]
fn a_save_whose_migration_fails_is_left_alone_and_the_cause_is_named() {
    for (why, words) in [
        (refusal::<WalletInCents>(json!({"gold": u64::MAX})), "migration 1 of `WalletInCents.cents` failed: too rich"),
        (refusal::<WalletInCents>(json!({"gold": 13})), "it panicked"),
        (refusal::<WalletInCents>(json!({"gold": "much"})), "the save does not fit its argument"),
        (refusal::<WalletInCents>(json!({"#migrations": -1})), "is not a count"),
        (refusal::<Veteran>(json!({"name": "Ada", "rank": "4"})), "migration 2 of `Veteran` failed: one name"),
        (refusal::<Misspelt>(json!({})), "it returned `glod`"),
    ] {
        assert!(why.contains(words), "{why}");
    }
}
