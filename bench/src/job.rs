//! One measurement: what to run, and what comes of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each metric's name and value.
pub type Figures = Vec<(String, f64)>;

pub fn figures<const N: usize>(named: [(&str, f64); N]) -> Figures {
    named.map(|(name, value)| (name.to_owned(), value)).into()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub workload: String,
    pub contestant: String,
    /// The count of objects, clients or methods, as the workload reads it.
    pub size: usize,
    pub quick: bool,
}

impl Job {
    /// Returns how long to measure, given the length of a full run.
    pub fn lasts(&self, millis: u64) -> Duration {
        Duration::from_millis(if self.quick { millis / 4 } else { millis })
    }
}

/// The value below which `share` of the samples lie.
pub fn percentile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get((samples.len() as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}
