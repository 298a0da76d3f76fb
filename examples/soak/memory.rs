//! The server's resident memory over the run.

use std::{fs, time::Duration};

const EVERY: Duration = Duration::from_secs(10);
const FIRST_MINUTE: usize = 6;

pub(crate) struct Memory {
    process: u32,
    /// The samples in MiB. A sample is `None` if the system does not report the figure.
    samples: Vec<Option<f64>>,
}

impl Memory {
    pub(crate) fn of(process: u32) -> Self {
        Self { process, samples: Vec::new() }
    }

    pub(crate) fn sample_if_due(&mut self, elapsed: Duration, clients: usize) {
        if elapsed >= EVERY * (self.samples.len() as u32 + 1) {
            let sample = self.read();
            let shown = sample.map_or("unknown".into(), |mib| format!("{mib:.1} MiB"));
            println!("{:4} s: {clients} clients in, server's memory {shown}", elapsed.as_secs());
            self.samples.push(sample);
        }
    }

    fn read(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process)).ok()?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
        Some(kib.parse::<f64>().ok()? / 1024.0)
    }

    pub(crate) fn summarise(&self) {
        let (first, rest) = self.samples.split_at(FIRST_MINUTE.min(self.samples.len()));
        for (when, samples) in [("in the first minute", first), ("after it", rest)] {
            let known = || samples.iter().flatten().copied();
            if let (Some(min), Some(max), Some(last)) =
                (known().reduce(f64::min), known().reduce(f64::max), known().next_back())
            {
                println!("server's memory {when}: {min:.1} to {max:.1} MiB, ending at {last:.1}");
            }
        }
    }
}
