//! The ledger is the database that decides which zone holds each account and each object.
//!
//! All safety rests on one rule, which uses the zone's epoch as a fencing token. A transaction that writes for a zone
//! first updates that zone's row, on condition that the epoch in the row is still the writer's own.

mod database;
mod postgresql;
mod sql;
mod sqlite;
mod tables;

use std::time::Duration;

use farcall::AnyId;
use farcall_core::internal::zone::{Changes, id_from_bits, id_to_bits};

use self::{
    database::Database,
    sql::{
        Objects,
        Param::{Int, Text},
        Sql,
    },
};
pub(crate) use self::{sql::Outcome, tables::Membership};
use crate::directory::{Entry, ZoneInfo};

/// Objects in their stored form, oldest first.
pub(crate) type Stored = Vec<(AnyId, Vec<u8>)>;

/// The error for a process that may no longer write, because another process has taken the zone over and raised its
/// epoch.
pub(crate) struct Fenced;

/// The right of one process to write for one zone. It lasts until the zone's epoch rises.
#[derive(Clone)]
pub(crate) struct Lease {
    pub(crate) zone: String,
    pub(crate) epoch: i64,
    /// How many commits the zone had when this lease began.
    pub(crate) commits: i64,
}

/// Everything that one transaction stores.
pub(crate) struct Commit {
    /// One more than the number of the previous commit. It keeps a retry from applying the commit twice.
    pub(crate) number: i64,
    pub(crate) changes: Changes,
    /// Each account that has been handed off, with the zone that it goes to.
    pub(crate) moves: Vec<(String, String)>,
}

/// The zone that holds an account.
pub(crate) enum AccountLocation {
    Here(Stored),
    Elsewhere(String),
    /// No zone holds the account: it is new, and this server is a service, which accepts no players.
    Nowhere,
}

pub(crate) struct Ledger(Database);

impl Ledger {
    /// Checks the URL. The connection is opened later, by the first statement.
    pub(crate) fn new(url: &str, lease_time: Duration) -> Outcome<Self> {
        Database::new(url, lease_time).map(Self)
    }

    /// Returns the ledger's path or URL, without its password.
    pub(crate) fn name(&self) -> String {
        self.0.to_string()
    }

    pub(crate) fn register(&mut self) -> Outcome<Membership> {
        self.0.transaction(tables::register)
    }

    /// Takes the zone over: raises its epoch, and loads its objects. With `expected_heartbeat`, it does so only if that
    /// is still the zone's last heartbeat, and returns `None` otherwise.
    pub(crate) fn take_over(
        &mut self,
        own: &Entry,
        expected_heartbeat: Option<i64>,
    ) -> Outcome<Option<(Lease, Stored)>> {
        let ZoneInfo { name, max_players, is_service, .. } = &own.info;
        self.0.transaction(|sql| {
            let statement = "INSERT INTO farcall_zones VALUES ($1, 1, 0, {now}, $2, $3, '', 0, $4, $5)
                ON CONFLICT (name) DO UPDATE SET epoch = farcall_zones.epoch + 1, beat_ms = {now},
                    lease_ms = $2, invite = $3, players = 0, max_players = $4, is_service = $5
                WHERE farcall_zones.beat_ms = $6 OR $6 < 0 RETURNING epoch, commits";
            let params = [
                Text(name),
                Int(own.lease_time.as_millis() as i64),
                Text(&own.invite),
                Int(max_players.map_or(-1, i64::from)),
                Int((*is_service).into()),
                Int(expected_heartbeat.unwrap_or(-1)),
            ];
            let Some(mut row) = sql.run(statement, &params)?.pop() else { return Ok(None) };
            let lease = Lease { zone: name.clone(), epoch: row.int()?, commits: row.int()? };
            Ok(Some((lease, load(sql, &holder(name, None))?)))
        })
    }

    /// Records the invite of a zone's standby, so that clients can be told of it.
    pub(crate) fn register_standby(&mut self, zone: &str, invite: &str) -> Outcome<()> {
        let statement = "UPDATE farcall_zones SET standby = $2 WHERE name = $1 AND standby <> $2";
        self.0.with(|sql| sql.run(statement, &[Text(zone), Text(invite)])).map(drop)
    }

    pub(crate) fn heartbeat(&mut self, lease: &Lease, players: u32) -> Outcome<Result<(), Fenced>> {
        let statement =
            "UPDATE farcall_zones SET beat_ms = {now}, players = $3 WHERE name = $1 AND epoch = $2 RETURNING epoch";
        let rows =
            self.0.with(|sql| sql.run(statement, &[Text(&lease.zone), Int(lease.epoch), Int(players.into())]))?;
        Ok(if rows.is_empty() { Err(Fenced) } else { Ok(()) })
    }

    /// Marks the zone as down, so that a standby need not wait.
    pub(crate) fn release(&mut self, lease: &Lease) -> Outcome<()> {
        let statement = "UPDATE farcall_zones SET beat_ms = 0, players = 0 WHERE name = $1 AND epoch = $2";
        self.0.with(|sql| sql.run(statement, &[Text(&lease.zone), Int(lease.epoch)])).map(drop)
    }

    /// Stores a commit. After an error, retry with the same commit. The retry is safe even if the first try succeeded,
    /// and it settles the outcome.
    pub(crate) fn commit(&mut self, lease: &Lease, commit: &Commit) -> Outcome<Result<(), Fenced>> {
        let zone = lease.zone.as_str();
        let Changes { written, bytes, removed } = &commit.changes;
        // A singleton has the same id in every zone, so its key also holds the zone's name.
        let key = |id: AnyId| (id_to_bits(id).cast_signed(), if id.is_singleton() { zone } else { "" });
        let mut deletes = Objects::default();
        let mut upserts = Objects::default();
        (deletes.ids, deletes.scopes) = removed.iter().map(|&id| key(id)).unzip();
        (upserts.ids, upserts.scopes) = written.iter().map(|object| key(object.id)).unzip();
        upserts.holders = written.iter().map(|object| holder(zone, object.account.as_deref())).collect();
        upserts.values = written.iter().map(|object| &bytes[object.value.clone()]).collect();
        self.0.transaction(|sql| {
            let Ok(commits) = lock_zone(sql, lease)? else { return Ok(Err(Fenced)) };
            if commits == commit.number {
                return Ok(Ok(()));
            }
            // The database has lost a commit that it had acknowledged. This commit depends on the lost one, so it must
            // not be stored.
            if commits != commit.number - 1 {
                return Ok(Err(Fenced));
            }
            if !deletes.ids.is_empty() {
                sql.remove(&deletes)?;
            }
            if !upserts.ids.is_empty() {
                sql.put(&upserts)?;
            }
            for (account, to) in &commit.moves {
                sql.run("UPDATE farcall_accounts SET zone = $2 WHERE name = $1", &[Text(account), Text(to)])?;
            }
            // This comes last, so that the heartbeat is fresh when a long commit ends.
            let statement = "UPDATE farcall_zones SET commits = $2, beat_ms = {now} WHERE name = $1";
            sql.run(statement, &[Text(zone), Int(commit.number)])?;
            Ok(Ok(()))
        })
    }

    /// Finds the zone that holds an account, and loads the account's objects if that is this zone. If `accepts_players`
    /// is true, a new account is given to this zone.
    pub(crate) fn log_in(
        &mut self,
        lease: &Lease,
        account: &str,
        accepts_players: bool,
    ) -> Outcome<Result<AccountLocation, Fenced>> {
        self.0.transaction(|sql| {
            let Ok(_) = lock_zone(sql, lease)? else { return Ok(Err(Fenced)) };
            if accepts_players {
                let statement = "INSERT INTO farcall_accounts VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
                sql.run(statement, &[Text(account), Text(&lease.zone)])?;
            }
            Ok(Ok(match zone_of(sql, account)? {
                Some(zone) if zone == lease.zone => AccountLocation::Here(load(sql, &holder(&zone, Some(account)))?),
                Some(zone) => AccountLocation::Elsewhere(zone),
                None => AccountLocation::Nowhere,
            }))
        })
    }

    pub(crate) fn zone_of(&mut self, account: &str) -> Outcome<Option<String>> {
        self.0.with(|sql| zone_of(sql, account))
    }

    /// Returns every zone that has ever run, sorted by name.
    pub(crate) fn directory(&mut self) -> Outcome<Vec<Entry>> {
        let statement =
            "SELECT name, players, max_players, is_service, epoch, beat_ms, lease_ms, {now}, invite, standby
            FROM farcall_zones ORDER BY name";
        let read = |mut row: sql::Row| {
            let info = ZoneInfo {
                name: row.text()?,
                players: row.int()? as u32,
                max_players: row.int()?.try_into().ok(),
                is_service: row.int()? != 0,
            };
            let epoch = row.int()?;
            let heartbeat = row.int()?;
            let lease_ms = row.int()?;
            let now = row.int()?;
            let is_live = now - heartbeat < lease_ms;
            let lease_time = Duration::from_millis(lease_ms.cast_unsigned());
            Ok(Entry { info, epoch, heartbeat, lease_time, is_live, invite: row.text()?, standby: row.text()? })
        };
        self.0.with(|sql| sql.run(statement, &[]))?.into_iter().map(read).collect()
    }
}

/// Checks the epoch, and locks the zone's row until the transaction ends. Returns the zone's count of commits.
fn lock_zone(sql: &mut dyn Sql, lease: &Lease) -> Outcome<Result<i64, Fenced>> {
    let statement = "UPDATE farcall_zones SET beat_ms = {now} WHERE name = $1 AND epoch = $2 RETURNING commits";
    let row = sql.run(statement, &[Text(&lease.zone), Int(lease.epoch)])?.pop();
    Ok(row.map(|mut row| row.int()).transpose()?.ok_or(Fenced))
}

fn holder(zone: &str, account: Option<&str>) -> String {
    account.map_or_else(|| format!("zone:{zone}"), |account| format!("account:{account}"))
}

fn load(sql: &mut dyn Sql, holder: &str) -> Outcome<Stored> {
    let rows = sql.run("SELECT id, value FROM farcall_objects WHERE holder = $1 ORDER BY id", &[Text(holder)])?;
    rows.into_iter().map(|mut row| Ok((id_from_bits(row.int()?.cast_unsigned()), row.bytes()))).collect()
}

fn zone_of(sql: &mut dyn Sql, account: &str) -> Outcome<Option<String>> {
    let row = sql.run("SELECT zone FROM farcall_accounts WHERE name = $1", &[Text(account)])?.pop();
    row.map(|mut row| row.text()).transpose()
}
