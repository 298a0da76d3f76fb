//! `farcall status`.

use std::time::{Duration, Instant};

use farcall::{Client, ConnectionState, Status};
use farcall_core::internal::link::ClientConfig;
use farcall_transport::{DialConfig, Invite, dial};
use serde::Serialize;

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    session::{TICK, silence},
    stop,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server's invite, or its HOST:PORT
    #[arg(value_name = "ADDR")]
    address: String,
    /// How long to wait for the answer, in all
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = stop::parse_time)]
    timeout: Duration,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    status: &'a Status,
    time_ms: f64,
}

pub(crate) fn run(args: &Args, output: Output) -> Outcome {
    let started = Instant::now();
    let status = ask(args, started)?;
    let time_ms = started.elapsed().as_micros() as f64 / 1e3;
    if output.is_json {
        return output.json(serde_json::to_string(&Report { status: &status, time_ms }).map_err(Failure::file)?);
    }
    let rows = [
        ("name", status.name.clone()),
        ("game", status.game.clone()),
        ("version", status.version.clone()),
        ("players", players(&status)),
        ("held seats", status.held_seats.to_string()),
        ("password", if status.has_password { "yes" } else { "no" }.into()),
        ("invite", status.invite.clone()),
        ("time", format!("{time_ms:.1} ms")),
    ];
    output.table(&rows.map(|(name, value)| [name.into(), value]), 0..0)
}

/// Returns the number of players, and the maximum if there is one: `3/8`.
pub(crate) fn players(status: &Status) -> String {
    format!("{}{}", status.players, status.max_players.map(|max| format!("/{max}")).unwrap_or_default())
}

/// Asks for the status. The server answers inside its `poll`, so an answer shows that its game thread runs.
fn ask(args: &Args, started: Instant) -> Outcome<Status> {
    let invite: Invite = args.address.parse().map_err(Failure::from_connect_error)?;
    let mut config = ClientConfig::default();
    config.hello.status_only = true;
    config.limits.connect_timeout = args.timeout;
    config.check().map_err(|_| Failure::usage("--timeout must be above 0 and at most a year"))?;
    // Nothing secret is sent, so a bare address needs no proof of who answers.
    let network = DialConfig { limits: config.limits.clone(), unverified: !invite.has_key(), ..DialConfig::default() };
    let link = dial(&args.address, network).map_err(Failure::from_connect_error)?;
    let mut client = Client::over(link.context(), Box::new(link), config)?;
    loop {
        client.poll();
        if let Some(status) = client.take_status() {
            return Ok(status);
        }
        if let ConnectionState::Closed(reason) = client.connection() {
            return Err(reason.into());
        }
        let Some(left) = args.timeout.checked_sub(started.elapsed()) else {
            let why = silence(&client.join_progress(), &invite.address(), args.timeout);
            return Err(Failure::new(Code::Connection, why));
        };
        client.wait(left.min(TICK));
    }
}
