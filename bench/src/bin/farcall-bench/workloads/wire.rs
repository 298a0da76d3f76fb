//! `wire`: the bytes that a one-way call takes beyond its encoded arguments, averaged over every object.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use farcall_bench::{
    calls::{BATCH, Moves},
    drive::{self, Control},
    job::{Figures, Job, figures},
};

use crate::contestants::farcall::{self, Bodies};

pub fn measure(job: &Job) -> Result<Figures> {
    let mut server = farcall::server(drive::raised_limits(), job.size)?;
    let mut client = farcall::local_client(&mut server)?;
    let bodies = Bodies::of(&client);
    let mut moves = Moves::new(job.size, Instant::now() + Duration::from_secs(60));
    let mut overhead = |per_flush: usize| {
        let before = client.stats().bytes_sent;
        let mut arguments = 0;
        for (count, next) in (1..=job.size).zip(&mut moves) {
            arguments += rmp_serde::to_vec(&next.to)?.len();
            bodies.tell(&mut client, next);
            if count % per_flush == 0 || count == job.size {
                client.flush();
                server.poll();
            }
        }
        anyhow::Ok(((client.stats().bytes_sent - before) as f64 - arguments as f64) / job.size as f64)
    };
    let measured = figures([("overhead_bytes", overhead(BATCH)?), ("lone_call_overhead_bytes", overhead(1)?)]);
    let applied = server.at(Control::ID).tally().try_take().transpose()?;
    ensure!(applied == Some(moves.sent), "sent {:?}, but the server applied {applied:?}", moves.sent);
    Ok(measured)
}
