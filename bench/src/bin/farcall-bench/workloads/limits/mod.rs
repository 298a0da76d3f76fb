//! `limits`: in a process with a capped address space, how fast each limit refuses, and how costs grow below it.

pub mod growth;
mod raw;
mod refusals;
mod rig;

use anyhow::Result;
use farcall_bench::job::{Figures, Job};
use rustix::process::{Resource, Rlimit, setrlimit};

pub fn measure(job: &Job) -> Result<Figures> {
    let cap = Some(job.size as u64);
    setrlimit(Resource::As, Rlimit { current: cap, maximum: cap })?;
    Ok([refusals::measure()?, growth::measure(job)?].concat())
}
