//! `farcall watch`.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use farcall::ConnectionState;

use crate::{
    failure::{Code, Failure, Outcome},
    feed::Feed,
    filter::Filter,
    output::Output,
    session::{Server, Session},
    stop,
};

#[derive(clap::Args)]
#[group(id = "watch")]
pub(crate) struct Args {
    /// Stop after this time, such as 500ms or 2m
    #[arg(long = "for", value_name = "TIME", value_parser = stop::parse_time)]
    time: Option<Duration>,
    /// Stop after printing this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    filter: Filter,
}

pub(crate) fn run(server: &Server, recording: Option<&Path>, args: &Args, output: Output) -> Outcome {
    let mut session = server.join_and_record(recording)?;
    stop::watch()?;
    let outcome = live(&mut session, args, output);
    drop(session);
    // It was made just now, and would be in the way of the corrected command.
    if let (Some(path), Err(Failure { code: Code::Usage, .. })) = (recording, &outcome) {
        let _ = fs::remove_file(path);
    }
    outcome
}

pub(crate) fn live(session: &mut Session, args: &Args, output: Output) -> Outcome {
    let mut feed = Feed::new(args.filter.clone(), args.count, output);
    let world = session.world()?;
    args.filter.check(std::slice::from_ref(world.schema()))?;
    args.filter.targets.iter().try_for_each(|target| world.find(target).map(drop))?;
    feed.enter(&world);
    output.note("watching; Ctrl-C stops it");
    let (started, mut me, mut was_in) = (Instant::now(), world.me, true);
    while !feed.is_full() && !stop::is_due(started, args.time) {
        session.step()?;
        let is_in = !matches!(session.client.connection(), ConnectionState::Resuming | ConnectionState::Connecting);
        if std::mem::replace(&mut was_in, is_in) != is_in {
            output.note(if is_in { "no longer waiting" } else { "waiting for the server" });
        }
        let mut world = session.world()?;
        // Another zone has another table, and knows this client by another id.
        if world.me.is_some() && std::mem::replace(&mut me, world.me) != world.me {
            feed.enter(&world);
        }
        feed.print(&mut world)?;
    }
    Ok(())
}
