//! `farcall objects`.

use farcall::AnyId;
use farcall_core::internal::inspect::ObservedPart;

use crate::{
    failure::Outcome,
    output::Output,
    value::{Datum, NamedValues, ValueFormatter},
    world::World,
};

#[derive(clap::Args)]
#[group(id = "objects")]
pub(crate) struct Args {
    /// Only objects that have a part of one of these types
    #[arg(value_name = "TYPE")]
    types: Vec<String>,
    /// Only the objects that this client owns
    #[arg(long)]
    mine: bool,
}

pub(crate) fn run(world: &World<'_>, args: &Args, output: Output) -> Outcome {
    let types = args.types.iter().map(|name| world.find_type(name)).collect::<Outcome<Vec<_>>>()?;
    let has_type = |id| types.is_empty() || world.parts(id).any(|type_index| types.contains(&type_index));
    print(world, |id| has_type(id) && (!args.mine || world.is_mine(id)), output)
}

pub(crate) fn print(world: &World<'_>, is_wanted: impl Fn(AnyId) -> bool, output: Output) -> Outcome {
    let formatter = ValueFormatter { world, output };
    let name = |part: &ObservedPart| world.types()[part.type_index].name.as_str();
    let fields = |part: &ObservedPart| {
        NamedValues(part.fields.iter().map(|(&field, value)| formatter.field(part.type_index, field, value)).collect())
    };
    let objects = world.objects().iter().filter(|&(&id, _)| is_wanted(id));
    if output.is_json {
        let objects = objects.map(|(&id, object)| {
            let parent = object.parent.map(|parent| ("parent", Datum::Text(formatter.object(parent))));
            let members = [
                ("id", Datum::Text(formatter.object(id))),
                ("label", Datum::Text(world.label(id))),
                ("owner", Datum::Text(formatter.peer(object.owner))),
                ("mine", Datum::Bool(world.is_mine(id))),
                ("parts", Datum::record(object.parts.iter().map(|part| (name(part), fields(part).into_json())))),
            ];
            Datum::record(members.into_iter().chain(parent))
        });
        return output.json(Datum::List(objects.collect()));
    }
    let mut rows = Vec::new();
    for (&id, object) in objects {
        let owner = formatter.peer(object.owner) + if world.is_mine(id) { " (me)" } else { "" };
        let parent = object.parent.map(|parent| format!(" in {}", world.label(parent))).unwrap_or_default();
        for (index, part) in object.parts.iter().enumerate() {
            rows.push(match index {
                0 => [world.label(id) + &parent, owner.clone(), fields(part).to_text()],
                _ => [format!("  + {}", name(part)), String::new(), fields(part).to_text()],
            });
        }
    }
    if rows.is_empty() {
        output.note("no such object is in sight");
    }
    output.table(&rows, 0..0)
}
