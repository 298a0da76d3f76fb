//! Looks into the shapes of a schema, and writes them as Rust types.
//!
//! A schema is untrusted, and its definitions may refer to each other in cycles. So nothing here follows more than one
//! name at a time.

use std::fmt;

use farcall_core::internal::inspect::{Definitions, Member, Shape, Variant};

/// A longer name is not looked up, because the lookup is repeated for each value.
const MAX_NAME_BYTES: usize = 4_096;

/// Replaces a name with its struct or enum. A name that stands for anything else gives `Any`.
pub(crate) fn resolve<'a>(shape: &'a Shape, definitions: &'a Definitions) -> &'a Shape {
    let Shape::Named(name) = shape else { return shape };
    match (name.len() <= MAX_NAME_BYTES).then(|| definitions.get(name)) {
        Some(Some(definition @ (Shape::Struct(_) | Shape::Enum(_)))) => definition,
        _ => &Shape::Any,
    }
}

/// Returns the resolved shape inside any `Option`s.
pub(crate) fn present<'a>(mut shape: &'a Shape, definitions: &'a Definitions) -> &'a Shape {
    while let Shape::Option(content) = shape {
        shape = content;
    }
    resolve(shape, definitions)
}

/// The values of an integer type. No one Rust type holds both ends of every range.
#[derive(Clone, Copy)]
pub(crate) struct IntegerRange {
    pub(crate) min: i128,
    pub(crate) max: u128,
}

impl IntegerRange {
    pub(crate) fn of(shape: &Shape) -> Option<Self> {
        let unsigned = |bits: u32| Self { min: 0, max: u128::MAX >> (128 - bits) };
        let signed = |bits: u32| Self { min: i128::MIN >> (128 - bits), max: u128::MAX >> (129 - bits) };
        Some(match shape {
            Shape::U8 => unsigned(8),
            Shape::U16 => unsigned(16),
            Shape::U32 => unsigned(32),
            Shape::U64 | Shape::Id | Shape::Peer => unsigned(64),
            Shape::U128 => unsigned(128),
            Shape::I8 => signed(8),
            Shape::I16 => signed(16),
            Shape::I32 => signed(32),
            Shape::I64 => signed(64),
            Shape::I128 => signed(128),
            _ => return None,
        })
    }
}

/// Prints a shape as a Rust type. An unknown shape prints as `_`.
pub(crate) struct AsRust<'a, T>(pub(crate) &'a T);

impl fmt::Display for AsRust<'_, Shape> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Shape::Any => f.write_str("_"),
            Shape::Unit => f.write_str("()"),
            Shape::String => f.write_str("String"),
            Shape::Bytes => f.write_str("Bytes"),
            Shape::Id => f.write_str("Id"),
            Shape::Peer => f.write_str("PeerId"),
            Shape::Option(content) => write!(f, "Option<{}>", AsRust(&**content)),
            Shape::List(item) => write!(f, "Vec<{}>", AsRust(&**item)),
            Shape::Array(item, len) => write!(f, "[{}; {len}]", AsRust(&**item)),
            Shape::Tuple(items) => write!(f, "({}{})", listed(items), if items.len() == 1 { "," } else { "" }),
            Shape::Map(key, value) => write!(f, "Map<{}, {}>", AsRust(&**key), AsRust(&**value)),
            Shape::Struct(members) => write!(f, "{{ {} }}", listed(members)),
            Shape::Enum(variants) => write!(f, "enum {{ {} }}", listed(variants)),
            Shape::Named(name) => f.write_str(name),
            primitive => f.write_str(&format!("{primitive:?}").to_lowercase()),
        }
    }
}

impl fmt::Display for AsRust<'_, Member> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for alias in &self.0.aliases {
            write!(f, "#[serde(alias = \"{alias}\")] ")?;
        }
        write!(f, "{}: {}", self.0.name, AsRust(&self.0.shape))
    }
}

impl fmt::Display for AsRust<'_, Variant> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.0.name;
        match &self.0.shape {
            None => f.write_str(name),
            Some(members @ Shape::Struct(_)) => write!(f, "{name} {}", AsRust(members)),
            Some(Shape::Tuple(items)) if items.len() != 1 => write!(f, "{name}({})", listed(items)),
            Some(content) => write!(f, "{name}({})", AsRust(content)),
        }
    }
}

fn listed<'a, T>(items: &'a [T]) -> String
where
    AsRust<'a, T>: fmt::Display,
{
    items.iter().map(|item| AsRust(item).to_string()).collect::<Vec<_>>().join(", ")
}
