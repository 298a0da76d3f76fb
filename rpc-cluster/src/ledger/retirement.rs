//! Gives the accounts of a zone that has ended to another zone.

use farcall::{Error, ErrorKind, Result};

use super::{
    Database, Outcome, edits,
    leases::{self, Lease},
    objects::{self, Holder},
    sql::{
        Param::{Int, Text},
        Sql,
    },
};

/// Ends an instance that has made its last commit. It does nothing if the instance has ended or has been taken over, so
/// it is safe to retry.
pub(crate) fn end_instance(database: &mut Database, lease: &Lease, fallback: &str) -> Outcome<()> {
    database.transaction(|sql| {
        if leases::renew(sql, lease)?.is_err() {
            return Ok(());
        }
        move_accounts(sql, &lease.zone, fallback)?;
        delete_zone(sql, &lease.zone, lease.epoch)
    })
}

/// Gives the accounts of a zone that is not running to the zone `to`. An instance is deleted, and `to` may be left out
/// for it.
pub(crate) fn retire(database: &mut Database, zone: &str, to: Option<&str>) -> Outcome<Result<()>> {
    database.transaction(|sql| {
        let directory = leases::directory(sql)?;
        let to = match directory.find(zone).map(|entry| to.or(entry.fallback.as_deref())) {
            None => Err(format!("there is no zone `{}`", farcall::Escaped(zone))),
            Some(None) => Err(format!("`{zone}` is not an instance, so name the zone that gets its accounts")),
            Some(Some(to)) => directory.check_destination(zone, to).map(|()| to),
        };
        let to = match to {
            Ok(to) => to,
            Err(why) => return Ok(Err(Error::new(ErrorKind::Invalid, why))),
        };
        if let Err(error) = edits::lock_stopped_zone(sql, zone)? {
            return Ok(Err(error));
        }
        move_accounts(sql, zone, to)?;
        // The row is read again, because only now is it locked.
        match leases::directory(sql)?.find(zone) {
            Some(entry) if entry.info.is_instance => delete_zone(sql, zone, entry.epoch).map(Ok),
            _ => Ok(Ok(())),
        }
    })
}

fn move_accounts(sql: &mut dyn Sql, from: &str, to: &str) -> Outcome<()> {
    sql.run("UPDATE farcall_accounts SET zone = $2 WHERE zone = $1", &[Text(from), Text(to)]).map(drop)
}

fn delete_zone(sql: &mut dyn Sql, zone: &str, epoch: i64) -> Outcome<()> {
    // A later zone of this name takes its first epoch from `starts`. It must be higher than any that a paused process
    // of this zone may still have.
    sql.run("UPDATE farcall_world SET starts = $1 WHERE starts < $1", &[Int(epoch)])?;
    leases::end_sessions(sql, zone)?;
    objects::delete_all(sql, &Holder::Zone(zone.into()))?;
    sql.run("DELETE FROM farcall_leases WHERE zone = $1", &[Text(zone)])?;
    sql.run("DELETE FROM farcall_web_invites WHERE zone = $1", &[Text(zone)])?;
    sql.run("DELETE FROM farcall_zones WHERE name = $1", &[Text(zone)]).map(drop)
}
