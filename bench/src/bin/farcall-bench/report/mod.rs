//! The medians of a run, and the ways to show them.

mod chart;
mod table;
mod targets;

use farcall_bench::job::{Figures, Job, percentile};
use serde::Serialize;

pub use self::{chart::chart, table::table};
use crate::plan::Workload;

struct Series {
    workload: &'static str,
    contestant: String,
    metric: String,
    samples: Vec<f64>,
}

impl Series {
    fn median(&self) -> f64 {
        percentile(&mut self.samples.clone(), 0.5)
    }
}

#[derive(Default)]
pub struct Results(Vec<Series>);

impl Results {
    pub fn add(&mut self, workload: &Workload, job: &Job, figures: Figures) {
        for (metric, value) in figures {
            let metric = if workload.sizes.len() > 1 { format!("{metric}_at_{}", job.size) } else { metric };
            match self.position(workload.name, &job.contestant, &metric) {
                Some(index) => self.0[index].samples.push(value),
                None => {
                    let contestant = job.contestant.clone();
                    self.0.push(Series { workload: workload.name, contestant, metric, samples: vec![value] });
                }
            }
        }
    }

    fn position(&self, workload: &str, contestant: &str, metric: &str) -> Option<usize> {
        self.0.iter().position(|it| it.workload == workload && it.contestant == contestant && it.metric == metric)
    }

    fn get(&self, workload: &str, contestant: &str, metric: &str) -> Option<f64> {
        Some(self.0[self.position(workload, contestant, metric)?].median())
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
