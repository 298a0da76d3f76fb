//! What an operator sees: counters through `metrics`, and faults through `tracing`.

use std::{mem, time::Duration};

use metrics::{counter, gauge, histogram};
use rustc_hash::FxHashMap;

use super::events::Fault;
use crate::{
    reflection::registry::{Method, registry},
    vocabulary::{id::PeerId, reason::Reason},
};

const EXPORT_PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    calls: u64,
    bytes: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    In,
    Out,
}

/// Counts on the hot path are plain additions; the recorder gets them once a second.
pub(crate) struct Meter {
    by_method: Vec<[Traffic; 2]>,
    exported_at: Option<Duration>,
}

impl Meter {
    pub(crate) fn new() -> Self {
        Self { by_method: vec![[Traffic::default(); 2]; registry().methods.len()], exported_at: None }
    }

    #[inline]
    pub(crate) fn row(&self, method: usize) -> &[Traffic; 2] {
        &self.by_method[method]
    }

    #[inline]
    pub(crate) fn count(&mut self, method: &Method, direction: Direction, calls: usize, bytes_each: usize) {
        let traffic = &mut self.by_method[method.index][direction as usize];
        traffic.calls += calls as u64;
        traffic.bytes += (calls * bytes_each) as u64;
    }

    pub(crate) fn time_in_poll(took: Duration) {
        histogram!("farcall_poll_seconds").record(took);
    }

    pub(crate) fn is_due(&self, now: Duration) -> bool {
        self.exported_at.is_none_or(|at| now >= at + EXPORT_PERIOD)
    }

    pub(crate) fn export(&mut self, now: Duration, peers: usize, objects: usize, backlog_bytes: usize) {
        self.exported_at = Some(now);
        gauge!("farcall_peers").set(peers as f64);
        gauge!("farcall_objects").set(objects as f64);
        gauge!("farcall_backlog_bytes").set(backlog_bytes as f64);
        for (method, both) in registry().methods.iter().zip(&mut self.by_method) {
            for (direction, traffic) in ["in", "out"].into_iter().zip(mem::take(both)) {
                if traffic.calls > 0 {
                    let labels = [("method", method.name.as_str()), ("direction", direction)];
                    counter!("farcall_calls_total", &labels).increment(traffic.calls);
                    counter!("farcall_call_bytes_total", &labels).increment(traffic.bytes);
                }
            }
        }
    }
}

/// Logs the 1st, 10th, 100th .. fault of each kind, so that no peer can fill a disk.
pub(crate) struct FaultLog {
    /// A host has a server and a client in one process, and both see a refusal.
    side: &'static str,
    counts: FxHashMap<(&'static str, &'static str, bool), u64>,
}

impl FaultLog {
    pub(crate) fn new(side: &'static str) -> Self {
        Self { side, counts: FxHashMap::default() }
    }

    /// Faults that the other machine reported are counted apart, so that they cannot hide this machine's own.
    pub(crate) fn note(&mut self, peer: PeerId, fault: &Fault, is_remote: bool) {
        let error = fault.error();
        let (method, reason) = (error.own_method().unwrap_or("other"), error.reason().label());
        counter!("farcall_faults_total", "method" => method, "reason" => reason, "side" => self.side).increment(1);
        let count = self.counts.entry((method, reason, is_remote)).or_default();
        *count += 1;
        // Each of the first mismatches, or unreadable objects, names something else.
        let is_report = (matches!(fault, Fault::Incompatible(_)) || reason == "storage") && *count < 100;
        if 10_u64.pow(count.ilog10()) != *count && !is_report {
            return;
        }
        match error.reason() {
            // A decoder's message may quote the value, which may be a secret.
            Reason::BadValue(_) => tracing::warn!(?peer, count, "`{method}` failed: bad value; its `Fault` says more"),
            Reason::NoTarget => tracing::debug!(?peer, count, "{fault}"),
            Reason::Panicked(_) | Reason::Storage(_) if !is_remote => tracing::error!(?peer, count, "{fault}"),
            _ => tracing::warn!(?peer, count, "{fault}"),
        }
    }
}
