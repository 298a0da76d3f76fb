//! Reports faults to the operator, through `tracing` and `metrics`.

use metrics::counter;
use rustc_hash::FxHashMap;

use super::fault::Fault;
use crate::types::{PeerId, Reason};

/// Logs only the 1st, 10th, 100th and so on fault of each kind, so that no peer can fill the disk.
pub(crate) struct FaultLog {
    /// The metrics label of this side. A listen server has a server and a client in one process, and both see a
    /// refusal.
    side: &'static str,
    counts: FxHashMap<(&'static str, &'static str, bool), u64>,
}

impl FaultLog {
    pub(crate) fn new(side: &'static str) -> Self {
        Self { side, counts: FxHashMap::default() }
    }

    /// Counts a fault, and may log it. Faults that the other machine reported are counted separately, so that they
    /// cannot hide this machine's own faults.
    pub(crate) fn note(&mut self, peer: PeerId, fault: &Fault, is_remote: bool) {
        let error = fault.error();
        let method = error.own_method().unwrap_or("other");
        let reason = error.reason().label();
        counter!("farcall_faults_total", "method" => method, "reason" => reason, "side" => self.side).increment(1);
        let count = self.counts.entry((method, reason, is_remote)).or_default();
        *count += 1;
        // Each incompatibility or storage fault names something different, so the first 100 are all logged.
        let is_always_logged = (matches!(fault, Fault::Incompatible(_)) || reason == "storage") && *count < 100;
        if 10_u64.pow(count.ilog10()) != *count && !is_always_logged {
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
