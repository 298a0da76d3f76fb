//! `farcall schema`.

mod changes;
mod diff;
mod direction;
pub(crate) mod dump;
mod shape_changes;

use std::path::PathBuf;

use crate::{failure::Outcome, help, output::Output, session::Server};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a server's types, fields and methods as JSON, for `schema diff`
    #[command(after_help = help::DUMP)]
    Dump(Box<Server>),
    /// Say what changed between two dumps, and which side it breaks
    #[command(after_help = help::DIFF)]
    Diff {
        /// The dump of the older build
        old: PathBuf,
        /// The dump of the newer build
        new: PathBuf,
    },
}

pub(crate) fn run(command: &Command, output: Output) -> Outcome {
    match command {
        Command::Dump(server) => dump::write(server.join(output)?.world()?.schema(), output),
        Command::Diff { old, new } => diff::run(&dump::read(old)?, &dump::read(new)?, output),
    }
}
