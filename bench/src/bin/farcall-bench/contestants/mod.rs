//! Each contestant's server and client, with its best settings.

pub mod farcall;
pub mod floor;
mod irpc;
pub mod net;
mod packed;
pub mod renet;
mod tarpc;

use anyhow::Result;
use farcall_bench::{
    job::{Figures, Job},
    process::Parent,
};

use crate::workloads::awaited;

/// The server of `oneway`, `pipelined` and `roundtrip`.
pub fn serve(parent: &Parent, job: &Job) -> Result<()> {
    match job.contestant.as_str() {
        "farcall" => farcall::serve(parent, job),
        "tarpc" => tarpc::serve(parent, job),
        "irpc" => irpc::serve(parent, job),
        "renet" => renet::serve(parent, job),
        _ => floor::serve(parent, job),
    }
}

/// Runs the client of `oneway`, `pipelined` and `roundtrip`.
pub fn call(job: &Job) -> Result<Figures> {
    match job.contestant.as_str() {
        "farcall" if job.workload == "tasks" => awaited::call(job),
        "farcall" => farcall::call(job),
        "tarpc" => tarpc::call(job),
        "irpc" => irpc::call(job),
        "renet" => renet::call(job),
        _ => floor::call(job),
    }
}
