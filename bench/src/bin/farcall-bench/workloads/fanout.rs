//! `fanout` and `crowd`: each tick, each client sends its position and gets those of its room, unreliably.

use std::{mem, time::Duration};

use anyhow::{Result, ensure};
use farcall_bench::{
    job::{Figures, Job, figures},
    process::{Child, Parent},
    world::Position,
};

use crate::{
    clock::{self, Ticker},
    contestants::{farcall, floor, renet},
};

/// The same workload, with a `precision` on the position.
pub const QUANTIZED: &str = "fanout_precision";
pub const ROOM: usize = 50;
const WARM_UP: u32 = 10;
/// Ticks in which the last measured positions can still arrive.
const COOL_DOWN: u32 = 3;

/// A server's frame.
pub type Tick = Box<dyn FnMut() -> Result<()>>;

pub trait Player {
    /// Passes each position that the client holds to `see`, and then sends the client's own position.
    fn tick(&mut self, to: Position, see: impl FnMut(Position)) -> Result<()>;
}

/// Makes a position that encodes its tick, its sender and a checksum.
fn position(tick: u32, client: usize) -> Position {
    [tick as f32 + 0.25, client as f32 + 0.25, (tick * 31 + client as u32 * 17) as f32 + 0.5]
}

/// Two cores cannot play 1,000 clients and their server at 20 Hz, so `crowd` runs both of its sizes at 10 Hz.
fn period(job: &Job) -> Duration {
    Duration::from_millis(if job.workload == "crowd" { 100 } else { 50 })
}

fn measured_ticks(job: &Job) -> u32 {
    job.lasts(1_500).div_duration_f32(period(job)) as u32
}

pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    let mut tick = match job.contestant.as_str() {
        "farcall" => farcall::fanout_server(parent, job.size, job.workload == QUANTIZED)?,
        "renet" => renet::fanout_server(parent, job.size)?,
        _ => floor::fanout_server(parent)?,
    };
    let mut joining = Ticker::new(Duration::from_millis(10));
    let start: Duration = loop {
        if let Some(start) = parent.try_hear()? {
            break start;
        }
        tick()?;
        joining.sleep();
    };
    let ticks = measured_ticks(job);
    let mut before = clock::cpu();
    for number in 0.. {
        // The server ticks half a period after the clients, so that each tick finds one new position from each client.
        clock::sleep_until(start + period(job) * number + period(job) / 2);
        if number == WARM_UP {
            before = clock::cpu();
        } else if number == WARM_UP + ticks {
            let after = clock::cpu();
            parent.tell([0, 1].map(|which| clock::millis((after[which] - before[which]) / ticks)))?;
        }
        tick()?;
    }
    Ok(())
}

pub fn measure(job: &Job) -> Result<Figures> {
    match job.contestant.as_str() {
        "farcall" => {
            let (server, invite) = Child::server::<String>(job)?;
            play(job, (server, farcall::connect_all(&invite, job.size)?))
        }
        "renet" => play(job, renet::connect_all(job, job.size, ::renet::SendType::Unreliable)?),
        _ => play(job, floor::connect_all(job, job.size, |_| {})?),
    }
}

fn play(job: &Job, (mut server, players): (Child, Vec<impl Player>)) -> Result<Figures> {
    // The clients are never dropped: the process is about to end, and disconnecting each one would take long.
    let mut players = mem::ManuallyDrop::new(players);
    let start = clock::now() + 2 * period(job);
    let measured = WARM_UP..WARM_UP + measured_ticks(job);
    server.tell(start)?;
    let mut newest = vec![vec![0; job.size]; job.size];
    let mut arrived = 0;
    let mut corrupt = 0;
    for number in 0..measured.end + COOL_DOWN {
        clock::sleep_until(start + period(job) * number);
        for (client, (player, newest)) in players.iter_mut().zip(&mut newest).enumerate() {
            player.tick(position(number, client), |seen| {
                let tick = seen[0] as u32;
                let sender = seen[1] as usize;
                if seen != position(tick, sender) {
                    corrupt += usize::from(seen != Position::default());
                } else if tick > newest[sender] {
                    newest[sender] = tick;
                    arrived += usize::from(measured.contains(&tick));
                }
            })?;
        }
    }
    let expected = job.size * ROOM * measured.len();
    ensure!(corrupt == 0, "{corrupt} positions arrived changed");
    ensure!((1..=expected).contains(&arrived), "{arrived} positions arrived, of {expected}");
    let [game_thread, total] = server.hear()?;
    let share = arrived as f64 / expected as f64;
    Ok(figures([("game_thread_ms", game_thread), ("total_cpu_ms", total), ("delivered_share", share)]))
}
