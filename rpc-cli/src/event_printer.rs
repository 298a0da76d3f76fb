//! Prints what the client observes, one line for each event, for `watch` and `replay`.

use std::collections::HashMap;

use farcall::{AnyId, PeerId};
use farcall_core::internal::inspect::{Observed, ObservedEvent, ObservedField};

use crate::{
    failure::Outcome,
    filter::Filter,
    output::Output,
    value::{Datum, NamedValues, ValueFormatter},
    world::World,
};

pub(crate) struct EventPrinter {
    pub(crate) filter: Filter,
    output: Output,
    /// How many more lines may be printed.
    lines_left: Option<u64>,
    /// The type indices of each object's parts. They are kept here because the world has already forgotten an object
    /// when its removal is printed.
    parts: HashMap<AnyId, Vec<usize>>,
}

impl EventPrinter {
    pub(crate) fn new(filter: Filter, count: Option<u64>, output: Output) -> Self {
        Self { filter, output, lines_left: count, parts: HashMap::new() }
    }

    /// Starts to follow a world, from the objects that it has now.
    pub(crate) fn start_world(&mut self, world: &World<'_>) {
        self.parts = world.objects().keys().map(|&id| (id, world.parts(id).collect())).collect();
        self.filter.resolve_targets(world);
    }

    pub(crate) fn is_done(&self) -> bool {
        self.lines_left == Some(0)
    }

    /// Prints the events of the last poll.
    pub(crate) fn print(&mut self, world: &mut World<'_>) -> Outcome {
        self.filter.resolve_targets(world);
        for mut observed in world.inspector.take_events() {
            let parts = self.affected_parts(&observed);
            if !self.is_done()
                && self.filter.wants_object(observed.object, parts.into_iter(), world)
                && self.filter.narrow(&mut observed, world)
            {
                print(&observed, ValueFormatter { world, output: self.output })?;
                self.lines_left = self.lines_left.map(|lines_left| lines_left - 1);
            }
        }
        Ok(())
    }

    /// Updates `parts` with the event, and returns the type indices of the parts that the event is about.
    fn affected_parts(&mut self, observed: &ObservedEvent) -> Vec<usize> {
        let type_index = observed.type_index;
        let parts = self.parts.entry(observed.object).or_default();
        match observed.what {
            Observed::Appeared(_) if !parts.contains(&type_index) => parts.push(type_index),
            Observed::Detached => parts.retain(|&part| part != type_index),
            Observed::NewOwner(_) | Observed::NewParent(_) => return parts.clone(),
            Observed::Despawned | Observed::OutOfSight => {
                return self.parts.remove(&observed.object).unwrap_or_default();
            }
            _ => {}
        }
        vec![type_index]
    }
}

fn print(observed: &ObservedEvent, formatter: ValueFormatter<'_>) -> Outcome {
    let type_info = &formatter.world.types()[observed.type_index];
    let describe_fields = |fields: &[ObservedField]| {
        let named = NamedValues(
            fields.iter().map(|entry| formatter.field(observed.type_index, entry.field, &entry.value)).collect(),
        );
        (named.to_text(), vec![("fields", named.into_json())])
    };
    let (kind, (text, details)) = match &observed.what {
        Observed::Appeared(fields) => ("appeared", describe_fields(fields)),
        Observed::Changed(fields) => ("changed", describe_fields(fields)),
        Observed::Called { method, caller, args } => {
            ("called", describe_call(&type_info.methods[*method], *caller, Datum::decode(args), formatter))
        }
        Observed::NewOwner(owner) => {
            ("new_owner", (formatter.peer(*owner), vec![("owner", Datum::Text(formatter.peer(*owner)))]))
        }
        Observed::NewParent(parent) => {
            let text = parent.map_or_else(|| "none".into(), |parent| formatter.world.label(parent));
            ("new_parent", (text, vec![("parent", parent.map_or(Datum::Null, |it| Datum::Text(formatter.object(it))))]))
        }
        Observed::Detached => ("detached", Default::default()),
        Observed::Despawned => ("despawned", Default::default()),
        Observed::OutOfSight => ("out_of_sight", Default::default()),
    };
    let time = observed.sent.as_millis() as f64 / 1e3;
    let label = formatter.world.label_as(observed.object, observed.type_index);
    if !formatter.output.is_json {
        return formatter.output.line(format_args!("{time:9.3}  {label} {kind} {text}"));
    }
    let common = [
        ("time", Datum::F64(time)),
        ("kind", Datum::text(kind)),
        ("id", Datum::Text(formatter.object(observed.object))),
        ("label", Datum::Text(label)),
        ("type", Datum::text(&type_info.name)),
        ("bytes", Datum::count(observed.bits.div_ceil(8))),
    ];
    formatter.output.json(Datum::record(common.into_iter().chain(details)))
}

fn describe_call(
    method: &farcall::MethodInfo,
    caller: PeerId,
    args: Datum,
    formatter: ValueFormatter<'_>,
) -> (String, Vec<(&'static str, Datum)>) {
    let args = NamedValues(match args {
        Datum::List(values) => (method.args.iter().zip(values))
            .map(|(arg, value)| (arg.name.clone(), formatter.value(value, &arg.type_name, &arg.shape)))
            .collect(),
        unreadable => vec![("args".into(), unreadable)],
    });
    let event = method.event.as_ref().map(|event| format!(" [{event}]")).unwrap_or_default();
    let by = if caller == PeerId::SERVER { String::new() } else { format!(" by {}", formatter.peer(caller)) };
    let text = format!("{}({}){event}{by}", method.name, args.to_text());
    let details = vec![
        ("method", Datum::text(&method.name)),
        ("event", method.event.as_ref().map_or(Datum::Null, Datum::text)),
        ("caller", Datum::Text(formatter.peer(caller))),
        ("args", args.into_json()),
    ];
    (text, details)
}
