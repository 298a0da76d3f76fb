//! A small asteroid-mining game, played across processes.

mod bot;
mod demo;
mod leash;
mod rules;
mod server;
mod snapshot;

use std::{env, error::Error, process::ExitCode};

use leash::Leash;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const GAME: &str = "outpost";
const VERSION: &str = "1";
const USAGE: &str = "\
usage: outpost serve ADDR    host a game, as on 127.0.0.1:4433, and print its invite
       outpost bot INVITE    join a game and play it
       outpost demo          run a server and two bots, and check that their worlds end equal";

fn main() -> ExitCode {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["serve", address] => server::run(address, None),
        ["serve", address, leash::FLAG] => server::run(address, Some(Leash::on_stdin())),
        ["bot", invite] => bot::run(invite),
        ["bot", invite, leash::FLAG] => {
            let _leash = Leash::on_stdin();
            bot::run(invite)
        }
        ["demo"] => demo::run(),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("outpost: {error}");
            ExitCode::FAILURE
        }
    }
}
