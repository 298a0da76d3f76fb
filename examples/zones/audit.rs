//! Logs in as everyone, and counts the items.

use std::collections::BTreeMap;

use farcall::prelude::*;

use crate::{
    bots::{self, BOTS},
    command_line::Outcome,
    game::{Hero, ITEMS, Loot, ZONES},
};

fn enter(name: &str, invite: &str) -> Outcome<Client> {
    let mut client = bots::log_in(name, invite)?;
    client.block_until_connected()?;
    Ok(client)
}

/// Checks that each item exists exactly once. Nobody else may be playing. `invites` are those of [`ZONES`], in order.
pub(crate) fn run(invites: &[String]) -> Outcome {
    let mut counts = ITEMS.map(|item| (item, 0)).collect::<BTreeMap<u32, u32>>();
    let mut crossings = 0;
    let mut count = |item: u32| *counts.entry(item).or_default() += 1;
    for number in 0..BOTS {
        let client = enter(&bots::name(number), &invites[0])?;
        let heroes = client.owned_by::<Hero>(client.peer_id().unwrap_or_default()).filter_map(|id| client.get(id));
        for hero in heroes {
            for &item in &hero.bag {
                count(item);
            }
            crossings += hero.crossings;
            for (counter, value) in hero.record.counters() {
                println!("saved {} {counter} {value}", bots::name(number));
            }
        }
    }
    for (at, zone) in ZONES.into_iter().enumerate() {
        let client = enter(&format!("auditor-{zone}"), invites.get(at).ok_or("give the invite of each zone")?)?;
        if client.server_name() != Some(zone) {
            let hint = format!("if the zone was retired, delete the account `auditor-{zone}`");
            return Err(format!(
                "the auditor did not reach {zone}; give the invites in the order {ZONES:?}, and {hint}"
            )
            .into());
        }
        for (_, loot) in client.iter::<Loot>() {
            count(loot.item);
        }
    }
    for gift in counts.keys().filter(|item| !ITEMS.contains(item)) {
        println!("gift {gift}");
    }
    counts.retain(|_, count| *count != 1);
    if !counts.is_empty() {
        return Err(format!("these items do not exist exactly once: {counts:?}").into());
    }
    println!("each of the {} items exists exactly once, after {crossings} crossings in this world's life", ITEMS.len());
    Ok(())
}
