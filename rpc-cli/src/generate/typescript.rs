//! Writes the module that tells the TypeScript client about a game. It holds only types, so none of it ever runs.

use farcall::{Callers, Holders, MethodInfo, RunsOn, TypeInfo};

use super::{
    syntax::{self, Property, Scope},
    value_types::{ValueTypes, or},
};
use crate::schema::dump::Dump;

const HEADER: &str = "// `farcall generate typescript` wrote this file. Run it again when the game's types change.\n";
const IMPORT: &str = "import type * as farcall from \"farcall\";\n";

pub(super) fn module(dump: &Dump) -> String {
    let remote_types = dump.schema.types();
    let mut scope = Scope::default();
    let identifiers: Vec<String> = remote_types.iter().map(|info| scope.identifier(&info.name)).collect();
    let mut values = ValueTypes::new(dump, scope);
    let mut declarations = Vec::new();
    let mut entries = Vec::new();
    for (info, identifier) in remote_types.iter().zip(identifiers) {
        let fields = fields(info, &mut values);
        declarations.push(format!("{}export type {identifier} = {fields};\n", syntax::comment(&info.doc)));
        entries.push(Property { name: &info.name, doc: &info.doc, value: entry(info, identifier, &mut values) });
    }
    declarations.extend(std::iter::from_fn(|| values.next_declaration()));
    let game = format!("/** The type argument of `connect`. */\nexport type Game = {};\n", syntax::object(entries));
    declarations.insert(0, game);
    let body = declarations.join("\n");
    // A project may forbid an import that nothing uses.
    if values.uses_ids() { format!("{HEADER}\n{IMPORT}\n{body}") } else { format!("{HEADER}\n{body}") }
}

fn fields(info: &TypeInfo, values: &mut ValueTypes<'_>) -> String {
    syntax::object(info.fields.iter().filter(|field| field.holders != Holders::Server).map(|field| {
        let value = values.of(&field.shape, &field.type_name);
        let value = if field.holders == Holders::Everyone { value } else { or(value, "undefined") };
        Property { name: &field.name, doc: &field.doc, value }
    }))
}

fn entry(info: &TypeInfo, fields: String, values: &mut ValueTypes<'_>) -> String {
    let outgoing = info.methods.iter().filter(|method| method.from != Callers::Server);
    let incoming = || info.methods.iter().filter(|method| method.to != RunsOn::Server);
    let methods = syntax::object(outgoing.map(|method| {
        // An object with a `then` would pass for a promise, so the client offers that method under another name.
        let name = if method.name == "then" { "then$" } else { &method.name };
        Property { name, doc: &method.doc, value: signature(method, values) }
    }));
    let events = syntax::object(incoming().map(|method| Property {
        name: method.event.as_ref().unwrap_or(&method.name),
        doc: &method.doc,
        value: arguments(method, values),
    }));
    let handlers = syntax::object(incoming().filter_map(|method| {
        let returns = Property::new("returns", reply(method, values)?);
        let value = syntax::inline_object([Property::new("args", arguments(method, values)), returns]);
        Some(Property { name: &method.name, doc: &method.doc, value })
    }));
    syntax::object([
        Property::new("singleton", info.singleton.to_string()),
        Property::new("fields", fields),
        Property::new("methods", methods),
        Property::new("events", events),
        Property::new("handlers", handlers),
    ])
}

fn signature(method: &MethodInfo, values: &mut ValueTypes<'_>) -> String {
    let mut scope = Scope::default();
    let args = method.args.iter();
    let parameters: Vec<String> =
        args.map(|arg| format!("{}: {}", scope.identifier(&arg.name), values.of(&arg.shape, &arg.type_name))).collect();
    let returns = match reply(method, values) {
        None => "void".into(),
        Some(stream) if method.stream_item().is_some() => stream,
        Some(value) => format!("Promise<{value}>"),
    };
    format!("({}) => {returns}", parameters.join(", "))
}

fn arguments(method: &MethodInfo, values: &mut ValueTypes<'_>) -> String {
    syntax::inline_object(method.args.iter().map(|arg| Property::new(&arg.name, values.of(&arg.shape, &arg.type_name))))
}

fn reply(method: &MethodInfo, values: &mut ValueTypes<'_>) -> Option<String> {
    let value = values.of(&method.returns_shape, method.returns.as_ref()?);
    Some(if method.stream_item().is_some() { format!("AsyncIterable<{value}>") } else { value })
}
