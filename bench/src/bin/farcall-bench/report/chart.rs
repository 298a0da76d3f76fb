//! An SVG bar chart of each contestant's figure as a multiple of farcall's.

use super::{
    Results, short,
    targets::{AGAINST_PEERS, Bound},
};
use crate::plan::CONTESTANTS;

const WIDTH: u32 = 680;
const ROW: u32 = 22;
const LEFT: f64 = 80.0;
const MAX_BAR: f64 = 460.0;

pub fn chart(results: &Results) -> String {
    let mut shapes = Vec::new();
    let mut y = 0;
    for &(workload, metric, _, bound) in AGAINST_PEERS {
        let Some(ours) = results.get(workload, "farcall", metric) else { continue };
        let bars: Vec<_> =
            CONTESTANTS.iter().filter_map(|&name| Some((name, results.get(workload, name, metric)?))).collect();
        let max = bars.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        let better = if let Bound::AtLeast(_) = bound { "higher" } else { "lower" };
        y += ROW + ROW / 2;
        shapes.push(format!(
            r#"<text x="12" y="{y}" font-weight="bold">{workload}: {metric}, {better} is better</text>"#
        ));
        for (name, value) in bars {
            y += ROW;
            let length = MAX_BAR * value / max;
            let top = y - 13;
            let end = LEFT + length + 6.0;
            let colour = if name == "farcall" { "#1f6feb" } else { "#9aa4af" };
            shapes.extend([
                format!(r#"<text x="12" y="{y}">{name}</text>"#),
                format!(r#"<rect x="{LEFT}" y="{top}" width="{length:.1}" height="16" fill="{colour}"/>"#),
                format!(r#"<text x="{end:.1}" y="{y}">{:.2}× ({})</text>"#, value / ours, short(value)),
            ]);
        }
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{}" font-family="sans-serif" font-size="13">
<title>Each contestant's figure as a multiple of farcall's</title>
<rect width="100%" height="100%" fill="white"/>
{}
</svg>
"#,
        y + ROW,
        shapes.join("\n")
    )
}
