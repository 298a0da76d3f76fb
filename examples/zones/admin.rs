//! Tools that use the game's types on the ledger, while the zones run.

use std::cmp::Reverse;

use farcall::Escaped;
use farcall_cluster::Ledger;

use crate::{command_line::Outcome, game::Hero};

/// Fails if this build cannot read every save.
pub(crate) fn check(ledger: &str) -> Outcome {
    let problems = Ledger::open(ledger)?.check()?;
    for problem in &problems {
        println!("{problem}");
    }
    if !problems.is_empty() {
        return Err(format!("this build cannot read {} saves", problems.len()).into());
    }
    println!("this build can read every save");
    Ok(())
}

/// Puts an item into the bag of a player who is offline.
pub(crate) fn give(ledger: &str, account: &str, item: u32) -> Outcome {
    let given = Ledger::open(ledger)?
        .edit(account, |world| world.iter_mut::<Hero>().next().map(|(_, hero)| hero.bag.push(item)))?;
    Ok(given.ok_or("the account has no hero")?)
}

/// Prints the ten heroes who have crossed over most often.
pub(crate) fn leaders(ledger: &str) -> Outcome {
    let mut scores = Vec::new();
    for object in Ledger::open(ledger)?.objects() {
        let object = object?;
        if let (Some(hero), Some(account)) = (object.part::<Hero>()?, object.account()) {
            scores.push((Reverse(hero.crossings), account.to_owned()));
        }
    }
    scores.sort();
    for (Reverse(crossings), account) in scores.iter().take(10) {
        println!("{crossings:6}  {}", Escaped(account));
    }
    Ok(())
}
