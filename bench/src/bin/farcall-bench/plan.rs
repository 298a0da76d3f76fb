//! Every workload: who takes part, at what size, and the code of each side.

use anyhow::{Context, Result};
use farcall_bench::{
    job::{Figures, Job},
    process::{Parent, Role},
};

use crate::{
    contestants, instructions,
    options::Options,
    workloads::{
        arena, awaited, burst, bytes, dispatch, fanout, flood, idle, internet, large_field, limits, stream, tick,
        views, wire, zones,
    },
};

pub const CONTESTANTS: &[&str] = &["farcall", "tarpc", "irpc", "renet", "floor"];
/// In a round, farcall runs between its two closest rivals, so that each ratio is from runs next to each other.
const IN_TURN: &[&str] = &["irpc", "tarpc", "farcall", "renet", "floor"];
const ALONE: &[&str] = &["farcall"];

pub struct Workload {
    pub name: &'static str,
    contestants: &'static [&'static str],
    pub sizes: &'static [usize],
    measure: fn(&Job) -> Result<Figures>,
    serve: Serve,
}

type Serve = fn(&Parent, &Job) -> Result<()>;

const fn workload(
    name: &'static str,
    contestants: &'static [&'static str],
    sizes: &'static [usize],
    measure: fn(&Job) -> Result<Figures>,
    serve: Serve,
) -> Workload {
    Workload { name, contestants, sizes, measure, serve }
}

const NO_SERVER: Serve = |_, _| Ok(());

pub const WORKLOADS: &[Workload] = &[
    workload("oneway", IN_TURN, &[1_000], contestants::call, contestants::serve),
    workload("pipelined", IN_TURN, &[1_000], contestants::call, contestants::serve),
    workload("roundtrip", IN_TURN, &[1_000], contestants::call, contestants::serve),
    workload("awaited", ALONE, &[1_000], awaited::call, contestants::serve),
    workload("tasks", &["farcall", "tarpc"], &[1_000], contestants::call, contestants::serve),
    workload("stream", ALONE, &[1 << 30], stream::measure, stream::serve),
    workload("views", ALONE, &[10_000], views::measure, NO_SERVER),
    workload(fanout::QUANTIZED, ALONE, &[200], fanout::measure, fanout::serve),
    workload("fanout", &["farcall", "renet", "floor"], &[200], fanout::measure, fanout::serve),
    workload("idle", &["farcall", "floor"], &[10_000], idle::measure, idle::serve),
    workload("wire", ALONE, &[10_000], wire::measure, NO_SERVER),
    workload("bytes", ALONE, &[250], bytes::measure, NO_SERVER),
    workload("large_field", ALONE, &[32 << 10], large_field::measure, NO_SERVER),
    workload("arena", ALONE, &[64], arena::measure, NO_SERVER),
    workload("dispatch", ALONE, &[1_000], dispatch::measure, NO_SERVER),
    // The `methods` workload runs in programs of its own.
    workload("methods", ALONE, &[10, 1_000], |_| anyhow::bail!("the wrong program"), NO_SERVER),
    workload("objects", ALONE, &[1_000, 100_000], contestants::call, contestants::serve),
    workload("busy_objects", ALONE, &[1_000, 100_000], contestants::call, contestants::serve),
    workload("tick", ALONE, &[0, 100_000], tick::measure, NO_SERVER),
    workload("crowd", ALONE, &[200, 1_000], fanout::measure, fanout::serve),
    workload("burst", ALONE, &[1_000_000], burst::measure, burst::serve),
    workload("flood", ALONE, &[20], flood::measure, flood::serve),
    workload(flood::RAISED, ALONE, &[20], flood::measure, flood::serve),
    workload("internet", &["farcall", "renet"], &[100], internet::measure, NO_SERVER),
    workload("limits", ALONE, &[1 << 30], limits::measure, NO_SERVER),
    workload("handoff", ALONE, &[200], zones::hand_off, zones::serve),
    workload("commit", ALONE, &[1_000], zones::commit, NO_SERVER),
];

impl Workload {
    /// The jobs of one round.
    pub fn jobs(&self, options: &Options) -> Vec<Job> {
        let mut jobs = Vec::new();
        if ["handoff", "commit"].contains(&self.name) && !zones::are_installed() {
            eprintln!("{} is left out: it needs PostgreSQL and NATS installed", self.name);
            return jobs;
        }
        for &contestant in self.contestants.iter().filter(|name| options.has_contestant(name)) {
            for &size in self.sizes {
                jobs.push(Job {
                    workload: self.name.into(),
                    contestant: contestant.into(),
                    size,
                    quick: options.quick,
                });
            }
        }
        jobs
    }
}

/// Does a child's part of a job.
pub fn play(parent: &Parent, role: Role, job: &Job) -> Result<()> {
    let workload = WORKLOADS.iter().find(|workload| workload.name == job.workload).context("no such workload")?;
    match role {
        Role::Measure => parent.tell((workload.measure)(job)?),
        Role::Serve => (workload.serve)(parent, job),
        Role::Flood(invite) => flood::flood(parent, &invite),
        Role::Call(invite, time) => parent.tell(instructions::call(job, &invite, time)?),
        Role::Grow(case) => parent.tell(limits::growth::seconds(&case, job.size)?),
    }
}
