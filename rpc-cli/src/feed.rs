//! Prints sightings, a line each, for `watch` and `replay`.

use std::collections::HashMap;

use farcall::{AnyId, PeerId};
use farcall_core::tools::{Seen, SeenField, Sighting};

use crate::{
    failure::Outcome,
    filter::Filter,
    output::Output,
    value::{Datum, Named, Shape, Shown},
    world::World,
};

pub(crate) struct Feed {
    pub(crate) filter: Filter,
    output: Output,
    /// How many more lines may be printed.
    left: Option<u64>,
    /// The types of each object's parts, which the world has forgotten by the time its end is printed.
    parts: HashMap<AnyId, Vec<usize>>,
}

impl Feed {
    pub(crate) fn new(filter: Filter, count: Option<u64>, output: Output) -> Self {
        Self { filter, output, left: count, parts: HashMap::new() }
    }

    /// Starts from the world as it is.
    pub(crate) fn enter(&mut self, world: &World<'_>) {
        self.parts = world.objects().keys().map(|&id| (id, world.parts(id).collect())).collect();
        self.filter.aim(world);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.left == Some(0)
    }

    /// Prints what the last poll saw.
    pub(crate) fn print(&mut self, world: &mut World<'_>) -> Outcome {
        self.filter.aim(world);
        for mut sighting in world.inspector.take_sightings() {
            let parts = self.parts_concerned(&sighting);
            if !self.is_full()
                && self.filter.wants_object(sighting.object, parts.into_iter(), world)
                && self.filter.narrow(&mut sighting, world)
            {
                print(&sighting, Shown { world, output: self.output })?;
                self.left = self.left.map(|left| left - 1);
            }
        }
        Ok(())
    }

    fn parts_concerned(&mut self, &Sighting { object, of, ref what, .. }: &Sighting) -> Vec<usize> {
        let parts = self.parts.entry(object).or_default();
        match what {
            Seen::Appeared(_) if !parts.contains(&of) => parts.push(of),
            Seen::Detached => parts.retain(|&part| part != of),
            Seen::NewOwner(_) => return parts.clone(),
            Seen::Despawned | Seen::OutOfSight => return self.parts.remove(&object).unwrap_or_default(),
            _ => {}
        }
        vec![of]
    }
}

fn print(sighting: &Sighting, shown: Shown<'_>) -> Outcome {
    let of = &shown.world.types()[sighting.of];
    let of_fields = |fields: &[SeenField]| {
        let named = Named(fields.iter().map(|seen| shown.field(sighting.of, seen.field, &seen.value)).collect());
        (named.to_text(), vec![("fields", named.into_json())])
    };
    let (kind, (text, details)) = match &sighting.what {
        Seen::Appeared(fields) => ("appeared", of_fields(fields)),
        Seen::Changed(fields) => ("changed", of_fields(fields)),
        Seen::Called { method, caller, args } => {
            ("called", of_call(&of.methods[*method], *caller, Datum::of(args), shown))
        }
        Seen::NewOwner(owner) => ("new_owner", (shown.peer(*owner), vec![("owner", Datum::Text(shown.peer(*owner)))])),
        Seen::Detached => ("detached", Default::default()),
        Seen::Despawned => ("despawned", Default::default()),
        Seen::OutOfSight => ("out_of_sight", Default::default()),
    };
    let (time, label) = (sighting.sent.as_millis() as f64 / 1e3, shown.world.label_as(sighting.object, sighting.of));
    if !shown.output.is_json {
        return shown.output.line(format_args!("{time:9.3}  {label} {kind} {text}"));
    }
    let common = [
        ("time", Datum::F64(time)),
        ("kind", Datum::text(kind)),
        ("id", Datum::Text(shown.object(sighting.object))),
        ("label", Datum::Text(label)),
        ("type", Datum::text(&of.name)),
        ("bytes", Datum::count(sighting.bytes)),
    ];
    shown.output.json(Datum::record(common.into_iter().chain(details)))
}

fn of_call(
    method: &farcall::MethodInfo,
    caller: PeerId,
    args: Datum,
    shown: Shown<'_>,
) -> (String, Vec<(&'static str, Datum)>) {
    let args = Named(match args {
        Datum::List(values) => (method.args.iter().zip(values))
            .map(|(arg, value)| (arg.name.clone(), shown.value(value, &Shape::of(&arg.type_name))))
            .collect(),
        unreadable => vec![("args".into(), unreadable)],
    });
    let event = method.event.as_ref().map(|event| format!(" [{event}]")).unwrap_or_default();
    let by = if caller == PeerId::SERVER { String::new() } else { format!(" by {}", shown.peer(caller)) };
    let text = format!("{}({}){event}{by}", method.name, args.to_text());
    let details = vec![
        ("method", Datum::text(&method.name)),
        ("event", method.event.as_ref().map_or(Datum::Null, Datum::text)),
        ("caller", Datum::Text(shown.peer(caller))),
        ("args", args.into_json()),
    ];
    (text, details)
}
