//! Finds the shape of a type by asking its `Deserialize`, so that the game's types need no trait of farcall's.
//!
//! Each run of the `Deserialize` follows one path into the type, notes what the type asks for there, and ends with an
//! error. `trace/probe.rs` is the deserializer of such a run.

mod placeholder;
mod probe;

use std::{cell::Cell, collections::HashMap};

use serde::de::DeserializeOwned;

pub use self::probe::{Probe, Stop};
use self::probe::{Request, RustType, Step};
use super::shape::{Definitions, Member, Shape, Variant};
use crate::types::catch_panic;

/// How deep options, lists, tuples and maps may be nested without a struct or an enum between them. The limit ends the
/// tracing of a type that contains itself through newtypes alone.
const MAX_UNNAMED_DEPTH: usize = 8;
/// A longer tuple is not traced, because each item needs a run that builds all items before it.
const MAX_TUPLE_ITEMS: usize = 32;

/// Runs one type's `Deserialize` on a probe.
pub type Trace = fn(Probe<'_>) -> Option<Stop>;

/// Returns the [`Trace`] of `T`. The closure is there only to name `T`.
pub const fn tracer<T: DeserializeOwned>(_: fn(T)) -> Trace {
    |probe| T::deserialize(probe).err()
}

/// Traces the types of one schema, and collects their structs and enums.
#[derive(Default)]
pub(super) struct Tracer {
    names: HashMap<RustType, String>,
    definitions: Definitions,
}

/// A place inside a type.
struct Place {
    root: Trace,
    path: Vec<Step>,
}

impl Place {
    fn then(&self, step: Step) -> Self {
        Self { root: self.root, path: [&self.path[..], &[step]].concat() }
    }

    /// Returns what the type asks for at this place, if it gets that far.
    fn probe(&self) -> Option<Request> {
        let request = Cell::new(None);
        let stop = catch_panic(|| (self.root)(Probe::new(&self.path, &request))).ok().flatten();
        request.take().or_else(|| stop?.duplicate_member.map(Request::Duplicate))
    }
}

impl Tracer {
    pub(super) fn trace(&mut self, root: Trace) -> Shape {
        self.shape_at(&Place { root, path: Vec::new() }, 0)
    }

    pub(super) fn into_definitions(self) -> Definitions {
        self.definitions
    }

    fn shape_at(&mut self, place: &Place, depth: usize) -> Shape {
        let mut inside = |step| self.shape_at(&place.then(step), depth + 1);
        match place.probe() {
            Some(Request::Scalar(shape)) => shape,
            Some(Request::Struct(Some(rust_type), names)) => {
                self.define(rust_type, |tracer| tracer.members(place, names))
            }
            Some(Request::Struct(None, names)) => self.members(place, names),
            Some(Request::Enum(rust_type, names)) => self.define(rust_type, |tracer| tracer.variants(place, names)),
            _ if depth >= MAX_UNNAMED_DEPTH => Shape::Any,
            Some(Request::Option) => Shape::Option(inside(Step::Item(0)).into()),
            Some(Request::List) => Shape::List(inside(Step::Item(0)).into()),
            Some(Request::Array(len)) => Shape::Array(inside(Step::Item(0)).into(), len),
            Some(Request::Tuple(len @ ..=MAX_TUPLE_ITEMS)) => {
                Shape::Tuple((0..len).map(|index| inside(Step::Item(index))).collect())
            }
            // A struct with `flatten` asks for a map whose keys are names.
            Some(Request::Map) if matches!(place.then(Step::Item(0)).probe(), Some(Request::Identifier)) => Shape::Any,
            Some(Request::Map) => Shape::Map(inside(Step::Item(0)).into(), inside(Step::Item(1)).into()),
            _ => Shape::Any,
        }
    }

    /// Traces a struct or an enum, unless that has been done or begun, and returns the reference to it.
    fn define(&mut self, rust_type: RustType, trace: impl FnOnce(&mut Self) -> Shape) -> Shape {
        if let Some(name) = self.names.get(&rust_type) {
            return Shape::Named(name.clone());
        }
        // The Rust name has the generic arguments. But some types, such as `Range`, are read through a helper type.
        let short = Some(without_paths(rust_type.value))
            .filter(|name| name.split('<').next() == Some(rust_type.serde_name))
            .unwrap_or_else(|| rust_type.serde_name.into());
        let mut name = short.clone();
        for number in 2.. {
            if !self.definitions.contains_key(&name) {
                break;
            }
            name = format!("{short}#{number}");
        }
        self.names.insert(rust_type, name.clone());
        self.definitions.insert(name.clone(), Shape::Any);
        let shape = trace(self);
        self.definitions.insert(name.clone(), shape);
        Shape::Named(name)
    }

    /// serde lists the members' aliases among their names. It reveals a member's own name only when it is given twice.
    fn members(&mut self, place: &Place, names: &'static [&'static str]) -> Shape {
        let last = place.then(Step::MemberAt(names.len().saturating_sub(1)));
        let may_have_aliases = matches!(last.probe(), None | Some(Request::Ignored));
        let own_name = |name| match may_have_aliases.then(|| place.then(Step::MemberTwice(name)).probe()) {
            Some(Some(Request::Duplicate(own))) if names.contains(&own) => own,
            _ => name,
        };
        let pairs: Vec<(&str, &str)> = names.iter().map(|&name| (name, own_name(name))).collect();
        let member = |&(name, _): &(&'static str, &str)| Member {
            name: name.into(),
            aliases: pairs.iter().filter(|pair| pair.1 == name && pair.0 != name).map(|pair| pair.0.into()).collect(),
            shape: self.shape_at(&place.then(Step::Member(name)), 0),
        };
        Shape::Struct(pairs.iter().filter(|(name, own)| name == own).map(member).collect())
    }

    fn variants(&mut self, place: &Place, names: &'static [&'static str]) -> Shape {
        let variant = |&name: &&'static str| {
            let place = place.then(Step::Member(name));
            let is_unit = matches!(place.probe(), Some(Request::UnitVariant));
            Variant { name: name.into(), shape: (!is_unit).then(|| self.shape_at(&place, 0)) }
        };
        Shape::Enum(names.iter().map(variant).collect())
    }
}

/// Turns `core::result::Result<game::Item, u8>` into `Result<Item, u8>`.
fn without_paths(type_name: &str) -> String {
    let words = type_name.split_inclusive(['<', '>', '(', ')', '[', ']', ',', ' ', ';']);
    words.map(|word| word.rsplit("::").next().unwrap_or(word)).collect()
}
