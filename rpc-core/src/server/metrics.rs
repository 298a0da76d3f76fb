//! The server's counters and gauges, which an operator reads through the `metrics` crate.

use std::{mem, time::Duration};

use metrics::{counter, gauge, histogram};

use crate::{
    schema::{Method, registry},
    types::{MethodIndex, Table},
};

const EXPORT_PERIOD: Duration = Duration::from_secs(1);

/// The calls of one method in one direction, since the last export.
#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    calls: u64,
    bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    In,
    Out,
}

/// Counts calls with plain additions on the hot path, and passes the totals to the `metrics` recorder once a second.
pub(super) struct Metrics {
    by_method: Table<MethodIndex, [Traffic; 2]>,
    exported_at: Option<Duration>,
}

impl Metrics {
    pub(super) fn new() -> Self {
        Self { by_method: registry().methods.iter().map(|_| Default::default()).collect(), exported_at: None }
    }

    /// A method's counters, for prefetching.
    #[inline]
    pub(super) fn counters(&self, method: MethodIndex) -> &[Traffic; 2] {
        &self.by_method[method]
    }

    #[inline]
    pub(super) fn count(&mut self, method: &Method, direction: Direction, calls: usize, bytes: usize) {
        let traffic = &mut self.by_method[method.index][direction as usize];
        traffic.calls += calls as u64;
        traffic.bytes += bytes as u64;
    }

    /// Counts the bytes that connections have received and sent, with all of QUIC's overhead.
    pub(super) fn count_traffic([received, sent]: [u64; 2]) {
        counter!("farcall_bytes_total", "direction" => "in").increment(received);
        counter!("farcall_bytes_total", "direction" => "out").increment(sent);
    }

    pub(super) fn time_in_poll(took: Duration) {
        histogram!("farcall_poll_seconds").record(took);
    }

    pub(super) fn is_due(&self, now: Duration) -> bool {
        self.exported_at.is_none_or(|last| now >= last + EXPORT_PERIOD)
    }

    pub(super) fn export(&mut self, now: Duration, peers: usize, objects: usize, backlog_bytes: usize) {
        self.exported_at = Some(now);
        gauge!("farcall_peers").set(peers as f64);
        gauge!("farcall_objects").set(objects as f64);
        gauge!("farcall_backlog_bytes").set(backlog_bytes as f64);
        for method in registry().methods.iter() {
            for (direction, traffic) in ["in", "out"].into_iter().zip(mem::take(&mut self.by_method[method.index])) {
                if traffic.calls > 0 {
                    let labels = [("method", method.name.as_str()), ("direction", direction)];
                    counter!("farcall_calls_total", &labels).increment(traffic.calls);
                    counter!("farcall_call_bytes_total", &labels).increment(traffic.bytes);
                }
            }
        }
    }
}
