//! `farcall list`.

use farcall::{Delivery, FieldInfo, Holders, MethodInfo, TypeInfo};
use serde::Serialize;

use crate::{
    failure::{Failure, Outcome},
    output::Output,
    world::World,
};

#[derive(clap::Args)]
#[group(id = "list")]
pub(crate) struct Args {
    /// Only these types
    #[arg(value_name = "TYPE")]
    types: Vec<String>,
}

pub(crate) fn run(world: &World<'_>, args: &Args, output: Output) -> Outcome {
    let types: Vec<_> = match &args.types[..] {
        [] => world.types().iter().collect(),
        names => names.iter().map(|name| Ok(&world.types()[world.find_type(name)?])).collect::<Outcome<_>>()?,
    };
    if output.is_json {
        return output.json(serde_json::to_string(&types).map_err(Failure::file)?);
    }
    for (index, info) in types.into_iter().enumerate() {
        if index > 0 {
            output.line("")?;
        }
        print_type(info, output)?;
    }
    Ok(())
}

fn print_type(info: &TypeInfo, output: Output) -> Outcome {
    let print = |indent: &str, doc: &str, item: String, mut rules: Vec<String>, aliases: &[String]| {
        for line in doc.lines() {
            output.line(format_args!("{indent}/// {line}"))?;
        }
        rules.extend(aliases.iter().map(|alias| format!("alias = {alias}")));
        let rules = if rules.is_empty() { String::new() } else { format!("  [{}]", rules.join(", ")) };
        output.line(format_args!("{indent}{item}{rules}"))
    };
    print("", &info.doc, info.name.clone(), Vec::from_iter(info.singleton.then(|| "singleton".into())), &info.aliases)?;
    for field in &info.fields {
        print("  ", &field.doc, format!("{}: {}", field.name, field.type_name), field_rules(field), &field.aliases)?;
    }
    for method in &info.methods {
        print("  ", &method.doc, format!("fn {method}"), method_rules(method), &method.aliases)?;
    }
    Ok(())
}

/// Returns a rule's value as it is written in the attribute.
pub(crate) fn spelling(rule: impl Serialize) -> String {
    serde_json::to_string(&rule).unwrap_or_default().trim_matches('"').into()
}

pub(crate) fn field_rules(field: &FieldInfo) -> Vec<String> {
    let holders = (field.holders != Holders::Everyone).then(|| format!("{}_only", spelling(field.holders)));
    holders.into_iter().chain(field.latest.then(|| "latest".into())).collect()
}

fn method_rules(method: &MethodInfo) -> Vec<String> {
    let rules = [
        Some(format!("to = {}", spelling(method.to))),
        Some(format!("from = {}", spelling(method.from))),
        (method.delivery != Delivery::Reliable).then(|| spelling(method.delivery)),
        method.event.as_ref().map(|event| format!("event = {event}")),
        method.channel.as_ref().map(|channel| format!("channel = {channel}")),
        method.rate.map(|rate| format!("rate = {rate}")),
        method.guarded.then(|| "allow_if".into()),
        method.allow_non_finite.then(|| "allow_non_finite".into()),
    ];
    rules.into_iter().flatten().collect()
}
