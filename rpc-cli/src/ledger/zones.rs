//! `farcall ledger zones` and `drain`.

use std::{
    thread,
    time::{Duration, Instant},
};

use farcall_cluster::internal::RawLedger;

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    value::Datum,
};

const DRAIN_CHECK_PERIOD: Duration = Duration::from_millis(250);

pub(super) fn list(ledger: &mut RawLedger, output: Output) -> Outcome {
    let mut rows = vec![["ZONE", "KIND", "STATE", "PLAYERS"].map(String::from)];
    for (zone, is_live) in ledger.zones()? {
        let kind = match (zone.is_service, zone.is_instance) {
            (true, _) => "service",
            (_, true) => "instance",
            _ => "zone",
        };
        let state = if is_live { "running" } else { "down" };
        let players = if is_live { zone.players } else { 0 };
        if output.is_json {
            let texts = [("zone", zone.name.as_str()), ("kind", kind), ("state", state)];
            let texts = texts.map(|(key, text)| (key, Datum::text(text)));
            output.json(Datum::record(texts.into_iter().chain([("players", Datum::Unsigned(players.into()))])))?;
        }
        rows.push([zone.name, kind.into(), state.into(), players.to_string()]);
    }
    if output.is_json { Ok(()) } else { output.table(&rows, 3..4) }
}

/// Repeats the request, because the zone tries each player only once for each request.
pub(super) fn drain(ledger: &mut RawLedger, zone: &str, to: &str, timeout: Duration) -> Outcome {
    let began = Instant::now();
    loop {
        match ledger.request_drain(zone, to)? {
            0 => return Ok(()),
            players if began.elapsed() >= timeout => {
                let failure = Failure::new(Code::Failed, format_args!("{players} players are still in `{zone}`"));
                return Err(failure.hint("the zone's log says why they could not be moved"));
            }
            _ => thread::sleep(DRAIN_CHECK_PERIOD),
        }
    }
}
