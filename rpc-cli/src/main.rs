//! The `farcall` command. Each subcommand has a file of its own.

mod call;
mod console;
mod discover;
mod event_printer;
mod failure;
mod filter;
mod generate;
mod help;
mod ledger;
mod list;
mod matchmaker;
mod objects;
mod output;
mod profile;
mod recording;
mod replay;
mod schema;
mod session;
mod shapes;
mod status;
mod stop;
mod type_name;
mod value;
mod watch;
mod world;

use std::{io, path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::{
    failure::Outcome,
    output::Output,
    session::{JoinOptions, Server},
};

/// Services and tools for games that use farcall.
#[derive(Parser)]
#[command(name = "farcall", version, after_help = help::ALL)]
struct Cli {
    /// Print JSON: a document, or a line for each thing that happens
    #[arg(long, global = true, display_order = 99)]
    json: bool,
    /// How much to log to standard error: off, error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", display_order = 100)]
    log: LevelFilter,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Live<A: clap::Args> {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    args: A,
}

#[derive(Subcommand)]
enum Command {
    /// Check that a server and its game thread run, and print its name, game and players
    #[command(after_help = help::STATUS)]
    Status(status::Args),
    /// Print a server's types, with their fields, methods, events, rules and doc comments
    #[command(after_help = help::LIST)]
    List(Live<list::Args>),
    /// Print the objects that a client sees, with their owners and fields
    #[command(after_help = help::OBJECTS)]
    Objects(Live<objects::Args>),
    /// Print calls and changes as they happen
    #[command(after_help = help::WATCH)]
    Watch {
        #[command(flatten)]
        live: Live<watch::Args>,
        /// Also record all that arrives, unfiltered, to a new file, for `replay` and `profile`
        #[arg(long, value_name = "FILE")]
        record: Option<PathBuf>,
    },
    /// Call a method, and print its reply
    #[command(after_help = help::CALL)]
    Call(Live<call::Args>),
    /// Stay connected and take commands, with completion and history
    #[command(after_help = help::CONSOLE)]
    Console(console::Args),
    /// Find a game's servers on the local network
    #[command(after_help = help::DISCOVER)]
    Discover(discover::Args),
    /// Print what happened in a recording, or its final world
    #[command(after_help = help::REPLAY)]
    Replay(replay::Args),
    /// Show which methods and fields cost the most bytes, in a recording or live
    #[command(after_help = help::PROFILE)]
    Profile {
        /// A recording, or a server's invite or HOST:PORT
        #[arg(value_name = "FILE-or-ADDR")]
        source: String,
        #[command(flatten)]
        args: profile::Args,
        #[command(flatten)]
        join_options: JoinOptions,
    },
    /// Save a server's schema, or compare two for compatibility
    #[command(subcommand, after_help = help::SCHEMA)]
    Schema(schema::Command),
    /// Write a game's types for a client in another language
    #[command(subcommand, after_help = help::GENERATE)]
    Generate(generate::Command),
    /// Read and edit the saves of a world of zones, and move its players
    #[command(after_help = help::LEDGER)]
    Ledger(ledger::Args),
    /// Run a server list, quick matches and join codes for any number of games
    ///
    /// Prints the invite that game servers and players connect to, then runs until Ctrl-C or SIGTERM.
    #[command(after_help = help::MATCHMAKER)]
    Matchmaker(matchmaker::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = tracing_subscriber::fmt().with_max_level(cli.log).with_target(false).with_writer(io::stderr);
    // If standard error is closed, the logger would report that to standard error, and panic.
    log.log_internal_errors(false).init();
    let output = Output { is_json: cli.json };
    match run(cli.command, output) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output.failure(&failure);
            ExitCode::from(failure.code as u8)
        }
    }
}

fn run(command: Command, output: Output) -> Outcome {
    match command {
        Command::Status(args) => status::run(&args, output),
        Command::List(Live { server, args }) => list::run(&server.join(output)?.world()?, &args, output),
        Command::Objects(Live { server, args }) => objects::run(&server.join(output)?.world()?, &args, output),
        Command::Watch { live: Live { server, args }, record } => watch::run(&server, record.as_deref(), &args, output),
        Command::Call(Live { server, args }) => call::run(&mut server.join(output)?, &args, output),
        Command::Console(args) => console::run(&args, output),
        Command::Discover(args) => discover::run(&args, output),
        Command::Replay(args) => replay::run(args, output),
        Command::Profile { source, args, join_options } => profile::run(&source, &join_options, &args, output),
        Command::Schema(command) => schema::run(&command, output),
        Command::Generate(command) => generate::run(&command, output),
        Command::Ledger(args) => ledger::run(&args, output),
        Command::Matchmaker(args) => matchmaker::run(args, output),
    }
}
