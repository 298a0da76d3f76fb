//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    plan::{CONTESTANTS, WORKLOADS},
    report::has_peer_target,
};

const USAGE: &str = "[--json] [--chart FILE] [--only WORKLOAD,..] [--contestants NAME,..] [--rounds N] [--quick]";

#[derive(Default)]
pub struct Options {
    pub json: bool,
    pub chart: Option<PathBuf>,
    rounds: Option<usize>,
    /// Shorter runs, fewer idle connections, and one round unless `--rounds` says otherwise.
    pub quick: bool,
    workloads: Option<Vec<String>>,
    contestants: Option<Vec<String>>,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(flag) = arguments.next() {
            let mut value = || arguments.next().with_context(|| format!("{flag} needs a value"));
            match flag.as_str() {
                "--json" => options.json = true,
                "--quick" => options.quick = true,
                "--chart" => options.chart = Some(value()?.into()),
                "--rounds" => options.rounds = Some(value()?.parse().context("--rounds needs a number")?),
                "--only" => options.workloads = Some(names(&value()?, WORKLOADS.iter().map(|it| it.name).collect())?),
                "--contestants" => options.contestants = Some(names(&value()?, CONTESTANTS.into())?),
                _ => bail!("usage: farcall-bench {USAGE}"),
            }
        }
        ensure!(options.rounds != Some(0), "--rounds must be at least 1");
        Ok(options)
    }

    /// A workload whose target is a ratio to a peer has more rounds than the others.
    pub fn rounds(&self, workload: &str) -> usize {
        let usual = if has_peer_target(workload) { 9 } else { 5 };
        self.rounds.unwrap_or(if self.quick { 1 } else { usual })
    }

    pub fn has_workload(&self, name: &str) -> bool {
        is_chosen(self.workloads.as_deref(), name)
    }

    pub fn has_contestant(&self, name: &str) -> bool {
        is_chosen(self.contestants.as_deref(), name)
    }
}

fn is_chosen(chosen: Option<&[String]>, name: &str) -> bool {
    chosen.is_none_or(|chosen| chosen.iter().any(|it| it == name))
}

fn names(list: &str, known: Vec<&str>) -> Result<Vec<String>> {
    if let Some(unknown) = list.split(',').find(|name| !known.contains(name)) {
        bail!("`{unknown}` is not one of {}", known.join(", "));
    }
    Ok(list.split(',').map(String::from).collect())
}
