//! `farcall discover`.

use std::{
    thread,
    time::{Duration, Instant},
};

use farcall::{Status, lan::Browser};

use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    session::TICK,
    status::players,
    stop,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The game, as its servers name it; leave it out to find servers that name none
    game: Option<String>,
    /// How long to listen
    #[arg(long = "for", value_name = "TIME", default_value = "3s", value_parser = stop::parse_time)]
    time: Duration,
}

pub(crate) fn run(args: &Args, output: Output) -> Outcome {
    stop::catch_signals()?;
    let game = args.game.as_deref().unwrap_or_default();
    let browser = Browser::start(game).map_err(|error| Failure::new(Code::Connection, error))?;
    let started = Instant::now();
    while !stop::is_due(started, Some(args.time)) {
        thread::sleep(TICK);
    }
    let servers = browser.servers();
    if output.is_json {
        output.json(serde_json::to_string(&servers).map_err(Failure::file)?)?;
    } else if !servers.is_empty() {
        let header = ["name", "version", "players", "password", "invite"].map(String::from);
        output.table(&[header].into_iter().chain(servers.iter().map(row)).collect::<Vec<_>>(), 0..0)?;
    }
    match (servers.is_empty(), game) {
        (false, _) => Ok(()),
        (true, "") => Err(Failure::new(Code::Failed, "found no server that names no game").hint("try `discover GAME`")),
        (true, _) => Err(Failure::new(Code::Failed, format_args!("found no server of `{game}` on the local network"))),
    }
}

fn row(server: &Status) -> [String; 5] {
    let password = if server.has_password { "yes" } else { "no" };
    [server.name.clone(), server.version.clone(), players(server), password.into(), server.invite.clone()]
}
