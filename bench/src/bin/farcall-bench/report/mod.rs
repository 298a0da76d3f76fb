//! The medians of a run, and the ways to show them.

mod chart;
mod table;
mod targets;

use std::collections::BTreeMap;

use farcall_bench::job::{Figures, Job, percentile};
use serde::Serialize;

pub use self::{chart::chart, table::table, targets::has_peer_target};
use crate::plan::Workload;

struct Series {
    workload: &'static str,
    contestant: String,
    metric: String,
    /// The figure of each round that did not fail.
    samples: BTreeMap<usize, f64>,
}

impl Series {
    fn median(&self) -> f64 {
        self.spread().median
    }

    fn spread(&self) -> Spread {
        Spread::of(self.samples.values().copied().collect())
    }

    /// Divides this series by another one, round by round.
    fn ratio_to(&self, other: &Self) -> Spread {
        Spread::of(self.samples.iter().filter_map(|(round, value)| Some(value / other.samples.get(round)?)).collect())
    }
}

/// The median of some rounds, with the lowest and the highest of them.
#[derive(Clone, Copy)]
struct Spread {
    low: f64,
    median: f64,
    high: f64,
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Self {
        let high = values.iter().copied().fold(f64::NAN, f64::max);
        Self { low: percentile(&mut values, 0.0), median: percentile(&mut values, 0.5), high }
    }
}

#[derive(Default)]
pub struct Results(Vec<Series>);

impl Results {
    pub fn add(&mut self, workload: &Workload, job: &Job, round: usize, figures: Figures) {
        for (metric, value) in figures {
            let metric = if workload.sizes.len() > 1 { format!("{metric}_at_{}", job.size) } else { metric };
            match self.position(workload.name, &job.contestant, &metric) {
                Some(index) => _ = self.0[index].samples.insert(round, value),
                None => {
                    let contestant = job.contestant.clone();
                    self.0.push(Series {
                        workload: workload.name,
                        contestant,
                        metric,
                        samples: [(round, value)].into(),
                    });
                }
            }
        }
    }

    fn position(&self, workload: &str, contestant: &str, metric: &str) -> Option<usize> {
        self.0.iter().position(|it| it.workload == workload && it.contestant == contestant && it.metric == metric)
    }

    fn get(&self, workload: &str, contestant: &str, metric: &str) -> Option<f64> {
        Some(self.series(workload, contestant, metric)?.median())
    }

    fn series(&self, workload: &str, contestant: &str, metric: &str) -> Option<&Series> {
        Some(&self.0[self.position(workload, contestant, metric)?])
    }
}

/// Formats the results as JSON, with one object on each line.
pub fn json(results: &Results) -> String {
    #[derive(Serialize)]
    struct Line<'a> {
        workload: &'a str,
        contestant: &'a str,
        metric: &'a str,
        value: f64,
    }
    let line = |it: &Series| {
        let line = Line { workload: it.workload, contestant: &it.contestant, metric: &it.metric, value: it.median() };
        serde_json::to_string(&line).expect("it holds only text and a number") + "\n"
    };
    results.0.iter().map(line).collect()
}

/// Formats a value with about three significant digits.
fn short(value: f64) -> String {
    match value {
        1e5.. => format!("{:.2}M", value / 1e6),
        100.0.. => format!("{value:.0}"),
        10.0.. => format!("{value:.1}"),
        1.0.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}
