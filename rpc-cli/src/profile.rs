//! `farcall profile`.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use farcall_core::internal::inspect::Observed;

use crate::{
    failure::Outcome,
    output::Output,
    recording::Recording,
    session::{JoinOptions, Session, is_address},
    stop,
    value::Datum,
    world::World,
};

const LIVE_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(id = "profile")]
pub(crate) struct Args {
    /// How much to measure [default: 10s of a server, or all of a file]
    #[arg(long = "for", value_name = "TIME", value_parser = stop::parse_time)]
    time: Option<Duration>,
    /// Print only this many of the costliest
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

pub(crate) fn run(source: &str, join_options: &JoinOptions, args: &Args, output: Output) -> Outcome {
    if is_address(source) {
        let mut session = join_options.join(source, None, output)?;
        stop::catch_signals()?;
        return live(&mut session, args, output);
    }
    let mut recording = Recording::open(Path::new(source))?;
    let mut costs = Costs::default();
    while recording.step().is_some() && args.time.is_none_or(|time| recording.position() <= time) {
        costs.count(&mut recording.world()?);
    }
    costs.print(recording.position().min(args.time.unwrap_or(Duration::MAX)), args.top, output)?;
    recording.finish(output)
}

pub(crate) fn live(session: &mut Session, args: &Args, output: Output) -> Outcome {
    let time = args.time.unwrap_or(LIVE_TIME);
    let started = Instant::now();
    output.note(format_args!("measuring for {}; Ctrl-C ends it sooner", humantime::format_duration(time)));
    let mut costs = Costs::default();
    let mut outcome = Ok(());
    while outcome.is_ok() && !stop::is_due(started, Some(time)) {
        outcome = session.step();
        costs.count(&mut session.world()?);
    }
    costs.print(started.elapsed(), args.top, output)?;
    outcome
}

#[derive(Default)]
struct Cost {
    count: usize,
    /// A quantized field can take less than a byte.
    bits: usize,
}

impl Cost {
    fn bytes(&self) -> usize {
        self.bits.div_ceil(8)
    }
}

/// The costs, by name and kind. An index would not do as the key, because each world of a recording has its own schema.
#[derive(Default)]
struct Costs(BTreeMap<(String, &'static str), Cost>);

impl Costs {
    fn add(&mut self, name: String, kind: &'static str, bits: usize) {
        let cost = self.0.entry((name, kind)).or_default();
        cost.count += 1;
        cost.bits += bits;
    }

    fn count(&mut self, world: &mut World<'_>) {
        for observed in world.inspector.take_events() {
            let type_info = &world.types()[observed.type_index];
            let mut bits = observed.bits;
            match &observed.what {
                Observed::Called { method, .. } => {
                    self.add(format!("{}.{}", type_info.name, type_info.methods[*method].name), "method", bits);
                }
                Observed::Changed(fields) => {
                    // A change that repeats the one before takes less than its fields, and they share the saving.
                    let listed = fields.iter().map(|entry| entry.bits).sum::<usize>().max(observed.bits).max(1);
                    for entry in fields {
                        let share = (entry.bits as u64 * observed.bits as u64 / listed as u64) as usize;
                        self.add(format!("{}.{}", type_info.name, type_info.fields[entry.field].name), "field", share);
                        bits -= share;
                    }
                    self.add(type_info.name.clone(), "overhead", bits);
                }
                Observed::Appeared(_) => self.add(type_info.name.clone(), "appearing", bits),
                _ => self.add(type_info.name.clone(), "overhead", bits),
            }
        }
    }

    fn print(&self, time: Duration, top: Option<usize>, output: Output) -> Outcome {
        let seconds = time.as_millis() as f64 / 1e3;
        let total = self.0.values().map(Cost::bytes).sum::<usize>();
        let mut costs: Vec<_> = self.0.iter().collect();
        costs.sort_by_key(|(_, cost)| Reverse(cost.bits));
        costs.truncate(top.unwrap_or(usize::MAX));
        if output.is_json {
            let costs = costs.iter().map(|((name, kind), cost)| {
                let count = Datum::count(cost.count);
                let bytes = Datum::count(cost.bytes());
                Datum::record([
                    ("name", Datum::text(name)),
                    ("kind", Datum::text(kind)),
                    ("count", count),
                    ("bytes", bytes),
                ])
            });
            let costs = Datum::List(costs.collect());
            let report = [("seconds", Datum::F64(seconds)), ("bytes", Datum::count(total)), ("costs", costs)];
            return output.json(Datum::record(report));
        }
        let mut rows = vec![["bytes", "share", "bytes/s", "count", "each", "kind", "name"].map(String::from)];
        for ((name, kind), cost) in costs {
            let (count, bytes) = (cost.count, cost.bytes());
            rows.push([
                bytes.to_string(),
                format!("{:.1}%", 100.0 * bytes as f64 / total.max(1) as f64),
                if seconds > 0.0 { format!("{:.0}", bytes as f64 / seconds) } else { "-".into() },
                count.to_string(),
                format!("{:.1}", bytes as f64 / count as f64),
                kind.to_string(),
                name.clone(),
            ]);
        }
        output.table(&rows, 0..5)?;
        output.line(format_args!("{total} bytes in {seconds:.1} s, not counting packet headers"))
    }
}
