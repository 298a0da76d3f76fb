//! The figures and the targets, as text.

use super::{Results, short, targets::verdicts};
use crate::plan::CONTESTANTS;

pub fn table(results: &Results) -> String {
    let row = |workload: &str, metric: &str, cell: &dyn Fn(&str) -> String| {
        let cells: String = CONTESTANTS.iter().map(|contestant| format!("{:>9}", cell(contestant))).collect();
        format!("{workload:<14}{metric:<36}{cells}").trim_end().to_owned()
    };
    let mut lines = vec![row("workload", "metric", &str::to_owned)];
    for series in &results.0 {
        let cell = |name: &str| results.get(series.workload, name, &series.metric).map(short).unwrap_or_default();
        let line = row(series.workload, &series.metric, &cell);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.push(format!("\n{:<14}{:<50}{:>9}  {:<9}holds", "workload", "target", "value", "bound"));
    for it in verdicts(results) {
        let holds = if it.bound.holds_for(it.value) { "yes" } else { "NO" };
        lines.push(format!("{:<14}{:<50}{:>9}  {:<9}{holds}", it.workload, it.what, short(it.value), it.bound));
    }
    lines.join("\n") + "\n"
}
