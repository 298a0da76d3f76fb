//! `flood`: the reply time of ordinary clients of a 60 Hz server, quiet and while another process floods it.

use std::{
    collections::VecDeque,
    env, thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use farcall::{ConnectionState, Limits, prelude::*};
use farcall_bench::{
    calls::{BATCH, Moves},
    drive,
    job::{Figures, Job, figures, percentile},
    process::{Child, Parent, Role},
    world::answer,
};

use super::burst::serve_at_sixty_hz;
use crate::{
    clock,
    contestants::farcall::{Bodies, connect_all, server},
};

/// The variant in which the rate limits are so high that the flooder stays.
pub const RAISED: &str = "flood_raised";
const OBJECTS: usize = 100;
const PAUSE: Duration = Duration::from_micros(500);
/// The time between one client's calls. It is not a multiple of the tick, so calls arrive at all points of a tick.
const INTERVAL: Duration = Duration::from_millis(23);

fn endless_moves() -> Moves {
    Moves::new(OBJECTS, Instant::now() + Duration::from_secs(3_600))
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    let limits = if job.workload == RAISED { drive::raised_rates() } else { Limits::default() };
    serve_at_sixty_hz(parent, server(limits, OBJECTS)?)
}

/// Floods the server. It tells the parent when it has begun. On request, it reports its count of calls, and how often
/// the server dropped it.
pub fn flood(parent: &Parent, invite: &str) -> Result<()> {
    let mut client = drive::join(invite)?;
    let mut moves = endless_moves();
    let mut drops = 0;
    let mut bodies = Bodies::of(&client);
    // Above this backlog the client itself would fail the calls, and they would not reach the server.
    let max_queued = Limits::default().backlog_bytes / 2;
    parent.tell(())?;
    while parent.try_hear::<()>()?.is_none() {
        if client.stats().backlog_bytes < max_queued {
            for next in moves.by_ref().take(BATCH) {
                bodies.tell(&mut client, next);
            }
        } else {
            thread::sleep(PAUSE);
        }
        client.flush();
        client.poll();
        if let ConnectionState::Closed(_) = client.connection() {
            drops += 1;
            client = drive::join(invite)?;
            bodies = Bodies::of(&client);
        }
    }
    parent.tell((moves.sent.calls, drops))
}

/// The 99th percentile of the clients' reply times.
fn p99_ms(clients: &mut [Client], time: Duration) -> Result<f64> {
    let start = Instant::now();
    let count = clients.len() as u32;
    let mut moves = endless_moves();
    let mut millis = Vec::new();
    let mut players: Vec<_> = (0..count)
        .zip(clients)
        .map(|(index, client)| (Bodies::of(client), client, INTERVAL * index / count, VecDeque::new()))
        .collect();
    while players.iter().any(|(_, _, due, waiting)| *due < time || !waiting.is_empty()) {
        for (bodies, client, due, waiting) in &mut players {
            if *due < time.min(start.elapsed())
                && let Some(next) = moves.next()
            {
                waiting.push_back((Instant::now(), answer(next.to), bodies.ask(client, next)));
                *due += INTERVAL;
            }
            client.flush();
            client.poll();
            while let Some((sent, expected, reply)) = waiting.front()
                && let Some(result) = reply.try_take()
            {
                ensure!(result? == *expected, "a reply is wrong");
                millis.push(clock::millis(sent.elapsed()));
                waiting.pop_front();
            }
        }
        thread::sleep(PAUSE);
    }
    Ok(percentile(&mut millis, 0.99))
}

pub fn measure(job: &Job) -> Result<Figures> {
    let (_server, invite) = Child::server::<String>(job)?;
    let mut clients = connect_all(&invite, job.size)?;
    let quiet = p99_ms(&mut clients, job.lasts(1_000))?;
    let mut flooder = Child::start(&env::current_exe()?, Role::Flood(invite), job)?;
    flooder.hear::<()>()?;
    let flooded = p99_ms(&mut clients, job.lasts(1_500))?;
    flooder.tell(())?;
    let (calls, drops): (f64, f64) = flooder.hear()?;
    ensure!(job.workload != RAISED || drops == 0.0, "the flooder was dropped despite the raised limits");
    Ok(figures([
        ("quiet_p99_ms", quiet),
        ("flooded_p99_ms", flooded),
        ("flooder_calls", calls),
        ("flooder_drops", drops),
    ]))
}
