//! `farcall watch`.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use farcall::ConnectionState;

use crate::{
    event_printer::EventPrinter,
    failure::{Code, Failure, Outcome},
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
    let mut session = server.join_and_record(recording, output)?;
    stop::catch_signals()?;
    let outcome = live(&mut session, args, output);
    drop(session);
    // After a usage error, remove the new recording. The corrected command would refuse to overwrite it.
    if let (Some(path), Err(Failure { code: Code::Usage, .. })) = (recording, &outcome) {
        let _ = fs::remove_file(path);
    }
    outcome
}

pub(crate) fn live(session: &mut Session, args: &Args, output: Output) -> Outcome {
    let mut printer = EventPrinter::new(args.filter.clone(), args.count, output);
    let world = session.world()?;
    args.filter.check(std::slice::from_ref(world.schema()))?;
    for target in &args.filter.targets {
        world.find(target)?;
    }
    printer.start_world(&world);
    output.note("watching; Ctrl-C stops it");
    let started = Instant::now();
    let mut me = world.me;
    let mut was_connected = true;
    while !printer.is_done() && !stop::is_due(started, args.time) {
        session.step()?;
        let is_connected =
            !matches!(session.client.connection(), ConnectionState::Resuming | ConnectionState::Connecting);
        if std::mem::replace(&mut was_connected, is_connected) != is_connected {
            output.note(if is_connected { "no longer waiting" } else { "waiting for the server" });
        }
        let mut world = session.world()?;
        // A new peer id means that the client has moved to another zone, which has its own schema.
        if world.me.is_some() && std::mem::replace(&mut me, world.me) != world.me {
            printer.start_world(&world);
        }
        printer.print(&mut world)?;
    }
    Ok(())
}
