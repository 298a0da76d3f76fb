//! Waits for a zone to fall silent, and takes it over.

use std::time::{Duration, Instant};

use farcall::{LeaveReason, Server};
use farcall_core::zone::{Backstage, Directions};

use crate::{
    directory::{Directory, Entry},
    ledger::{Ledger, Outcome, Stored, Tenure},
    scribe::BEATS_PER_LEASE,
};

/// The zone's last beat, and since when this process has seen no other. Two machines' clocks are never compared.
type Watch = Option<(i64, Instant)>;

pub(crate) fn take_over_when_silent(ledger: &mut Ledger, server: &mut Server, own: &Entry) -> (Tenure, Stored) {
    let (mut watch, mut doors) = (None, vec![own.invite.clone()]);
    loop {
        match look(ledger, own, &mut watch, &mut doors) {
            Ok(Some(taken)) => return taken,
            Ok(None) => {}
            Err(why) => {
                // While the ledger is away no zone can beat, so that silence proves nothing.
                if watch.take().is_some() {
                    tracing::warn!("the ledger {} fails: {why}", ledger.name());
                }
            }
        }
        let next_look = Instant::now() + own.lease / BEATS_PER_LEASE;
        while let Some(left) = next_look.checked_duration_since(Instant::now()) {
            send_clients_on(server, &own.info.name, &doors, left);
        }
    }
}

fn look(
    ledger: &mut Ledger,
    own: &Entry,
    watch: &mut Watch,
    doors: &mut Vec<String>,
) -> Outcome<Option<(Tenure, Stored)>> {
    ledger.stand_by(&own.info.name, &own.invite)?;
    let directory = Directory(ledger.directory()?);
    let (beat, lease) = directory.find(&own.info.name).map_or((0, own.lease), |holder| (holder.beat, holder.lease));
    *doors = directory.doors(&own.info.name).into_iter().chain([own.invite.clone()]).collect();
    let (_, since) = *watch.insert(watch.filter(|&(seen, _)| seen == beat).unwrap_or((beat, Instant::now())));
    let has_closed = beat == 0 && directory.find(&own.info.name).is_some();
    if has_closed || since.elapsed() >= lease { ledger.take_over(own, Some(beat)) } else { Ok(None) }
}

fn send_clients_on(server: &mut Server, zone: &str, doors: &[String], patience: Duration) {
    server.poll();
    for applicant in Backstage(server).take_applicants() {
        // The game has not been asked, so it gets no pass.
        let directions = Directions { invites: doors.to_vec(), pass: None };
        Backstage(server).turn_away(&applicant, LeaveReason::Moved(zone.into()), Some(directions));
    }
    server.flush();
    server.wait(patience);
}
