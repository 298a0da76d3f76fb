//! `farcall list`.

use std::collections::BTreeMap;

use farcall::{Delivery, FieldInfo, Holders, MethodInfo, TypeInfo};
use farcall_core::internal::inspect::{Definitions, Shape};
use serde::Serialize;

use crate::{
    failure::{Failure, Outcome},
    output::Output,
    shapes::AsRust,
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
    for (index, info) in types.iter().enumerate() {
        if index > 0 {
            output.line("")?;
        }
        print_type(info, output)?;
    }
    for (name, shape) in reached_definitions(&types, &world.schema().shapes) {
        if !is_result(name, shape) {
            output.line("")?;
            print_definition(name, shape, output)?;
        }
    }
    Ok(())
}

/// Returns the structs and enums that the types' fields, arguments and replies contain.
fn reached_definitions<'a>(types: &[&TypeInfo], definitions: &'a Definitions) -> BTreeMap<&'a String, &'a Shape> {
    let fields = types.iter().flat_map(|info| &info.fields).map(|field| &field.shape);
    let methods = types.iter().flat_map(|info| &info.methods);
    let calls = methods.flat_map(|method| method.args.iter().map(|arg| &arg.shape).chain([&method.returns_shape]));
    // One walk over all of them visits each definition only once.
    let all = Shape::Tuple(fields.chain(calls).cloned().collect());
    let definition =
        |shape: &Shape| if let Shape::Named(name) = shape { definitions.get_key_value(name) } else { None };
    all.descendants(definitions).filter_map(definition).collect()
}

/// The name of a `Result` already says what it holds.
fn is_result(name: &str, shape: &Shape) -> bool {
    name.starts_with("Result<")
        && matches!(shape, Shape::Enum(variants) if variants.iter().map(|variant| &variant.name).eq(["Ok", "Err"]))
}

fn print_definition(name: &str, shape: &Shape, output: Output) -> Outcome {
    let (keyword, items): (_, Vec<_>) = match shape {
        Shape::Struct(members) => ("struct", members.iter().map(|member| AsRust(member).to_string()).collect()),
        Shape::Enum(variants) => ("enum", variants.iter().map(|variant| AsRust(variant).to_string()).collect()),
        other => return output.line(format_args!("type {name} = {};", AsRust(other))),
    };
    output.line(format_args!("{keyword} {name} {{"))?;
    for item in items {
        output.line(format_args!("  {item},"))?;
    }
    output.line("}")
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
        let mut rules = field_rules(field);
        rules.extend(field.precision.map(|precision| format!("precision = {precision}")));
        rules.extend(field.rewind.then(|| "rewind".into()));
        print("  ", &field.doc, format!("{}: {}", field.name, field.type_name), rules, &field.aliases)?;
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

/// Returns the rules of a field on which two builds must agree.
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
        method.predict.then(|| "predict".into()),
        method.pace.map(|pace| format!("pace = {pace}")),
        method.guarded.then(|| "allow_if".into()),
        method.allow_non_finite.then(|| "allow_non_finite".into()),
    ];
    rules.into_iter().flatten().collect()
}
