//! `farcall replay`.

use std::path::PathBuf;

use crate::{
    failure::Outcome,
    feed::Feed,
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
    let (mut feed, mut tables) = (Feed::new(args.filter, args.count, output), Vec::new());
    while let Some(is_new_world) = recording.step() {
        let mut world = recording.world()?;
        if is_new_world {
            tables.push(world.schema().clone());
            feed.enter(&world);
            if tables.len() > 1 {
                output.note(format_args!("world {} begins, with its own objects and clock", tables.len()));
            }
        }
        if !args.objects {
            feed.print(&mut world)?;
        }
        if feed.is_full() || output::is_closed() {
            return Ok(());
        }
    }
    // Only now, since any of the worlds may be the one that has a name.
    feed.filter.check(&tables)?;
    if args.objects {
        let world = recording.world()?;
        feed.filter.aim(&world);
        objects::print(&world, |id| feed.filter.wants_object(id, world.parts(id), &world), output)?;
    }
    recording.finish(output)
}
