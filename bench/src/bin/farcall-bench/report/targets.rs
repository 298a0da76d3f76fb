//! The targets, and whether a run meets them.

use std::fmt;

use super::{Results, Spread};
use crate::workloads::{fanout, flood};

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

use Bound::{AtLeast, AtMost};

impl Bound {
    pub fn holds_for(self, value: f64) -> bool {
        match self {
            AtLeast(min) => value >= min,
            AtMost(max) => value <= max,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            AtLeast(min) => format!(">= {min}"),
            AtMost(max) => format!("<= {max}"),
        })
    }
}

/// Targets for farcall's figure divided by the best figure of the listed contestants.
pub const AGAINST_PEERS: &[(&str, &str, &[&str], Bound)] = &[
    ("oneway", "calls_per_s", &["tarpc", "irpc", "renet"], AtLeast(2.0)),
    ("pipelined", "calls_per_s", &["tarpc", "irpc", "renet"], AtLeast(1.0)),
    ("tasks", "calls_per_s", &["tarpc"], AtLeast(2.0)),
    ("roundtrip", "p50_us", &["tarpc", "irpc", "renet"], AtMost(1.1)),
    ("fanout", "game_thread_ms", &["renet"], AtMost(0.15)),
    ("fanout", "total_cpu_ms", &["renet"], AtMost(1.1)),
];

pub fn has_peer_target(workload: &str) -> bool {
    AGAINST_PEERS.iter().any(|(name, ..)| *name == workload)
}

/// The most instructions that a one-way call may cost the server.
const ONEWAY_INSTRUCTIONS: Bound = AtMost(400.0);

/// Targets for one of farcall's figures divided by another.
const AGAINST_ITSELF: &[(&str, &str, &str, Bound)] = &[
    ("methods", "calls_per_s_at_10", "calls_per_s_at_1000", AtMost(1.5)),
    ("objects", "calls_per_s_at_1000", "calls_per_s_at_100000", AtMost(1.5)),
    ("busy_objects", "calls_per_s_at_1000", "calls_per_s_at_100000", AtMost(1.5)),
    ("tick", "tick_us_at_100000", "tick_us_at_0", AtMost(1.25)),
    ("crowd", "game_thread_ms_at_1000", "game_thread_ms_at_200", AtMost(6.0)),
    ("crowd", "total_cpu_ms_at_1000", "total_cpu_ms_at_200", AtMost(6.0)),
    ("flood", "flooded_p99_ms", "quiet_p99_ms", AtMost(2.0)),
    (flood::RAISED, "flooded_p99_ms", "quiet_p99_ms", AtMost(2.0)),
];

/// Targets for one of farcall's figures divided by the same figure of another workload.
const AGAINST_WORKLOADS: &[(&str, &str, &str, Bound)] =
    &[(fanout::QUANTIZED, "game_thread_ms", "fanout", AtMost(2.0)), ("awaited", "p50_us", "roundtrip", AtMost(3.0))];

/// Targets for each of farcall's figures whose metric starts with the given text.
const ABSOLUTE: &[(&str, Bound)] = &[
    ("kib_per_connection", AtMost(50.0)),
    ("overhead_bytes", AtMost(4.0)),
    ("body_bytes_precision", AtMost(5.0)),
    ("body_bytes_", AtMost(32.0)),
    ("fresh_share_precision", AtLeast(0.99)),
    ("slot_bytes", AtMost(16.0)),
    ("map_value_bytes", AtMost(12.0)),
    ("change_us_", AtMost(10.0)),
    ("player_up_kb_per_s", AtMost(10.0)),
    ("player_down_kb_per_s", AtMost(25.0)),
    ("replay_poll_ms", AtMost(0.2)),
    ("peak_mib", AtMost(64.0)),
    ("views_tick_ms", AtMost(2.0)),
    // The target is zero to one decimal place, because QUIC allocates for each packet, and many calls share a packet.
    ("allocations", AtMost(0.05)),
    ("up_ms", AtMost(100.0)),
    ("down_ms", AtMost(100.0)),
    ("p99_ms", AtMost(150.0)),
    ("held_ms", AtMost(2.0)),
    ("refusal_ms", AtMost(1_000.0)),
    ("time_growth", AtMost(12.0)),
    ("heap_growth", AtMost(12.0)),
    ("age_ms_capped_latest", AtMost(600.0)),
    ("call_ms_capped_latest", AtMost(400.0)),
    ("call_ms_capped_reliable", AtMost(600.0)),
    ("share_", AtLeast(0.25)),
    ("recovery_ms", AtMost(1_000.0)),
];

/// farcall's figures whose metric begins so may be 1.2 times renet's, or 30 ms more, whichever is larger.
const CLOSE_TO_RENET: &[&str] = &["age_ms_loss", "age_ms_jitter"];

/// A contestant that loses updates does less work, so its CPU time counts only if it delivers this share.
const DELIVERED: Bound = AtLeast(0.98);

pub(super) struct Verdict {
    pub workload: &'static str,
    pub what: String,
    pub value: Spread,
    pub bound: Bound,
}

/// Judges a run. A target is left out if the run lacks its figure.
pub(super) fn verdicts(results: &Results) -> Vec<Verdict> {
    let against_peers = AGAINST_PEERS.iter().filter_map(|&(workload, metric, peers, bound)| {
        let figures = peers.iter().filter_map(|peer| Some((peer, results.series(workload, peer, metric)?)));
        let (peer, best) =
            figures.reduce(|a, b| if (a.1.median() > b.1.median()) == matches!(bound, AtLeast(_)) { a } else { b })?;
        let value = results.series(workload, "farcall", metric)?.ratio_to(best);
        Some(Verdict { workload, what: format!("{metric}, farcall / {peer}"), value, bound })
    });
    let against_itself = AGAINST_ITSELF.iter().filter_map(|&(workload, over, under, bound)| {
        let value = results.series(workload, "farcall", over)?.ratio_to(results.series(workload, "farcall", under)?);
        Some(Verdict { workload, what: format!("{over} / {under}"), value, bound })
    });
    let absolute = results.0.iter().filter_map(|it| {
        let bound = if it.metric.starts_with("delivered_share") {
            DELIVERED
        } else if (it.workload, it.metric.as_str()) == ("oneway", "server_instructions") {
            ONEWAY_INSTRUCTIONS
        } else {
            ABSOLUTE.iter().find(|(start, _)| it.contestant == "farcall" && it.metric.starts_with(start))?.1
        };
        let what = format!("{}, {}", it.metric, it.contestant);
        Some(Verdict { workload: it.workload, what, value: it.spread(), bound })
    });
    let close_to_renet = results.0.iter().filter_map(|it| {
        CLOSE_TO_RENET.iter().find(|start| it.contestant == "farcall" && it.metric.starts_with(*start))?;
        let renet = results.get(it.workload, "renet", &it.metric)?;
        let bound = AtMost((renet * 1.2).max(renet + 30.0).floor());
        Some(Verdict { workload: it.workload, what: format!("{}, farcall", it.metric), value: it.spread(), bound })
    });
    let against_workloads = AGAINST_WORKLOADS.iter().filter_map(|&(workload, metric, other, bound)| {
        let value = results.series(workload, "farcall", metric)?.ratio_to(results.series(other, "farcall", metric)?);
        Some(Verdict { workload, what: format!("{metric}, against {other}"), value, bound })
    });
    against_peers.chain(close_to_renet).chain(against_itself).chain(against_workloads).chain(absolute).collect()
}
