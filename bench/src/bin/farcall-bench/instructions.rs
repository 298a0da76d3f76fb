//! Counts the instructions of one call with callgrind. Unlike a time, that count barely depends on the machine's load.
//!
//! One side of a workload runs under callgrind, and the other at full speed. The count covers every thread of that side,
//! with QUIC and its encryption, but not the kernel. A run without calls is subtracted, which leaves out the start-up.

use std::{
    env, fs,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use farcall_bench::{
    calls::{self, Moves, Replies},
    drive,
    job::{Figures, Job, figures},
    process::{Child, Role},
};

use crate::contestants::farcall::Bodies;

pub const WORKLOADS: &[&str] = &["oneway", "pipelined"];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Server,
    Client,
}

pub fn measure(job: &Job) -> Result<Figures> {
    if Command::new("valgrind").arg("--version").output().is_err() {
        eprintln!("the instructions of {} are left out: they need valgrind installed", job.workload);
        return Ok(Figures::new());
    }
    let per_call = |side: Side| -> Result<f64> {
        let (start_up, _) = count(job, side, Duration::ZERO)?;
        let (total, calls) = count(job, side, job.lasts(4_000))?;
        Ok((total - start_up) / calls)
    };
    Ok(figures([("server_instructions", per_call(Side::Server)?), ("client_instructions", per_call(Side::Client)?)]))
}

/// Runs the job for some time. Returns the instructions of one side, and the number of calls.
fn count(job: &Job, counted: Side, time: Duration) -> Result<(f64, f64)> {
    let program = env::current_exe()?;
    let profile = tempfile::NamedTempFile::new()?;
    let start = |side: Side, role: Role| {
        if side != counted {
            return Child::start(&program, role, job);
        }
        let mut command = Command::new("valgrind");
        let output = format!("--callgrind-out-file={}", profile.path().display());
        command.args(["--quiet", "--tool=callgrind", "--fair-sched=yes", &output]).arg(&program);
        Child::start_as(command, role, job)
    };
    let mut server = start(Side::Server, Role::Serve)?;
    let mut client = start(Side::Client, Role::Call(server.hear()?, time))?;
    let calls = client.hear()?;
    client.finish()?;
    server.finish()?;
    let text = fs::read_to_string(profile.path())?;
    let total = text.lines().find_map(|line| line.strip_prefix("summary: ")).context("callgrind gave no total")?;
    Ok((total.parse()?, calls))
}

/// Plays the client, and returns the number of calls that the server has applied.
pub fn call(job: &Job, invite: &str, time: Duration) -> Result<u64> {
    let mut client = drive::join(invite)?;
    let bodies = Bodies::of(&client);
    let mut moves = Moves::new(job.size, Instant::now() + time);
    let applied = bodies.run(&mut client, &mut moves, &mut Replies::new(calls::in_flight(job)))?;
    ensure!(applied == moves.sent, "sent {:?}, but the server applied {applied:?}", moves.sent);
    Ok(applied.calls)
}
