//! The ledger decides who holds what. All safety rests on one rule: a transaction that writes for a zone first
//! updates that zone's row, on condition that the epoch there is still its own.

mod database;
mod postgresql;
mod sql;
mod sqlite;
mod tables;

use std::time::Duration;

use farcall::AnyId;
use farcall_core::zone::{Changes, id_from_bits, id_to_bits};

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

/// Objects as they are stored, oldest first.
pub(crate) type Stored = Vec<(AnyId, Vec<u8>)>;

/// The zone has another epoch now: another process has taken it over.
pub(crate) struct Fenced;

/// One process's hold on one zone.
#[derive(Clone)]
pub(crate) struct Tenure {
    pub(crate) zone: String,
    pub(crate) epoch: i64,
    /// How many commits the zone had when it began.
    pub(crate) commits: i64,
}

/// All that one transaction stores.
pub(crate) struct Commit {
    /// One more than the last, so that trying it again cannot apply it twice.
    pub(crate) number: i64,
    pub(crate) changes: Changes,
    /// Each account that has been handed off, and where to.
    pub(crate) moves: Vec<(String, String)>,
}

/// Where an account is.
pub(crate) enum Whereabouts {
    Here(Stored),
    Elsewhere(String),
    /// It is new, and a service takes no players.
    Nowhere,
}

pub(crate) struct Ledger(Database);

impl Ledger {
    /// It does not connect yet.
    pub(crate) fn at(url: &str, lease: Duration) -> Outcome<Self> {
        Database::at(url, lease).map(Self)
    }

    /// Where it is, without its password.
    pub(crate) fn name(&self) -> String {
        self.0.to_string()
    }

    pub(crate) fn enter(&mut self) -> Outcome<Membership> {
        self.0.transaction(tables::enter)
    }

    /// Raises the zone's epoch and loads its objects. With `unless_beaten`, only if its last beat is still that one.
    pub(crate) fn take_over(&mut self, own: &Entry, unless_beaten: Option<i64>) -> Outcome<Option<(Tenure, Stored)>> {
        let ZoneInfo { name, max_players, is_service, .. } = &own.info;
        self.0.transaction(|sql| {
            let statement = "INSERT INTO farcall_zones VALUES ($1, 1, 0, {now}, $2, $3, '', 0, $4, $5)
                ON CONFLICT (name) DO UPDATE SET epoch = farcall_zones.epoch + 1, beat_ms = {now},
                    lease_ms = $2, invite = $3, players = 0, max_players = $4, is_service = $5
                WHERE farcall_zones.beat_ms = $6 OR $6 < 0 RETURNING epoch, commits";
            let (lease, most) = (Int(own.lease.as_millis() as i64), Int(max_players.map_or(-1, i64::from)));
            let (is_service, beat) = (Int((*is_service).into()), Int(unless_beaten.unwrap_or(-1)));
            let params = [Text(name), lease, Text(&own.invite), most, is_service, beat];
            let Some(mut row) = sql.run(statement, &params)?.pop() else { return Ok(None) };
            let tenure = Tenure { zone: name.clone(), epoch: row.int()?, commits: row.int()? };
            Ok(Some((tenure, load(sql, &holder(name, None))?)))
        })
    }

    /// Lets clients know of a standby.
    pub(crate) fn stand_by(&mut self, zone: &str, invite: &str) -> Outcome<()> {
        let statement = "UPDATE farcall_zones SET standby = $2 WHERE name = $1 AND standby <> $2";
        self.0.with(|sql| sql.run(statement, &[Text(zone), Text(invite)])).map(drop)
    }

    pub(crate) fn beat(&mut self, tenure: &Tenure, players: u32) -> Outcome<Result<(), Fenced>> {
        let statement =
            "UPDATE farcall_zones SET beat_ms = {now}, players = $3 WHERE name = $1 AND epoch = $2 RETURNING epoch";
        let rows =
            self.0.with(|sql| sql.run(statement, &[Text(&tenure.zone), Int(tenure.epoch), Int(players.into())]))?;
        Ok(if rows.is_empty() { Err(Fenced) } else { Ok(()) })
    }

    /// Marks the zone as down, so that a standby need not wait.
    pub(crate) fn resign(&mut self, tenure: &Tenure) -> Outcome<()> {
        let statement = "UPDATE farcall_zones SET beat_ms = 0, players = 0 WHERE name = $1 AND epoch = $2";
        self.0.with(|sql| sql.run(statement, &[Text(&tenure.zone), Int(tenure.epoch)])).map(drop)
    }

    /// After an error, try the same commit again: that also settles whether the first try went through.
    pub(crate) fn commit(&mut self, tenure: &Tenure, commit: &Commit) -> Outcome<Result<(), Fenced>> {
        let (zone, Changes { written, bytes, removed }) = (tenure.zone.as_str(), &commit.changes);
        // A singleton has the same id in every zone.
        let key = |id: AnyId| (id_to_bits(id).cast_signed(), if id.is_singleton() { zone } else { "" });
        let (mut gone, mut kept) = (Objects::default(), Objects::default());
        (gone.ids, gone.scopes) = removed.iter().map(|&id| key(id)).unzip();
        (kept.ids, kept.scopes) = written.iter().map(|object| key(object.id)).unzip();
        kept.holders = written.iter().map(|object| holder(zone, object.account.as_deref())).collect();
        kept.values = written.iter().map(|object| &bytes[object.value.clone()]).collect();
        self.0.transaction(|sql| {
            let Ok(commits) = hold(sql, tenure)? else { return Ok(Err(Fenced)) };
            if commits == commit.number {
                return Ok(Ok(()));
            }
            // The database has lost a commit that it acknowledged, so this one would build on a gap.
            if commits != commit.number - 1 {
                return Ok(Err(Fenced));
            }
            sql.run("UPDATE farcall_zones SET commits = $2 WHERE name = $1", &[Text(zone), Int(commit.number)])?;
            if !gone.ids.is_empty() {
                sql.remove(&gone)?;
            }
            if !kept.ids.is_empty() {
                sql.put(&kept)?;
            }
            for (account, to) in &commit.moves {
                sql.run("UPDATE farcall_accounts SET zone = $2 WHERE name = $1", &[Text(account), Text(to)])?;
            }
            Ok(Ok(()))
        })
    }

    /// Loads an account's objects if this zone holds it. A new account becomes this zone's if it `takes_players`.
    pub(crate) fn log_in(
        &mut self,
        tenure: &Tenure,
        account: &str,
        takes_players: bool,
    ) -> Outcome<Result<Whereabouts, Fenced>> {
        self.0.transaction(|sql| {
            let Ok(_) = hold(sql, tenure)? else { return Ok(Err(Fenced)) };
            if takes_players {
                let statement = "INSERT INTO farcall_accounts VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
                sql.run(statement, &[Text(account), Text(&tenure.zone)])?;
            }
            Ok(Ok(match zone_of(sql, account)? {
                Some(zone) if zone == tenure.zone => Whereabouts::Here(load(sql, &holder(&zone, Some(account)))?),
                Some(zone) => Whereabouts::Elsewhere(zone),
                None => Whereabouts::Nowhere,
            }))
        })
    }

    pub(crate) fn zone_of(&mut self, account: &str) -> Outcome<Option<String>> {
        self.0.with(|sql| zone_of(sql, account))
    }

    /// Every zone that has ever run, by name.
    pub(crate) fn directory(&mut self) -> Outcome<Vec<Entry>> {
        let statement =
            "SELECT name, players, max_players, is_service, epoch, beat_ms, lease_ms, {now}, invite, standby
            FROM farcall_zones ORDER BY name";
        let read = |mut row: sql::Row| {
            let (name, players, most) = (row.text()?, row.int()? as u32, row.int()?);
            let info = ZoneInfo { name, players, max_players: most.try_into().ok(), is_service: row.int()? != 0 };
            let (epoch, beat, lease, now) = (row.int()?, row.int()?, row.int()?, row.int()?);
            let (is_live, lease) = (now - beat < lease, Duration::from_millis(lease.cast_unsigned()));
            Ok(Entry { info, epoch, beat, lease, is_live, invite: row.text()?, standby: row.text()? })
        };
        self.0.with(|sql| sql.run(statement, &[]))?.into_iter().map(read).collect()
    }
}

/// Locks the zone's row until the transaction ends, and gives its count of commits.
fn hold(sql: &mut dyn Sql, tenure: &Tenure) -> Outcome<Result<i64, Fenced>> {
    let statement = "UPDATE farcall_zones SET beat_ms = {now} WHERE name = $1 AND epoch = $2 RETURNING commits";
    let row = sql.run(statement, &[Text(&tenure.zone), Int(tenure.epoch)])?.pop();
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
