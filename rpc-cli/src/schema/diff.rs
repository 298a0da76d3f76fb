//! `farcall schema diff`.

use super::{
    changes::{self, Change, Effect},
    dump::Dump,
};
use crate::{
    failure::{Code, Failure, Outcome},
    output::Output,
    value::Datum,
};

pub(super) fn run(old: &Dump, new: &Dump, output: Output) -> Outcome {
    let mut changes = changes::between(old, new)?;
    for Change { item, .. } in changes.extract_if(.., |change| change.effect == Effect::NotCompared) {
        output.note(format_args!("the schema cannot see all of `{item}`, so check it for changes yourself"));
    }
    let breaks = changes.iter().filter(|change| change.effect < Effect::Note).count();
    if output.is_json {
        let listed = Datum::List(changes.iter().map(to_json).collect());
        output.json(Datum::record([("compatible", Datum::Bool(breaks == 0)), ("changes", listed)]))?;
    } else if changes.is_empty() {
        output.line("no changes")?;
    } else {
        for group in changes.chunk_by(|one, other| one.effect == other.effect) {
            output.line(heading(group[0].effect))?;
            for change in group {
                output.line(format_args!("  {}", change.what))?;
            }
        }
    }
    match breaks {
        0 => Ok(()),
        1 => Err(Failure::new(Code::Failed, "1 breaking change")),
        _ => Err(Failure::new(Code::Failed, format_args!("{breaks} breaking changes"))),
    }
}

fn heading(effect: Effect) -> &'static str {
    match effect {
        Effect::BreaksBoth => "Breaks old clients on a new server, and new clients on an old server:",
        Effect::BreaksOldClients => "Breaks old clients on a new server:",
        Effect::BreaksNewClients => "Breaks new clients on an old server:",
        Effect::Note | Effect::NotCompared => "Notes:",
        Effect::Compatible => "Compatible:",
    }
}

fn to_json(change: &Change) -> Datum {
    let (level, sides): (_, &[&str]) = match change.effect {
        Effect::BreaksBoth => ("break", &["old_clients", "new_clients"]),
        Effect::BreaksOldClients => ("break", &["old_clients"]),
        Effect::BreaksNewClients => ("break", &["new_clients"]),
        Effect::Note | Effect::NotCompared => ("note", &[]),
        Effect::Compatible => ("compatible", &[]),
    };
    Datum::record([
        ("level", Datum::text(level)),
        ("item", Datum::text(&change.item)),
        ("breaks", Datum::List(sides.iter().map(Datum::text).collect())),
        ("what", Datum::text(&change.what)),
    ])
}
