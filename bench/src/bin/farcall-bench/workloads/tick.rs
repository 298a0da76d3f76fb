//! `tick`: a frame of a server and a client that sees all of its objects, in which none changes.

use std::time::Instant;

use anyhow::{Result, ensure};
use farcall_bench::{
    drive,
    job::{Figures, Job, figures, percentile},
};

use crate::contestants::farcall::{self, Body};

/// Frames timed together, since one is about as short as reading the clock.
const FRAMES: u32 = 50;

pub fn measure(job: &Job) -> Result<Figures> {
    let mut server = farcall::server(drive::raised_limits(), job.size)?;
    let mut client = farcall::local_client(&mut server)?;
    ensure!(client.ids::<Body>().len() == job.size, "the client lacks objects");
    let end = Instant::now() + job.lasts(200);
    let mut micros = Vec::new();
    while Instant::now() < end {
        let start = Instant::now();
        for _ in 0..FRAMES {
            server.poll();
            server.flush();
            client.poll();
            client.flush();
        }
        micros.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(FRAMES));
    }
    Ok(figures([("tick_us", percentile(&mut micros, 0.5))]))
}
