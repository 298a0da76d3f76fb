//! The description of a build's remote types, as data. It is also the name table on the wire.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::descriptor::{FieldDescriptor, MethodDescriptor, TypeDescriptor};
use crate::vocabulary::{
    error::{Error, ErrorKind, Result},
    id::AnyId,
    route::{Callers, Delivery, Holders, RunsOn},
    text::{Escaped, clip, nearest},
};

/// The version of a serialized [`Schema`].
pub const SCHEMA_VERSION: u32 = 1;

/// Every remote type of one build, with its fields, methods and events.
///
/// Serialized as JSON, it is the dump that `farcall schema diff` reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    #[serde(default, rename = "farcall_schema")]
    pub(super) version: u32,
    pub(crate) types: Vec<TypeInfo>,
}

impl Schema {
    /// The types, sorted by name.
    pub fn types(&self) -> &[TypeInfo] {
        &self.types
    }

    /// The type with this wire name. The error suggests the nearest.
    pub fn find_type(&self, name: &str) -> Result<&TypeInfo> {
        self.type_index(name).map(|index| &self.types[index])
    }

    pub(crate) fn type_index(&self, name: &str) -> Result<usize> {
        let names = || self.types.iter().map(|info| info.name.as_str());
        names().position(|known| known == name).ok_or_else(|| unknown("type", name, names()))
    }

    /// The same, with nothing that cannot affect whether two builds understand each other.
    pub(crate) fn without_docs(&self) -> Self {
        let mut bare = self.clone();
        for info in &mut bare.types {
            info.doc.clear();
            info.fields.iter_mut().for_each(|field| field.doc.clear());
            info.methods.iter_mut().for_each(|method| method.doc.clear());
        }
        bare
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// The error for a name that is not among the known ones. It suggests the nearest.
pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = nearest(name, known).map(|near| format!("; did you mean `{}`?", Escaped(near))).unwrap_or_default();
    Error::new(ErrorKind::UnknownName, format!("there is no {what} `{}`{hint}", Escaped(&clip(name))))
}

/// One remote type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypeInfo {
    /// Its wire name.
    pub name: String,
    /// The names that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Whether it is a singleton.
    pub singleton: bool,
    /// Its fields, but for those marked `skip`.
    pub fields: Vec<FieldInfo>,
    /// Its `#[rpc]` methods, sorted by name.
    pub methods: Vec<MethodInfo>,
}

impl TypeInfo {
    pub(super) fn new(of: &TypeDescriptor, methods: &[&MethodDescriptor]) -> Self {
        Self {
            name: of.name.into(),
            aliases: owned(of.aliases),
            doc: of.doc.into(),
            singleton: of.singleton,
            fields: of.fields.iter().map(FieldInfo::new).collect(),
            methods: methods.iter().map(|method| MethodInfo::new(method)).collect(),
        }
    }

    /// The constant id of a singleton.
    pub fn singleton_id(&self) -> Option<AnyId> {
        self.singleton.then(|| AnyId::of_singleton(self.aliases.first().unwrap_or(&self.name)))
    }

    /// The names of its methods' events.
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
    /// Who holds its value.
    pub holders: Holders,
    /// Whether it is marked `latest`.
    pub latest: bool,
}

impl FieldInfo {
    fn new(of: &FieldDescriptor) -> Self {
        let FieldDescriptor { name, doc, type_name, holders, latest, .. } = *of;
        Self {
            name: name.into(),
            aliases: owned(of.aliases),
            doc: doc.into(),
            type_name: type_name.into(),
            holders,
            latest,
        }
    }
}

/// One `#[rpc]` method. It prints as its signature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MethodInfo {
    /// Its name, without the type's.
    pub name: String,
    /// The names that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Its arguments, without `self` and the context.
    pub args: Vec<ArgInfo>,
    /// The type of its reply.
    pub returns: Option<String>,
    /// The name of its event.
    pub event: Option<String>,
    /// Where it runs.
    pub to: RunsOn,
    /// Who may call it.
    pub from: Callers,
    /// What is promised of its arrival.
    pub delivery: Delivery,
    /// The channel that it travels on.
    pub channel: Option<String>,
    /// The calls per second that one client may make.
    pub rate: Option<f32>,
    /// Whether the server asks an `allow_if` first.
    pub guarded: bool,
    /// Whether a client may send it NaN and infinities.
    pub allow_non_finite: bool,
}

impl MethodInfo {
    fn new(of: &MethodDescriptor) -> Self {
        let arg = |&(name, type_name): &(&str, &str)| ArgInfo { name: name.into(), type_name: type_name.into() };
        Self {
            name: of.name.into(),
            aliases: owned(of.aliases),
            doc: of.doc.into(),
            args: of.args.iter().map(arg).collect(),
            returns: of.returns.map(Into::into),
            event: of.event.map(Into::into),
            to: of.to,
            from: of.from,
            delivery: of.delivery,
            channel: of.channel.map(Into::into),
            rate: of.rate,
            guarded: of.allow_if.is_some(),
            allow_non_finite: of.allow_non_finite,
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
}

impl ArgInfo {
    /// Whether it is an `Option`, which a build that lacks it leaves as `None`.
    pub fn is_optional(&self) -> bool {
        self.type_name.starts_with("Option<")
    }
}
