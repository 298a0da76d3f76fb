//! A top-down shooter with prediction and lag compensation, played by bots. Its rules are in `rules/`.

use std::{env, process::ExitCode};

use farcall::ServerOptions;

const USAGE: &str = "\
usage: arena [demo]        let bots play through a bad network, and check what prediction promises
       arena serve ADDR    host a game, as on 127.0.0.1:4433, and print its invite
       arena bot INVITE    join a game, play for half a minute, and print what the bot has seen";

fn main() -> ExitCode {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["demo"] => arena::run_demo(),
        ["serve", address] => {
            arena::serve(ServerOptions::new(), address, 0, |server| println!("invite: {}", server.invite()))
        }
        ["bot", invite] => arena::run_bot(invite),
        ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("arena: {error}");
            ExitCode::FAILURE
        }
    }
}
