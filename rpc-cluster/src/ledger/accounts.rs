//! Which zone holds each account, and whether the account is playing.
//!
//! An account has a *session* from the transaction that loads its objects to the commit that stores its leaving. During
//! that time the zone's copy of the objects is the true one, so nothing else may write them.

use super::{
    Database, Outcome,
    leases::{self, Fenced, Lease},
    objects::{self, Holder, Stored},
    sql::{Param::Text, Row, Sql},
};

/// An account in the ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// The name of the account.
    pub name: String,
    /// The zone that holds the account.
    pub zone: String,
    /// Whether the account's objects are in that zone's world.
    pub is_playing: bool,
}

/// The zone that holds an account.
pub(crate) enum AccountLocation {
    Here(Stored),
    Elsewhere(String),
    /// No zone holds the account, and this server is a service, which accepts no players.
    Nowhere,
}

/// Finds the zone that holds an account. If that is this zone, starts the account's session and loads its objects. If
/// `accepts_players` is true, an account that no zone holds is given to this zone.
pub(crate) fn log_in(
    database: &mut Database,
    lease: &Lease,
    account: &str,
    accepts_players: bool,
) -> Outcome<Result<AccountLocation, Fenced>> {
    database.transaction(|sql| {
        let Ok(_) = leases::renew(sql, lease)? else { return Ok(Err(Fenced)) };
        let params = [Text(account), Text(&lease.zone)];
        let found = zone_of(sql, account)?;
        // Another zone's account is not locked, because that zone may be frozen in the middle of a commit.
        if let Some(zone) = found.as_ref().filter(|&zone| *zone != lease.zone)
            && has_zone(sql, zone)?
        {
            return Ok(Ok(AccountLocation::Elsewhere(zone.clone())));
        }
        if !accepts_players && found.as_ref() != Some(&lease.zone) {
            return Ok(Ok(AccountLocation::Nowhere));
        }
        let statement = "INSERT INTO farcall_accounts VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET zone = farcall_accounts.zone RETURNING zone";
        let zone = sql.run(statement, &params)?.pop().ok_or("the account has no row")?.text()?;
        if zone != lease.zone {
            if has_zone(sql, &zone)? {
                return Ok(Ok(AccountLocation::Elsewhere(zone)));
            }
            // The account was handed to an instance in the moment when that instance closed.
            sql.run("UPDATE farcall_accounts SET zone = $2 WHERE name = $1", &params)?;
        }
        sql.run("INSERT INTO farcall_sessions VALUES ($1, $2) ON CONFLICT (account) DO UPDATE SET zone = $2", &params)?;
        Ok(Ok(AccountLocation::Here(objects::load(sql, &Holder::Account(account.into()))?)))
    })
}

pub(crate) fn locate(database: &mut Database, account: &str) -> Outcome<Option<String>> {
    database.with(|sql| zone_of(sql, account))
}

pub(super) fn zone_of(sql: &mut dyn Sql, account: &str) -> Outcome<Option<String>> {
    let row = sql.run("SELECT zone FROM farcall_accounts WHERE name = $1", &[Text(account)])?.pop();
    row.map(|mut row| row.text()).transpose()
}

pub(super) fn has_zone(sql: &mut dyn Sql, zone: &str) -> Outcome<bool> {
    Ok(!sql.run("SELECT epoch FROM farcall_zones WHERE name = $1", &[Text(zone)])?.is_empty())
}

/// Returns the next accounts whose names sort after `after`. An empty page is the end.
pub(crate) fn page(database: &mut Database, after: &str) -> Outcome<Vec<Account>> {
    // A session counts only if the process that recorded it still holds the zone.
    let statement = "SELECT a.name, a.zone, (SELECT count(*) FROM farcall_sessions s
                JOIN farcall_leases l ON l.zone = s.zone JOIN farcall_zones z ON z.name = l.zone AND z.epoch = l.epoch
                WHERE s.account = a.name AND s.zone = a.zone)
        FROM farcall_accounts a WHERE a.name > $1 ORDER BY a.name LIMIT 1000";
    let read = |mut row: Row| Ok(Account { name: row.text()?, zone: row.text()?, is_playing: row.int()? > 0 });
    database.with(|sql| sql.run(statement, &[Text(after)]))?.into_iter().map(read).collect()
}

/// Counts the accounts that are playing in a zone.
pub(crate) fn count_sessions(database: &mut Database, zone: &str) -> Outcome<i64> {
    let rows = database.with(|sql| sql.run("SELECT count(*) FROM farcall_sessions WHERE zone = $1", &[Text(zone)]))?;
    rows.into_iter().map(|mut row| row.int()).sum()
}
