//! The form that a value has on the wire, all the way down.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The structs and enums of one schema, by the names of their Rust types.
pub type Definitions = BTreeMap<String, Shape>;

/// The form of a value, as its type's `Deserialize` asks for it. A newtype has the shape of its content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "most are named after their Rust types")]
pub enum Shape {
    /// The form is not known, because the type decides on it only when it sees the data.
    #[default]
    Any,
    Unit,
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Char,
    String,
    Bytes,
    /// An `Id` or an `AnyId`.
    Id,
    /// A `PeerId`.
    Peer,
    Option(Box<Self>),
    List(Box<Self>),
    Array(Box<Self>, usize),
    Tuple(Vec<Self>),
    Map(Box<Self>, Box<Self>),
    Struct(Vec<Member>),
    Enum(Vec<Variant>),
    /// The struct or the enum that has this name among the [`Definitions`].
    Named(String),
}

/// One member of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its name on the wire.
    pub name: String,
    /// The other names that it accepts, from `#[serde(alias)]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The shape of its value.
    pub shape: Shape,
}

/// One variant of an enum. serde does not tell a variant's aliases from its name, so each is a variant of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// Its name on the wire.
    pub name: String,
    /// The shape of its content. A unit variant has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
}

impl Shape {
    /// Returns whether nothing is known about the form.
    pub fn is_any(&self) -> bool {
        *self == Self::Any
    }

    /// Returns the shapes directly inside this one.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Option(item) | Self::List(item) | Self::Array(item, _) => vec![item],
            Self::Tuple(items) => items.iter().collect(),
            Self::Map(key, value) => vec![key, value],
            Self::Struct(members) => members.iter().map(|member| &member.shape).collect(),
            Self::Enum(variants) => variants.iter().filter_map(|variant| variant.shape.as_ref()).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns this shape and every shape inside it. Each definition is visited once.
    pub fn descendants<'a>(&'a self, definitions: &'a Definitions) -> impl Iterator<Item = &'a Self> {
        let mut unvisited = vec![self];
        let mut seen = BTreeSet::new();
        std::iter::from_fn(move || {
            let shape = unvisited.pop()?;
            match shape {
                Self::Named(name) if seen.insert(name) => unvisited.extend(definitions.get(name)),
                _ => unvisited.extend(shape.children().into_iter().rev()),
            }
            Some(shape)
        })
    }
}
