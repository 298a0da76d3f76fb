//! The `farcall` command. Each subcommand has a file of its own.

mod matchmaker;
mod stop;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Services and tools for games that use farcall.
#[derive(Parser)]
#[command(name = "farcall", version, after_help = "Exit codes: 0 success, 1 failure, 2 wrong usage.")]
struct Cli {
    /// How much to log to standard error: off, error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", display_order = 100)]
    log: LevelFilter,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a server list and quick matches for any number of games
    ///
    /// Prints the invite that game servers and players connect to, then runs until Ctrl-C or SIGTERM.
    Matchmaker(matchmaker::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt().with_max_level(cli.log).with_target(false).with_writer(io::stderr).init();
    let outcome = match cli.command {
        Command::Matchmaker(args) => matchmaker::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
