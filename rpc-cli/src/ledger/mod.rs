//! `farcall ledger`: an operator's tools for the database of a world of zones.

mod edit;
mod save;
mod show;
mod typed_value;
mod zones;

use std::time::Duration;

use clap::Subcommand;
use farcall_cluster::internal::{Holder, RawLedger};

use crate::{failure::Outcome, output::Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A SQLite file, or postgres://..; give a password in the variable, where other users cannot see it
    #[arg(long, global = true, value_name = "URL", env = "FARCALL_LEDGER", hide_env_values = true)]
    #[arg(default_value = "farcall-world.db")]
    ledger: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create the tables that the database lacks
    Init,
    /// List the zones, and say which are running
    Zones,
    /// List the accounts, with their zones, and say which are playing
    List,
    /// Print an account's objects as JSON, one on each line
    Show(Target),
    /// Print every saved part of one type as JSON, one on each line
    Saves {
        /// The name under which the type is stored
        #[arg(value_name = "TYPE")]
        type_name: String,
    },
    /// Change values in the save of an account that is not playing
    Edit(edit::EditArgs),
    /// Give a new object to an account that is not playing
    Give(edit::GiveArgs),
    /// Delete one object of an account that is not playing, or the whole account
    Delete(edit::DeleteArgs),
    /// Move the players of a running zone to another zone, and wait until all have gone
    Drain {
        /// The zone that the players leave
        zone: String,
        /// The zone that they go to
        to: String,
        /// How long to wait
        #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
        timeout: Duration,
    },
    /// Give all accounts of a stopped zone to another zone, and delete the zone if it is an instance
    Retire {
        /// The zone that has stopped
        zone: String,
        /// The zone that gets its accounts; for an instance, the default is its fallback
        to: Option<String>,
    },
}

/// Whose objects a command works on.
#[derive(clap::Args)]
struct Target {
    /// The name of the account
    account: String,
    /// Take ACCOUNT for the name of a zone, and use that zone's own objects
    #[arg(long)]
    zone: bool,
}

impl Target {
    fn holder(&self) -> Holder {
        if self.zone { Holder::Zone(self.account.clone()) } else { Holder::Account(self.account.clone()) }
    }
}

pub(crate) fn run(args: &Args, output: Output) -> Outcome {
    let connect = if matches!(args.command, Command::Init) { RawLedger::create } else { RawLedger::open };
    let ledger = &mut connect(&args.ledger)?;
    match &args.command {
        Command::Init => Ok(()),
        Command::Zones => zones::list(ledger, output),
        Command::List => show::accounts(ledger, output),
        Command::Show(target) => show::objects(ledger, &target.holder(), output),
        Command::Saves { type_name } => show::saves(ledger, type_name, output),
        Command::Edit(args) => edit::edit(ledger, args, output),
        Command::Give(args) => edit::give(ledger, args, output),
        Command::Delete(args) => edit::delete(ledger, args, output),
        Command::Drain { zone, to, timeout } => zones::drain(ledger, zone, to, *timeout),
        Command::Retire { zone, to } => Ok(ledger.retire(zone, to.as_deref())?),
    }
}
