//! Gives each shape the TypeScript type that the client decodes it to. docs/typescript.md has the table.

use std::collections::{HashMap, VecDeque};

use farcall_core::internal::inspect::{Member, Shape, Variant};

use super::syntax::{self, Property, Scope};
use crate::{schema::dump::Dump, type_name::TypeName};

/// A longer array is written as a list, and not as a tuple.
const MAX_TUPLE_LENGTH: usize = 16;
/// Once this much has been written in place, results are named too. So a small schema cannot give a huge file.
const MAX_INLINED_BYTES: usize = 1 << 20;

pub(super) struct ValueTypes<'a> {
    dump: &'a Dump,
    scope: Scope,
    /// The wire name for each name that `Id<..>` may hold. It is `None` if two types could be meant.
    remote_types: HashMap<&'a str, Option<&'a str>>,
    identifiers: HashMap<&'a str, String>,
    /// The structs and enums that have been named, and not declared yet.
    undeclared: VecDeque<(String, &'a Shape)>,
    uses_ids: bool,
    inlined_bytes: usize,
}

impl<'a> ValueTypes<'a> {
    /// The structs and enums get the identifiers that `scope` has left.
    pub(super) fn new(dump: &'a Dump, scope: Scope) -> Self {
        let mut remote_types = HashMap::new();
        for info in dump.schema.types() {
            // The Rust name of `lobby.Chat` is `Chat`.
            let rust_name = info.name.rsplit('.').next().unwrap_or_default();
            remote_types.entry(rust_name).and_modify(|name| *name = None).or_insert(Some(info.name.as_str()));
        }
        Self {
            dump,
            scope,
            remote_types,
            identifiers: HashMap::new(),
            undeclared: VecDeque::new(),
            uses_ids: false,
            inlined_bytes: 0,
        }
    }

    /// Returns whether a type so far needs the `farcall` package.
    pub(super) fn uses_ids(&self) -> bool {
        self.uses_ids
    }

    /// Returns the type of a field, an argument or a reply.
    pub(super) fn of(&mut self, shape: &Shape, type_name: &str) -> String {
        let name = TypeName::parse(type_name);
        if self.dump.has_shapes { self.write(shape, &name) } else { self.write(&name.shape(), &name) }
    }

    /// Returns the declaration of the next struct or enum that a type has referred to.
    pub(super) fn next_declaration(&mut self) -> Option<String> {
        let (identifier, shape) = self.undeclared.pop_front()?;
        let body = match shape {
            Shape::Struct(members) => format!(" {}", syntax::object(self.members(members))),
            Shape::Enum(variants) if !variants.is_empty() => {
                self.variants(variants, &TypeName::default()).iter().map(|variant| format!("\n  | {variant}")).collect()
            }
            _ => " never".into(),
        };
        Some(format!("export type {identifier} ={body};\n"))
    }

    fn write(&mut self, shape: &Shape, name: &TypeName<'_>) -> String {
        self.uses_ids |= matches!(shape, Shape::Id | Shape::Peer);
        match shape {
            Shape::Any => "unknown".into(),
            Shape::Unit => "null".into(),
            Shape::Bool => "boolean".into(),
            Shape::U8 | Shape::U16 | Shape::U32 | Shape::I8 | Shape::I16 | Shape::I32 | Shape::F32 | Shape::F64 => {
                "number".into()
            }
            Shape::U64 | Shape::U128 | Shape::I64 | Shape::I128 => "bigint".into(),
            Shape::Char | Shape::String => "string".into(),
            Shape::Bytes => "Uint8Array".into(),
            Shape::List(item) | Shape::Array(item, _) if **item == Shape::U8 => "Uint8Array".into(),
            Shape::Id => match self.remote_types.get(name.arg(0).head).filter(|_| name.head == "Id") {
                Some(Some(target)) => format!("farcall.Id<{}>", syntax::string(target)),
                _ => "farcall.Id".into(),
            },
            Shape::Peer => "farcall.PeerId".into(),
            Shape::Option(item) => match (&**item, self.write(item, name.arg(0))) {
                (Shape::Option(_) | Shape::Unit, content) => format!("{{ readonly Some: {content} }} | null"),
                (_, content) => or(content, "null"),
            },
            // Only a scalar is repeated, because arrays of arrays would grow exponentially.
            Shape::Array(item, length @ 1..=MAX_TUPLE_LENGTH)
                if item.children().is_empty() && name.arg(0).head != "Result" =>
            {
                format!("readonly [{}]", vec![self.write(item, name.arg(0)); *length].join(", "))
            }
            Shape::List(item) | Shape::Array(item, _) => match self.write(item, name.arg(0)) {
                item if item.contains(' ') => format!("readonly ({item})[]"),
                item => format!("readonly {item}[]"),
            },
            Shape::Tuple(items) => {
                let items: Vec<_> = items.iter().enumerate().map(|(at, item)| self.write(item, name.arg(at))).collect();
                format!("readonly [{}]", items.join(", "))
            }
            Shape::Map(key, value) => {
                format!("ReadonlyMap<{}, {}>", self.write(key, name.arg(0)), self.write(value, name.arg(1)))
            }
            Shape::Struct(members) => syntax::inline_object(self.members(members)),
            Shape::Enum(variants) if variants.is_empty() => "never".into(),
            Shape::Enum(variants) => self.variants(variants, name).join(" | "),
            Shape::Named(definition) => self.named(definition, name),
        }
    }

    fn named(&mut self, definition: &str, name: &TypeName<'_>) -> String {
        match self.dump.schema.shapes.get_key_value(definition) {
            // A result is written in place, where the name of its type tells what the ids in it point to.
            Some((_, shape @ Shape::Enum(_))) if name.head == "Result" && self.inlined_bytes < MAX_INLINED_BYTES => {
                let written = self.write(shape, name);
                self.inlined_bytes += written.len();
                written
            }
            Some((definition, shape @ (Shape::Struct(_) | Shape::Enum(_)))) => {
                let identifier = self.identifiers.entry(definition).or_insert_with(|| {
                    let identifier = self.scope.identifier(definition);
                    self.undeclared.push_back((identifier.clone(), shape));
                    identifier
                });
                identifier.clone()
            }
            _ => "unknown".into(),
        }
    }

    fn members<'m>(&mut self, members: &'m [Member]) -> Vec<Property<'m>> {
        let property =
            |member: &'m Member| Property::new(&member.name, self.write(&member.shape, &TypeName::default()));
        members.iter().map(property).collect()
    }

    fn variants(&mut self, variants: &[Variant], name: &TypeName<'_>) -> Vec<String> {
        let write = |(position, variant): (usize, &Variant)| match &variant.shape {
            None => syntax::string(&variant.name),
            Some(shape) => syntax::inline_object([Property::new(&variant.name, self.write(shape, name.arg(position)))]),
        };
        variants.iter().enumerate().map(write).collect()
    }
}

/// Returns a union. `unknown` covers everything already.
pub(super) fn or(one: String, other: &str) -> String {
    if one == "unknown" { one } else { format!("{one} | {other}") }
}
