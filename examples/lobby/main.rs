//! From "find a game" to "in the match": a terminal lobby on the LAN, and a matchmaker's quick matches.

mod arena;
mod demo;
mod host;
mod join;
mod match_server;
mod terminal;
mod verdict;

use std::{env, process::ExitCode, time::Duration};

const GAME: &str = "farcall-lobby-example";
const VERSION: &str = "1";
const FRAME: Duration = Duration::from_millis(16);

const USAGE: &str = "\
usage: cargo run --example lobby -- COMMAND

  host [NAME]           open a lobby, play in it, and announce it on the local network
  join [NAME] [INVITE]  join the host on the local network, or the one whose invite this is
  demo                  take four players from a matchmaker's queue to two matches, on loopback";

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let args: Result<Vec<String>, _> = env::args_os().skip(1).map(|arg| arg.into_string()).collect();
    let args = args.unwrap_or_default();
    let guest = format!("Guest{}", fastrand::u16(1000..10_000));
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["host"] => host::run("Host"),
        ["host", name] if is_name(name) => host::run(name),
        ["join"] => join::run(&guest, None),
        ["join", name] if is_name(name) => join::run(name, None),
        ["join", invite] if is_invite(invite) => join::run(&guest, Some(invite)),
        ["join", name, invite] if is_name(name) && !invite.starts_with('-') => join::run(name, Some(invite)),
        ["demo"] => demo::run(),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("lobby: {error}");
            ExitCode::FAILURE
        }
    }
}

fn is_invite(arg: &str) -> bool {
    arg.starts_with("farcall://")
}

fn is_name(arg: &str) -> bool {
    !arg.trim().is_empty() && !arg.starts_with('-') && !is_invite(arg)
}
