//! A standby: it waits until a zone's heartbeats stop, and then takes the zone over.

use std::time::{Duration, Instant};

use farcall::{LeaveReason, Server};
use farcall_core::internal::zone::{RedirectTargets, ZoneHooks};

use crate::{
    directory::{Directory, Entry},
    ledger::{Lease, Ledger, Outcome, Stored},
    ledger_worker::HEARTBEATS_PER_LEASE,
};

/// The zone's last heartbeat, and when this process first saw that value. The silence is measured on this process's
/// clock alone, so the clocks of two machines are never compared.
type LastSeen = Option<(i64, Instant)>;

pub(crate) fn take_over_when_silent(ledger: &mut Ledger, server: &mut Server, own: &Entry) -> (Lease, Stored) {
    let mut last_seen = None;
    let mut fallback_invites = vec![own.invite.clone()];
    loop {
        match try_take_over(ledger, own, &mut last_seen, &mut fallback_invites) {
            Ok(Some(taken)) => return taken,
            Ok(None) => {}
            Err(why) => {
                // No zone can write a heartbeat while the ledger is down, so the silence so far proves nothing.
                if last_seen.take().is_some() {
                    tracing::warn!("the ledger {} fails: {why}", ledger.name());
                }
            }
        }
        let next_try = Instant::now() + own.lease_time / HEARTBEATS_PER_LEASE;
        while let Some(left) = next_try.checked_duration_since(Instant::now()) {
            redirect_clients(server, &own.info.name, &fallback_invites, left);
        }
    }
}

/// Reads the zone's heartbeat, and takes the zone over if it has closed or its lease has run out.
fn try_take_over(
    ledger: &mut Ledger,
    own: &Entry,
    last_seen: &mut LastSeen,
    fallback_invites: &mut Vec<String>,
) -> Outcome<Option<(Lease, Stored)>> {
    ledger.register_standby(&own.info.name, &own.invite)?;
    let directory = Directory(ledger.directory()?);
    let (heartbeat, lease_time) =
        directory.find(&own.info.name).map_or((0, own.lease_time), |holder| (holder.heartbeat, holder.lease_time));
    *fallback_invites = directory.fallback_invites(&own.info.name).into_iter().chain([own.invite.clone()]).collect();
    let since = match *last_seen {
        Some((seen, since)) if seen == heartbeat => since,
        _ => Instant::now(),
    };
    *last_seen = Some((heartbeat, since));
    let has_closed = heartbeat == 0 && directory.find(&own.info.name).is_some();
    if has_closed || since.elapsed() >= lease_time { ledger.take_over(own, Some(heartbeat)) } else { Ok(None) }
}

/// Redirects the clients that have connected to this standby, and then waits for up to `timeout`.
fn redirect_clients(server: &mut Server, zone: &str, fallback_invites: &[String], timeout: Duration) {
    server.poll();
    for pending in ZoneHooks(server).take_pending_logins() {
        // The game has not approved this client, so the client gets no transfer token.
        let targets = RedirectTargets { invites: fallback_invites.to_vec(), pass: None };
        ZoneHooks(server).reject(&pending, LeaveReason::Moved(zone.into()), Some(targets));
    }
    server.flush();
    server.wait(timeout);
}
