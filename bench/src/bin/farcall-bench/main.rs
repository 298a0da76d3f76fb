//! Measures farcall beside its peers. Each measurement runs in a new process, and its server in another.

mod allocator;
mod clock;
mod contestants;
mod instructions;
mod options;
mod plan;
mod report;
mod workloads;

use std::{env, fs, path::PathBuf, process::Command};

use anyhow::{Result, ensure};
use farcall_bench::{
    job::{Figures, Job},
    process::{Child, Parent, Role},
};

use crate::{options::Options, plan::Workload, report::Results};

fn main() -> Result<()> {
    if let Some((parent, role, job)) = Parent::of_this_process()? {
        return plan::play(&parent, role, &job);
    }
    let options = Options::parse(env::args().skip(1))?;
    let mut results = Results::default();
    let mut failures = 0;
    let mut record = |workload: &Workload, job: &Job, round: usize, outcome: Result<Figures>| match outcome {
        Ok(figures) => results.add(workload, job, round, figures),
        Err(error) => {
            eprintln!("{} of {} failed: {error}", job.workload, job.contestant);
            failures += 1;
        }
    };
    let mut jobs = Vec::new();
    for workload in plan::WORKLOADS.iter().filter(|workload| options.has_workload(workload.name)) {
        for job in workload.jobs(&options) {
            jobs.push((workload, program(&job)?, job));
        }
    }
    // Each round goes through all workloads, so that two figures of one round were measured under a similar load.
    let rounds = jobs.iter().map(|(workload, ..)| options.rounds(workload.name)).max().unwrap_or(0);
    for round in 0..rounds {
        eprintln!("round {} of {rounds}", round + 1);
        for (workload, program, job) in jobs.iter().filter(|(workload, ..)| round < options.rounds(workload.name)) {
            record(workload, job, round, Child::start(program, Role::Measure, job)?.hear());
        }
    }
    for (workload, _, job) in &jobs {
        if job.contestant == "farcall" && instructions::WORKLOADS.contains(&workload.name) {
            record(workload, job, 0, instructions::measure(job));
        }
    }
    print!("{}", if options.json { report::json(&results) } else { report::table(&results) });
    if let Some(path) = &options.chart {
        fs::write(path, report::chart(&results))?;
    }
    ensure!(failures == 0, "{failures} measurements failed");
    Ok(())
}

/// The program that runs a job. `cargo run` builds only this one, so any other is built here.
fn program(job: &Job) -> Result<PathBuf> {
    let this = env::current_exe()?;
    if job.workload != "methods" {
        return Ok(this);
    }
    let name = format!("methods-{}", job.size);
    let mut cargo = Command::new(env!("CARGO"));
    // `cargo run` sets these variables. ring's build script watches them, so all that uses ring would be built again.
    for (variable, _) in env::vars_os() {
        if variable.to_str().is_some_and(|it| it.starts_with("CARGO_PKG_") || it.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(variable);
        }
    }
    let built = cargo
        .args(["build", "--bin", &name, "--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")])
        .args((!cfg!(debug_assertions)).then_some("--release"))
        .status()?;
    ensure!(built.success(), "cannot build {name}");
    Ok(this.with_file_name(name))
}
