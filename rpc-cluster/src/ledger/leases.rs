//! Which process may write for a zone: taking a zone over, heartbeats, and the list of zones.

use std::time::Duration;

use super::{
    Database, Outcome,
    objects::{self, Holder, Stored},
    sql::{
        Param::{Int, Text},
        Row, Sql,
    },
};
use crate::directory::{Directory, Entry, ZoneInfo};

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

/// What a process says about itself when it takes a zone over.
pub(crate) struct Candidate {
    pub(crate) info: ZoneInfo,
    pub(crate) lease_time: Duration,
    pub(crate) invite: String,
    /// It is empty if the process accepts no browsers.
    pub(crate) web_invite: String,
    /// For an instance, the zone that gets its accounts when it closes.
    pub(crate) fallback: Option<String>,
}

/// A zone's last sign of life.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Heartbeat {
    pub(crate) epoch: i64,
    /// The time in milliseconds on the database's clock. It is 0 once the zone has closed.
    pub(crate) time: i64,
    pub(crate) lease_time: Duration,
}

impl Heartbeat {
    pub(crate) fn has_closed(self) -> bool {
        self.time == 0
    }
}

/// A zone that this process now holds, with all that it needs to run it.
pub(crate) struct Taken {
    pub(crate) lease: Lease,
    pub(crate) objects: Stored,
    pub(crate) directory: Directory,
}

/// Why a process has left a zone as it was.
pub(crate) enum NotTaken {
    /// The zone's heartbeat is no longer the one that the standby saw.
    Alive,
    /// This build cannot read one of the zone's singletons.
    Unreadable(String),
}

/// Takes the zone over: raises its epoch, and loads its objects. `may_replace` is given the heartbeat of the process that
/// holds the zone, if the zone has ever run.
///
/// It is one transaction, so a process that fails at any step has not fenced the running one.
pub(crate) fn take_over(
    database: &mut Database,
    own: &Candidate,
    may_replace: impl FnOnce(Option<Heartbeat>) -> bool,
    check_singletons: impl FnOnce(&Stored) -> Result<(), String>,
) -> Outcome<Result<Taken, NotTaken>> {
    let ZoneInfo { name, max_players, is_service, .. } = &own.info;
    database.transaction(|sql| {
        let previous = lock(sql, name)?;
        if !may_replace(previous) {
            return Ok(Err(NotTaken::Alive));
        }
        if let Err(why) = check_singletons(&objects::load_singletons(sql, name)?) {
            return Ok(Err(NotTaken::Unreadable(why)));
        }
        // A new row starts above every epoch that a deleted row of that name has had. See `retirement.rs`.
        let statement = "INSERT INTO farcall_zones
            VALUES ($1, (SELECT starts + 1 FROM farcall_world), 0, {now}, $2, $3, '', 0, $4, $5)
            ON CONFLICT (name) DO UPDATE SET epoch = farcall_zones.epoch + 1,
                lease_ms = $2, invite = $3, players = 0, max_players = $4, is_service = $5
            WHERE farcall_zones.epoch = $6 RETURNING epoch, commits";
        let params = [
            Text(name),
            Int(own.lease_time.as_millis() as i64),
            Text(&own.invite),
            Int(max_players.map_or(-1, i64::from)),
            Int((*is_service).into()),
            Int(previous.map_or(-1, |heartbeat| heartbeat.epoch)),
        ];
        // A row that did not exist could not be locked, so another process may have just inserted it.
        let Some(mut row) = sql.run(statement, &params)?.pop() else { return Ok(Err(NotTaken::Alive)) };
        let lease = Lease { zone: name.clone(), epoch: row.int()?, commits: row.int()? };

        let statement = "INSERT INTO farcall_leases VALUES ($1, $2, $3, '')
            ON CONFLICT (zone) DO UPDATE SET epoch = $2, fallback = $3, drain_to = ''";
        sql.run(statement, &[Text(name), Int(lease.epoch), Text(own.fallback.as_deref().unwrap_or_default())])?;
        let statement =
            "INSERT INTO farcall_web_invites VALUES ($1, $2, '') ON CONFLICT (zone) DO UPDATE SET invite = $2";
        sql.run(statement, &[Text(name), Text(&own.web_invite)])?;
        end_sessions(sql, name)?;
        let objects = objects::load(sql, &Holder::Zone(name.clone()))?;
        // The heartbeat comes last, so that a long load does not use up the lease.
        let _ = renew(sql, &lease)?;
        Ok(Ok(Taken { lease, objects, directory: directory(sql)? }))
    })
}

/// Loads the singletons that [`take_over`] would check.
pub(crate) fn singletons(database: &mut Database, zone: &str) -> Outcome<Stored> {
    database.with(|sql| objects::load_singletons(sql, zone))
}

/// Locks a zone's row until the transaction ends, and returns its heartbeat. Returns `None` if it has no row.
pub(super) fn lock(sql: &mut dyn Sql, zone: &str) -> Outcome<Option<Heartbeat>> {
    let statement = "UPDATE farcall_zones SET epoch = epoch WHERE name = $1 RETURNING epoch, beat_ms, lease_ms";
    sql.run(statement, &[Text(zone)])?.first_mut().map(read_heartbeat).transpose()
}

fn read_heartbeat(row: &mut Row) -> Outcome<Heartbeat> {
    Ok(Heartbeat { epoch: row.int()?, time: row.int()?, lease_time: Duration::from_millis(row.int()?.cast_unsigned()) })
}

/// Returns a zone's heartbeat to its standby. This writes to the zone's row, and reads the tables that a zone reads
/// between two heartbeats. So whatever stalls the zone's heartbeats stalls this call too.
pub(crate) fn probe(database: &mut Database, zone: &str) -> Outcome<(Option<Heartbeat>, Directory)> {
    database.with(|sql| {
        let heartbeat = lock(sql, zone)?;
        sql.run("SELECT zone FROM farcall_accounts WHERE name = ''", &[])?;
        Ok((heartbeat, directory(sql)?))
    })
}

/// Records the invites of a zone's standby, so that clients can be told of it.
pub(crate) fn register_standby(database: &mut Database, own: &Candidate, invite: &str) -> Outcome<()> {
    let zone = &own.info.name;
    database.with(|sql| {
        sql.run("UPDATE farcall_zones SET standby = $2 WHERE name = $1", &[Text(zone), Text(invite)])?;
        let statement =
            "INSERT INTO farcall_web_invites VALUES ($1, '', $2) ON CONFLICT (zone) DO UPDATE SET standby = $2";
        sql.run(statement, &[Text(zone), Text(&own.web_invite)]).map(drop)
    })
}

/// Checks the epoch, renews the heartbeat, and locks the zone's row until the transaction ends. Returns the zone's count
/// of commits.
pub(super) fn renew(sql: &mut dyn Sql, lease: &Lease) -> Outcome<Result<i64, Fenced>> {
    let statement = "UPDATE farcall_zones SET beat_ms = {now} WHERE name = $1 AND epoch = $2 RETURNING commits";
    let row = sql.run(statement, &[Text(&lease.zone), Int(lease.epoch)])?.pop();
    Ok(row.map(|mut row| row.int()).transpose()?.ok_or(Fenced))
}

/// Renews the heartbeat, and publishes the zone's load and its invite, which changes with a renewed certificate.
pub(crate) fn heartbeat(
    database: &mut Database,
    lease: &Lease,
    players: u32,
    invite: &str,
) -> Outcome<Result<(), Fenced>> {
    let statement = "UPDATE farcall_zones SET beat_ms = {now}, players = $3, invite = $4
        WHERE name = $1 AND epoch = $2 RETURNING epoch";
    let params = [Text(&lease.zone), Int(lease.epoch), Int(players.into()), Text(invite)];
    let rows = database.with(|sql| sql.run(statement, &params))?;
    Ok(if rows.is_empty() { Err(Fenced) } else { Ok(()) })
}

/// Marks the zone as closed, so that a standby need not wait. This process must write nothing afterwards.
pub(crate) fn release(database: &mut Database, lease: &Lease) -> Outcome<()> {
    database.transaction(|sql| {
        let statement =
            "UPDATE farcall_zones SET beat_ms = 0, players = 0 WHERE name = $1 AND epoch = $2 RETURNING epoch";
        let is_own = !sql.run(statement, &[Text(&lease.zone), Int(lease.epoch)])?.is_empty();
        if is_own { end_sessions(sql, &lease.zone) } else { Ok(()) }
    })
}

/// Marks a zone as closed, and fences any process that still holds it. Returns false, and does nothing, if the zone is
/// live.
pub(super) fn fence_if_down(sql: &mut dyn Sql, zone: &str) -> Outcome<bool> {
    let statement = "UPDATE farcall_zones SET epoch = epoch + 1, beat_ms = 0, players = 0
        WHERE name = $1 AND {now} - beat_ms >= lease_ms RETURNING epoch";
    let is_down = !sql.run(statement, &[Text(zone)])?.is_empty();
    if is_down {
        end_sessions(sql, zone)?;
    }
    Ok(is_down)
}

pub(super) fn end_sessions(sql: &mut dyn Sql, zone: &str) -> Outcome<()> {
    sql.run("DELETE FROM farcall_sessions WHERE zone = $1", &[Text(zone)]).map(drop)
}

/// Asks a zone to move its players to the zone `to`. The empty name takes the request back.
pub(crate) fn request_drain(database: &mut Database, zone: &str, to: &str) -> Outcome<()> {
    let statement = "UPDATE farcall_leases SET drain_to = $2 WHERE zone = $1";
    database.with(|sql| sql.run(statement, &[Text(zone), Text(to)])).map(drop)
}

pub(crate) fn read_directory(database: &mut Database) -> Outcome<Directory> {
    database.with(directory)
}

/// Returns every zone that has a row, sorted by name.
pub(super) fn directory(sql: &mut dyn Sql) -> Outcome<Directory> {
    let statement = "SELECT z.name, z.players, z.max_players, z.is_service, z.epoch, z.beat_ms, z.lease_ms, {now},
            z.invite, z.standby, coalesce(l.epoch, 0), coalesce(l.fallback, ''), coalesce(l.drain_to, ''),
            coalesce(w.invite, ''), coalesce(w.standby, '')
        FROM farcall_zones z LEFT JOIN farcall_leases l ON l.zone = z.name
            LEFT JOIN farcall_web_invites w ON w.zone = z.name ORDER BY z.name";
    let read = |mut row: Row| {
        let name = row.text()?;
        let players = row.int()? as u32;
        let max_players = row.int()?.try_into().ok();
        let is_service = row.int()? != 0;
        let heartbeat = read_heartbeat(&mut row)?;
        let is_live = row.int()? - heartbeat.time < heartbeat.lease_time.as_millis() as i64;
        let invite = row.text()?;
        let standby = row.text()?;
        let records_sessions = row.int()? == heartbeat.epoch;
        let fallback = Some(row.text()?).filter(|zone| !zone.is_empty());
        let drain_to = Some(row.text()?).filter(|zone| !zone.is_empty());
        let web_invites = [row.text()?, row.text()?].iter().filter_map(|text| text.parse().ok()).collect();
        let info = ZoneInfo { name, players, max_players, is_service, is_instance: fallback.is_some() };
        Ok(Entry {
            info,
            epoch: heartbeat.epoch,
            is_live,
            invite,
            standby,
            web_invites,
            records_sessions,
            fallback,
            drain_to,
        })
    };
    sql.run(statement, &[])?.into_iter().map(read).collect::<Outcome<_>>().map(Directory)
}
