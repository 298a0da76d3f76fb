//! A standby: it waits until a zone's heartbeats stop, and then takes the zone over.
//!
//! A zone whose database has stalled is silent too, and replacing it would lose its unsaved play. So the standby probes
//! the database in the way that a heartbeat uses it, and counts only the pauses between its probes as silence. The
//! silence is measured on this process's clock alone, so the clocks of two machines are never compared.

use std::time::{Duration, Instant};

use farcall::{LeaveReason, Server};
use farcall_core::internal::zone::{RedirectTargets, ZoneHooks};

use crate::{
    directory::Directory,
    ledger::{
        Database, Outcome,
        leases::{self, Candidate, Heartbeat, NotTaken, Taken},
    },
    ledger_worker::HEARTBEATS_PER_LEASE,
    startup::check_singletons,
};

/// Blocks until this process holds the zone. The error says why it never will.
pub(crate) fn take_over_when_silent(
    database: &mut Database,
    server: &mut Server,
    own: &Candidate,
) -> Result<Taken, String> {
    let zone = &own.info.name;
    let pause = own.lease_time / HEARTBEATS_PER_LEASE;
    let targets = Directory::default().redirect_to(vec![own.invite.clone()], None);
    let mut standby = Standby { own, last_seen: None, silence: Duration::ZERO, targets };
    let mut is_failing = false;
    tracing::info!(zone, "this process is a standby, and waits for the zone");
    loop {
        let outcome = standby.try_take_over(database, server);
        match (&outcome, is_failing) {
            (Err(why), false) => tracing::warn!(zone, "the ledger {database} fails: {why}"),
            (Ok(_), true) => tracing::info!(zone, "the ledger works again"),
            _ => {}
        }
        is_failing = outcome.is_err();
        match outcome {
            Ok(Some(ended)) => return ended,
            Ok(None) => standby.silence += pause,
            // No zone can write a heartbeat while the ledger is down, so the silence so far proves nothing.
            Err(_) => standby.silence = Duration::ZERO,
        }
        let next_try = Instant::now() + pause;
        while let Some(left) = next_try.checked_duration_since(Instant::now()) {
            redirect_clients(server, zone, &standby.targets, left);
        }
    }
}

struct Standby<'a> {
    own: &'a Candidate,
    /// It is `None` while the zone has no row.
    last_seen: Option<Heartbeat>,
    /// For how long the heartbeat has stayed the same while the database worked.
    silence: Duration,
    /// Where a client that connects to this standby is sent. The game has not approved that client, so it gets no
    /// transfer token.
    targets: RedirectTargets,
}

impl Standby<'_> {
    /// Reads the zone's heartbeat, and takes the zone over if it has closed or its lease has run out. Returns `None` if
    /// the standby must go on waiting.
    fn try_take_over(
        &mut self,
        database: &mut Database,
        server: &mut Server,
    ) -> Outcome<Option<Result<Taken, String>>> {
        let zone = &self.own.info.name;
        let began = Instant::now();
        let (heartbeat, directory) = leases::probe(database, zone)?;
        let lease_time = heartbeat.map_or(self.own.lease_time, |heartbeat| heartbeat.lease_time);
        if heartbeat != self.last_seen || began.elapsed() >= lease_time {
            self.silence = Duration::ZERO;
        }
        if heartbeat.is_none() && self.last_seen.is_some() {
            return Ok(Some(Err(format!("the instance `{zone}` has closed, so its standby ends too"))));
        }
        // Two standbys of one zone would otherwise replace each other's invite all the time.
        if heartbeat.map(|it| it.epoch) != self.last_seen.map(|it| it.epoch) {
            leases::register_standby(database, self.own, &server.invite())?;
        }
        self.last_seen = heartbeat;
        let invites = directory.fallback_invites(zone).into_iter().chain([server.invite()]).collect();
        self.targets = directory.redirect_to(invites, None);
        if self.silence < lease_time && !heartbeat.is_some_and(Heartbeat::has_closed) {
            return Ok(None);
        }
        let is_unchanged = |current| current == heartbeat;
        Ok(match leases::take_over(database, self.own, is_unchanged, |it| check_singletons(server, it))? {
            Ok(taken) => Some(Ok(taken)),
            Err(NotTaken::Alive) => None,
            Err(NotTaken::Unreadable(why)) => Some(Err(why)),
        })
    }
}

/// Redirects the clients that have connected to this standby, and then waits for up to `timeout`.
fn redirect_clients(server: &mut Server, zone: &str, targets: &RedirectTargets, timeout: Duration) {
    server.poll();
    for pending in ZoneHooks(server).take_pending_logins() {
        ZoneHooks(server).reject(&pending, LeaveReason::Moved(zone.into()), Some(targets.clone()));
    }
    server.flush();
    server.wait(timeout);
}
