//! The figures and the targets, as text.

use super::{
    Results, short,
    targets::{Verdict, verdicts},
};
use crate::plan::CONTESTANTS;

pub fn table(results: &Results) -> String {
    let row = |workload: &str, metric: &str, cell: &dyn Fn(&str) -> String| {
        let cells: String = CONTESTANTS.iter().map(|contestant| format!("{:>9}", cell(contestant))).collect();
        format!("{workload:<17}{metric:<36}{cells}").trim_end().to_owned()
    };
    let mut lines = vec![row("workload", "metric", &str::to_owned)];
    for series in &results.0 {
        let cell = |name: &str| results.get(series.workload, name, &series.metric).map(short).unwrap_or_default();
        let line = row(series.workload, &series.metric, &cell);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.push(format!("\n{:<17}{:<47}{:>9}  {:<16}{:<9}holds", "workload", "target", "median", "spread", "bound"));
    for Verdict { workload, what, value, bound } in verdicts(results) {
        let holds = if bound.holds_for(value.median) { "yes" } else { "NO" };
        let spread = format!("{} to {}", short(value.low), short(value.high));
        lines.push(format!("{workload:<17}{what:<47}{:>9}  {spread:<16}{bound:<9}{holds}", short(value.median)));
    }
    lines.join("\n") + "\n"
}
