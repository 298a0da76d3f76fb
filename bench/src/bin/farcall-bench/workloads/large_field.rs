//! `large_field`: one byte of a large `Vec<u8>` changes in each frame, and a local client follows.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use farcall::prelude::*;
use farcall_bench::{
    drive,
    job::{Figures, Job, figures, percentile},
};

use crate::contestants::farcall::{local_client, server};

#[derive(Remote, Default, PartialEq)]
struct Terrain {
    cells: Vec<u8>,
}

pub fn measure(job: &Job) -> Result<Figures> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut server = server(drive::raised_limits(), 0)?;
    let terrain = server.spawn(Terrain { cells: (0..job.size).map(|_| random.u8(..)).collect() });
    let mut client = local_client(&mut server)?;
    let (mut server_us, mut client_us) = (Vec::new(), Vec::new());
    let end = Instant::now() + job.lasts(400);
    while Instant::now() < end {
        server.get_mut(terrain).context("no terrain")?.cells[random.usize(..job.size)] ^= 1;
        let start = Instant::now();
        server.poll();
        server.flush();
        let sent = Instant::now();
        client.poll();
        client.flush();
        client_us.push(sent.elapsed().as_secs_f64() * 1e6);
        server_us.push((sent - start).as_secs_f64() * 1e6);
        ensure!(client.get(terrain) == server.get(terrain), "the client's copy differs");
    }
    Ok(figures([
        ("change_us_server", percentile(&mut server_us, 0.5)),
        ("change_us_client", percentile(&mut client_us, 0.5)),
    ]))
}
