//! `bytes`: what moving bodies and small changes to large fields cost on the wire.

mod bodies;
mod changes;

use anyhow::Result;
use farcall_bench::job::{Figures, Job};

pub fn measure(job: &Job) -> Result<Figures> {
    Ok([changes::measure()?, bodies::measure(job)?].concat())
}
