//! `dispatch`: the allocations of `oneway` over QUIC, with both sides and their I/O threads in this process.

use std::thread;

use anyhow::Result;
use farcall_bench::{
    calls, drive,
    job::{Figures, Job, figures},
};

use crate::{
    allocator,
    contestants::farcall::{self, Bodies},
};

pub fn measure(job: &Job) -> Result<Figures> {
    let server = farcall::server(drive::raised_limits(), job.size)?;
    let invite = server.invite();
    thread::spawn(|| drive::serve(server));
    let mut client = drive::join(&invite)?;
    let bodies = Bodies::of(&client);
    let mut per_call = 0.0;
    // The figure of the run that follows the warm-up is the one that stays.
    calls::measure(job, job.size, |moves, replies| {
        let before = moves.sent.calls;
        let (tally, heap) = allocator::watch(|| bodies.run(&mut client, moves, replies));
        per_call = heap.allocations / (moves.sent.calls - before) as f64;
        tally
    })?;
    Ok(figures([("allocations", per_call)]))
}
