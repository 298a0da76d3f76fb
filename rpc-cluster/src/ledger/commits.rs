//! Stores a zone's commit.

use std::collections::BTreeMap;

use farcall_core::internal::zone::Changes;

use super::{
    Database, Outcome,
    leases::{self, Fenced, Lease},
    objects,
    sql::Param::{Int, Text},
};

/// Everything that one transaction stores.
pub(crate) struct Commit {
    /// One more than the number of the previous commit. It keeps a retry from applying the commit twice.
    pub(crate) number: i64,
    pub(crate) changes: Changes,
    /// The accounts whose sessions end with this commit.
    pub(crate) leavers: Vec<String>,
    /// The accounts that have been handed off, by the zone that they go to.
    pub(crate) moves: BTreeMap<String, Vec<String>>,
}

/// Stores a commit. After an error, retry with the same commit. The retry is safe even if the first try succeeded, and
/// it settles the outcome.
pub(crate) fn store(database: &mut Database, lease: &Lease, commit: &Commit) -> Outcome<Result<(), Fenced>> {
    let zone = lease.zone.as_str();
    let Changes { written, bytes, removed } = &commit.changes;
    database.transaction(|sql| {
        let Ok(commits) = leases::renew(sql, lease)? else { return Ok(Err(Fenced)) };
        if commits == commit.number {
            return Ok(Ok(()));
        }
        // The database has lost a commit that it had acknowledged. This commit depends on the lost one, so it must not
        // be stored.
        if commits != commit.number - 1 {
            return Ok(Err(Fenced));
        }
        let written = written.iter().map(|object| (object.id, object.account.as_deref(), &bytes[object.value.clone()]));
        objects::write(sql, zone, removed, written)?;
        sql.run_for_each("DELETE FROM farcall_sessions WHERE zone = $1 AND account = {each}", zone, &commit.leavers)?;
        for (to, accounts) in &commit.moves {
            // An instance may have closed since it gave the seats. The accounts then stay here.
            let statement = "UPDATE farcall_accounts SET zone = $1
                WHERE name = {each} AND EXISTS (SELECT 1 FROM farcall_zones WHERE farcall_zones.name = $1)";
            sql.run_for_each(statement, to, accounts)?;
        }
        // The heartbeat is renewed again, so that a long upload does not use up the lease.
        let statement = "UPDATE farcall_zones SET commits = $2, beat_ms = {now} WHERE name = $1";
        sql.run(statement, &[Text(zone), Int(commit.number)]).map(|_| Ok(()))
    })
}
