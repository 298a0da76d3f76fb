//! `farcall replay`.

use std::path::PathBuf;

use crate::{
    event_printer::EventPrinter,
    failure::Outcome,
    filter::Filter,
    objects,
    output::{self, Output},
    recording::Recording,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A recording, made by `watch --record` or by a game's `ClientOptions::record`
    file: PathBuf,
    /// Print the world as it is at the end, in place of what happened
    #[arg(long, conflicts_with_all = ["count", "methods", "fields"])]
    objects: bool,
    /// Stop after printing this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    filter: Filter,
}

pub(crate) fn run(args: Args, output: Output) -> Outcome {
    let mut recording = Recording::open(&args.file)?;
    let mut printer = EventPrinter::new(args.filter, args.count, output);
    let mut schemas = Vec::new();
    while let Some(is_new_world) = recording.step() {
        let mut world = recording.world()?;
        if is_new_world {
            schemas.push(world.schema().clone());
            printer.start_world(&world);
            if schemas.len() > 1 {
                output.note(format_args!("world {} begins, with its own objects and clock", schemas.len()));
            }
        }
        if !args.objects {
            printer.print(&mut world)?;
        }
        if printer.is_done() || output::is_closed() {
            return Ok(());
        }
    }
    // The filter is checked at the end, because a name may exist in only one of the recording's worlds.
    printer.filter.check(&schemas)?;
    if args.objects {
        let world = recording.world()?;
        printer.filter.resolve_targets(&world);
        objects::print(&world, |id| printer.filter.wants_object(id, world.parts(id), &world), output)?;
    }
    recording.finish(output)
}
