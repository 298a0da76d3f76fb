//! An operator's changes to saved objects that no zone has in its world.

use std::collections::HashMap;

use farcall::{AnyId, Error, ErrorKind, Result};

use super::{
    Database, Outcome,
    accounts::{has_zone, zone_of},
    leases,
    objects::{self, Holder, Stored},
    sql::{Param::Text, Sql},
};

/// Loads the objects of an account or a zone as of its last commit.
pub(crate) fn read(database: &mut Database, holder: &Holder) -> Outcome<Result<Stored>> {
    database.with(|sql| {
        let exists = match holder {
            Holder::Account(account) => zone_of(sql, account)?.is_some(),
            Holder::Zone(zone) => has_zone(sql, zone)?,
        };
        Ok(if exists { Ok(objects::load(sql, holder)?) } else { Err(missing(holder)) })
    })
}

/// Replaces the holder's objects with `after`, on condition that they are still `before`, and that no zone has them.
pub(crate) fn replace(
    database: &mut Database,
    holder: &Holder,
    before: &Stored,
    after: &Stored,
) -> Outcome<Result<()>> {
    let mut unmatched: HashMap<AnyId, &Vec<u8>> = before.iter().map(|(id, value)| (*id, value)).collect();
    let written: Vec<_> = after.iter().filter(|(id, value)| unmatched.remove(id) != Some(value)).collect();
    let removed: Vec<AnyId> = unmatched.into_keys().collect();
    let (zone, account) = match holder {
        Holder::Account(account) => ("", Some(account.as_str())),
        Holder::Zone(zone) => (zone.as_str(), None),
    };
    while_locked(database, holder, |sql| {
        if objects::load(sql, holder)? != *before {
            return Ok(Err(in_use(format!("{holder} changed during the edit; try again"))));
        }
        objects::write(sql, zone, &removed, written.iter().map(|(id, value)| (*id, account, &value[..]))).map(Ok)
    })
}

pub(crate) fn delete_account(database: &mut Database, account: &str) -> Outcome<Result<()>> {
    let holder = Holder::Account(account.into());
    while_locked(database, &holder, |sql| {
        objects::delete_all(sql, &holder)?;
        sql.run("DELETE FROM farcall_sessions WHERE account = $1", &[Text(account)])?;
        sql.run("DELETE FROM farcall_accounts WHERE name = $1", &[Text(account)]).map(|_| Ok(()))
    })
}

/// Runs `work` in a transaction during which no zone has the holder's objects, or can load them.
fn while_locked(
    database: &mut Database,
    holder: &Holder,
    work: impl FnOnce(&mut dyn Sql) -> Outcome<Result<()>>,
) -> Outcome<Result<()>> {
    database.transaction(|sql| {
        let locked = match holder {
            Holder::Account(account) => lock_account(sql, account)?,
            Holder::Zone(zone) => lock_stopped_zone(sql, zone)?,
        };
        if locked.is_ok() { work(sql) } else { Ok(locked) }
    })
}

fn lock_account(sql: &mut dyn Sql, account: &str) -> Outcome<Result<()>> {
    let holder = Holder::Account(account.into());
    let Some(zone) = zone_of(sql, account)? else { return Ok(Err(missing(&holder))) };
    let heartbeat = leases::lock(sql, &zone)?;
    let params = [Text(account), Text(&zone)];
    let statement = "UPDATE farcall_accounts SET zone = zone WHERE name = $1 AND zone = $2 RETURNING zone";
    if sql.run(statement, &params)?.is_empty() {
        return Ok(Err(in_use(format!("{holder} is moving between zones"))));
    }
    if heartbeat.is_some_and(leases::Heartbeat::has_closed) {
        return Ok(Ok(()));
    }
    let directory = leases::directory(sql)?;
    let Some(entry) = directory.find(&zone) else { return Ok(Ok(())) };
    let statement = "SELECT zone FROM farcall_sessions WHERE account = $1 AND zone = $2";
    let problem = if !entry.records_sessions {
        format!("may be playing: the zone `{zone}` runs a release that does not record who plays; upgrade or close it")
    } else if sql.run(statement, &params)?.is_empty() {
        return Ok(Ok(()));
    } else if entry.is_live {
        format!("is playing in the zone `{zone}`")
    } else {
        format!("was playing when the zone `{zone}` went silent; start or retire that zone first")
    };
    Ok(Err(in_use(format!("{holder} {problem}"))))
}

/// Locks a zone that is not running, and fences any paused process of it.
pub(super) fn lock_stopped_zone(sql: &mut dyn Sql, zone: &str) -> Outcome<Result<()>> {
    let holder = Holder::Zone(zone.into());
    Ok(match leases::lock(sql, zone)? {
        None => Err(missing(&holder)),
        Some(_) if leases::fence_if_down(sql, zone)? => Ok(()),
        Some(_) => Err(in_use(format!("{holder} is running; close it first"))),
    })
}

fn missing(holder: &Holder) -> Error {
    Error::new(ErrorKind::UnknownName, format!("{holder} is not in the ledger"))
}

fn in_use(why: String) -> Error {
    Error::new(ErrorKind::InUse, why)
}
