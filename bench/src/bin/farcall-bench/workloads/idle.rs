//! `idle`: what a connection adds to the server's resident memory.

use std::{fs, mem::ManuallyDrop, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use farcall_bench::{
    drive,
    job::{Figures, Job, figures},
    process::{Child, Parent},
};

use crate::{
    clock::Ticker,
    contestants::{farcall, floor},
};

const PERIOD: Duration = Duration::from_millis(50);
const SETTLE: Duration = Duration::from_millis(250);

fn resident_kib(server: &Child) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", server.id()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

/// Ticks, and says how many clients it has whenever it is asked.
fn count_on_request(parent: &Parent, mut tick: impl FnMut() -> usize) -> Result<()> {
    let mut ticker = Ticker::new(PERIOD / 5);
    loop {
        let clients = tick();
        if let Some(()) = parent.try_hear()? {
            parent.tell(clients)?;
        }
        ticker.sleep();
    }
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    if job.contestant == "farcall" {
        let mut server = farcall::server(drive::raised_limits(), 0)?;
        parent.tell(server.invite())?;
        return count_on_request(parent, || {
            server.poll();
            server.flush();
            server.peers().len()
        });
    }
    let accepted = floor::accept_all(parent)?;
    let mut clients = Vec::new();
    count_on_request(parent, || {
        clients.extend(accepted.try_iter());
        clients.len()
    })
}

pub fn measure(job: &Job) -> Result<Figures> {
    let count = if job.quick { job.size / 10 } else { job.size };
    // The clients are never dropped: the process is about to end, and a goodbye from each would take long.
    let (mut server, before) = if job.contestant == "farcall" {
        let (server, invite) = Child::server::<String>(job)?;
        let before = resident_kib(&server);
        let mut clients = ManuallyDrop::new(farcall::connect_all(&invite, count)?);
        for client in clients.iter_mut() {
            ensure!(farcall::step(client)?, "a client lost its connection");
        }
        (server, before)
    } else {
        let mut before = Ok(0.0);
        let (server, clients) = floor::connect_all(job, count, |server| before = resident_kib(server))?;
        ensure!(ManuallyDrop::new(clients).iter().all(|it| it.close_reason().is_none()), "a client was dropped");
        (server, before)
    };
    thread::sleep(SETTLE);
    server.tell(())?;
    let connected: usize = server.hear()?;
    ensure!(connected == count, "the server has {connected} of {count} clients");
    Ok(figures([("kib_per_connection", (resident_kib(&server)? - before?) / count as f64)]))
}
