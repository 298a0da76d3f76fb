//! The description of a build's remote types, as data. A server sends it to a client whose build differs.

use std::{fmt, ops::Not};

use serde::{Deserialize, Serialize};

use super::{
    descriptor::{FieldDescriptor, MethodDescriptor, TypeDescriptor},
    shape::{Definitions, Shape},
    trace::{Trace, Tracer},
};
use crate::types::{
    AnyId, Callers, Delivery, Error, ErrorKind, Escaped, Holders, Result, RunsOn, TypeIndex, nearest, truncate,
};

/// The version of a serialized [`Schema`]. Version 1 lacks the shapes and `precision`.
pub const SCHEMA_VERSION: u32 = 2;

/// Every remote type of one build, with its fields, methods and events.
///
/// Serialized as JSON, it is the dump that `farcall schema diff` reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    #[serde(default, rename = "farcall_schema")]
    pub(crate) version: u32,
    pub(crate) types: Vec<TypeInfo>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Definitions::is_empty")]
    pub shapes: Definitions,
}

impl Schema {
    /// Returns the entry of `T`, for generic code that does not know its name. It is `None` if this is another build's
    /// schema, and lacks `T`.
    pub fn type_of<T: super::Remote>(&self) -> Option<&TypeInfo> {
        self.types.iter().find(|it| it.name == T::descriptor().name)
    }

    /// Returns the types, sorted by name.
    pub fn types(&self) -> &[TypeInfo] {
        &self.types
    }

    /// Returns the type with this wire name. If there is none, the error suggests the most similar name.
    pub fn find_type(&self, name: &str) -> Result<&TypeInfo> {
        self.type_index(name).map(|index| &self.types[index.get()])
    }

    pub(crate) fn type_index(&self, name: &str) -> Result<TypeIndex> {
        let names = || self.types.iter().map(|info| info.name.as_str());
        names().position(|known| known == name).map(TypeIndex::new).ok_or_else(|| unknown("type", name, names()))
    }

    /// Returns a copy without the doc comments, which do not affect whether two builds are compatible.
    pub(crate) fn without_docs(&self) -> Self {
        let mut bare = self.clone();
        for info in &mut bare.types {
            info.doc.clear();
            for field in &mut info.fields {
                field.doc.clear();
            }
            for method in &mut info.methods {
                method.doc.clear();
            }
        }
        bare
    }

    /// Removes what version 1 lacks.
    pub(crate) fn into_version_1(mut self) -> Self {
        for info in &mut self.types {
            for field in &mut info.fields {
                // A client of version 1 is in no group, so it never holds such a field.
                if field.holders == Holders::Group {
                    field.holders = Holders::Server;
                }
                field.precision = None;
                field.shape = Shape::Any;
            }
            for method in &mut info.methods {
                method.returns_shape = Shape::Any;
                for arg in &mut method.args {
                    arg.shape = Shape::Any;
                }
            }
        }
        Self { version: 1, types: self.types, shapes: Definitions::new() }
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// Returns the error for an unknown name. The error suggests the most similar known name.
pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{}`?", Escaped(near))).unwrap_or_default();
    Error::new(ErrorKind::UnknownName, format!("there is no {what} `{}`{hint}", Escaped(&truncate(name))))
}

/// One remote type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypeInfo {
    /// The type's name on the wire.
    pub name: String,
    /// The names that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Whether it is a singleton.
    pub singleton: bool,
    /// The type's fields, except those marked `skip`.
    pub fields: Vec<FieldInfo>,
    /// Its `#[rpc]` methods, sorted by name.
    pub methods: Vec<MethodInfo>,
}

impl TypeInfo {
    pub(super) fn new(descriptor: &TypeDescriptor, methods: &[&MethodDescriptor], tracer: &mut Tracer) -> Self {
        Self {
            name: descriptor.name.into(),
            aliases: owned(descriptor.aliases),
            doc: descriptor.doc.into(),
            singleton: descriptor.singleton,
            fields: descriptor.fields.iter().map(|field| FieldInfo::new(field, tracer)).collect(),
            methods: methods.iter().map(|method| MethodInfo::new(method, tracer)).collect(),
        }
    }

    /// Returns the type's constant id, or `None` if the type is not a singleton.
    pub fn singleton_id(&self) -> Option<AnyId> {
        self.singleton.then(|| AnyId::of_singleton(self.aliases.first().unwrap_or(&self.name)))
    }

    /// Returns the names of the events of the type's methods.
    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.methods.iter().filter_map(|method| method.event.as_deref())
    }
}

/// One field of a remote type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldInfo {
    /// Its name.
    pub name: String,
    /// The names that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Its Rust type as written, without module paths.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Which machines hold the field's value.
    pub holders: Holders,
    /// Whether it is marked `latest`.
    pub latest: bool,
    /// Its `precision`, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
    /// Whether it is marked `rewind`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub rewind: bool,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Shape::is_any")]
    pub shape: Shape,
}

impl FieldInfo {
    fn new(descriptor: &FieldDescriptor, tracer: &mut Tracer) -> Self {
        let FieldDescriptor { name, doc, type_name, holders, latest, precision, rewind, .. } = *descriptor;
        Self {
            name: name.into(),
            aliases: owned(descriptor.aliases),
            doc: doc.into(),
            type_name: type_name.into(),
            holders,
            latest,
            precision,
            rewind,
            shape: tracer.trace(descriptor.trace),
        }
    }
}

/// One `#[rpc]` method. It prints as its signature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MethodInfo {
    /// The method's name, without the name of its type.
    pub name: String,
    /// The names that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Its arguments, without `self` and the context.
    pub args: Vec<ArgInfo>,
    /// The type of the method's reply, if it returns a value. For a stream, it is `ReplyStream<T>`.
    pub returns: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Shape::is_any")]
    pub returns_shape: Shape,
    /// The name of the method's event, if it has one.
    pub event: Option<String>,
    /// Where it runs.
    pub to: RunsOn,
    /// Who may call it.
    pub from: Callers,
    /// What farcall guarantees about the arrival of a call.
    pub delivery: Delivery,
    /// The channel that the calls travel on, if the method names one.
    pub channel: Option<String>,
    /// How many calls one client may make in a second, if the method has a `rate`.
    pub rate: Option<f32>,
    /// Whether the method has an `allow_if`, which the server checks before it runs a call.
    pub guarded: bool,
    /// Whether a client may send it NaN and infinities.
    pub allow_non_finite: bool,
    /// Whether it is marked `predict`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub predict: bool,
    /// How many steps make a second, if the method has a `pace`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<f32>,
}

impl MethodInfo {
    /// Returns the type of the items, if the method returns a stream.
    pub fn stream_item(&self) -> Option<&str> {
        self.returns.as_deref()?.strip_prefix("ReplyStream<")?.strip_suffix('>')
    }

    fn new(descriptor: &MethodDescriptor, tracer: &mut Tracer) -> Self {
        let arg = |&(name, type_name, trace): &(&str, &str, Trace)| ArgInfo {
            name: name.into(),
            type_name: type_name.into(),
            shape: tracer.trace(trace),
        };
        Self {
            name: descriptor.name.into(),
            aliases: owned(descriptor.aliases),
            doc: descriptor.doc.into(),
            args: descriptor.args.iter().map(arg).collect(),
            returns: descriptor.returns.map(Into::into),
            returns_shape: descriptor.trace_returns.map(|trace| tracer.trace(trace)).unwrap_or_default(),
            event: descriptor.event.map(Into::into),
            to: descriptor.to,
            from: descriptor.from,
            delivery: descriptor.delivery,
            channel: descriptor.channel.map(Into::into),
            rate: descriptor.rate,
            guarded: descriptor.allow_if.is_some(),
            allow_non_finite: descriptor.allow_non_finite,
            predict: descriptor.predict,
            pace: descriptor.pace,
        }
    }
}

impl fmt::Display for MethodInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(|arg| format!("{}: {}", arg.name, arg.type_name)).collect();
        let returns = self.returns.as_ref().map(|returns| format!(" -> {returns}")).unwrap_or_default();
        Escaped(&format!("{}({}){returns}", self.name, args.join(", "))).fmt(f)
    }
}

/// One argument of a method.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArgInfo {
    /// Its name, without leading underscores.
    pub name: String,
    /// Its Rust type as written, without module paths.
    #[serde(rename = "type")]
    pub type_name: String,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Shape::is_any")]
    pub shape: Shape,
}

impl ArgInfo {
    /// Returns whether the argument is an `Option`. If the caller's build lacks such an argument, the method gets
    /// `None`.
    pub fn is_optional(&self) -> bool {
        self.type_name.starts_with("Option<")
    }
}
