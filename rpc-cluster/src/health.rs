//! What an operator is told about a zone: `Health`, its metrics, and the log lines for trouble and recovery.

use std::time::{Duration, Instant};

use metrics::gauge;

const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// How well a zone is doing. [`Zone::health`](crate::Zone::health) returns it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// The age of the newest state that the ledger holds, which is how much play a crash would lose now. A commit that
    /// was due but had nothing to store counts too.
    pub commit_age: Duration,
    /// Why the zone cannot save, or `None` while it can.
    pub ledger_problem: Option<String>,
    /// Why the zone cannot reach other zones, or `None` while it can.
    pub bus_problem: Option<String>,
}

pub(crate) struct HealthReporter {
    next_report: Instant,
    was_ledger_up: bool,
}

impl HealthReporter {
    pub(crate) fn new() -> Self {
        Self { next_report: Instant::now(), was_ledger_up: true }
    }

    pub(crate) fn next_deadline(&self) -> Instant {
        self.next_report
    }

    /// Sets the metrics, and logs a change in the ledger's state. The bus logs its own changes.
    pub(crate) fn report(&mut self, zone: &str, health: &Health) {
        self.next_report = Instant::now() + REPORT_PERIOD;
        match (&health.ledger_problem, self.was_ledger_up) {
            (Some(why), true) => tracing::warn!(zone, "play is not being saved: {why}"),
            (None, false) => tracing::info!(zone, "the ledger works again"),
            _ => {}
        }
        self.was_ledger_up = health.ledger_problem.is_none();
        let labels = [("zone", zone.to_owned())];
        gauge!("farcall_commit_age_seconds", &labels).set(health.commit_age);
        gauge!("farcall_ledger_up", &labels).set(u8::from(health.ledger_problem.is_none()));
        gauge!("farcall_bus_up", &labels).set(u8::from(health.bus_problem.is_none()));
    }
}
