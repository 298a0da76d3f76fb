//! A small co-op game: mine asteroids, build, and defend the outpost against ten waves of raiders.

mod bot;
mod crew;
mod demo;
mod faults;
mod host;
mod leash;
mod rules;
mod server;
mod snapshot;
mod window;

use std::{env, error::Error, process::ExitCode};

use leash::Leash;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const GAME: &str = "outpost";
const VERSION: &str = "3";
const USAGE: &str = "\
usage: outpost [OPTIONS]     play in a window
       outpost serve ADDR    host a game, as on 127.0.0.1:4433, and print its invite
       outpost bot INVITE    join a game and play it; with a further FILE, record to that
       outpost demo          run a server and two bots, and check that their worlds end equal

options: --name NAME          fill in the player's name
         --matchmaker INVITE  show that matchmaker's games, and list a hosted game there, with a code to join by
         --no-lan             neither look for games on the local network nor announce one";

fn main() -> ExitCode {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["serve", address] => server::run(address, None),
        ["serve", address, leash::FLAG] => server::run(address, Some(Leash::on_stdin())),
        ["bot", invite] => bot::run(invite, None),
        ["bot", invite, recording] => bot::run(invite, Some(recording)),
        ["bot", invite, recording, leash::FLAG] => {
            let _leash = Leash::on_stdin();
            bot::run(invite, Some(recording))
        }
        ["demo"] => demo::run(),
        ref flags => match window::Options::parse(flags) {
            Some(options) => window::run(options),
            None => {
                eprintln!("{USAGE}");
                return ExitCode::from(2);
            }
        },
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("outpost: {error}");
            ExitCode::FAILURE
        }
    }
}
