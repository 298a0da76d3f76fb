//! The deserializer that follows one path into a type, and notes what the type asks for at the end of it.

use std::{any::type_name, cell::Cell, fmt};

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};

use super::placeholder::Placeholder;
use crate::{
    schema::shape::Shape,
    types::{AnyId, PeerId},
};

/// How many newtypes one run passes through. Without a limit, a newtype that contains itself would overflow the stack.
const MAX_NEWTYPES: usize = 256;

/// One step from a value to a value inside it.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// An item of a list or a tuple, or the content of an option. In a map, 0 is a key and 1 is a value.
    Item(usize),
    /// A member of a struct, or the content of a variant.
    Member(&'static str),
    MemberAt(usize),
    /// Gives a member twice, so that the struct complains.
    MemberTwice(&'static str),
}

/// Tells one struct or enum from another. serde's own name is the same for all uses of a generic type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RustType {
    pub(super) value: &'static str,
    pub(super) serde_name: &'static str,
    visitor: &'static str,
}

impl RustType {
    fn of<'de, V: Visitor<'de>>(serde_name: &'static str) -> Self {
        Self { value: type_name::<V::Value>(), serde_name, visitor: type_name::<V>() }
    }
}

/// What a type asks its deserializer for.
pub(super) enum Request {
    Scalar(Shape),
    Option,
    List,
    Array(usize),
    Tuple(usize),
    Map,
    /// A struct variant has no type of its own.
    Struct(Option<RustType>, &'static [&'static str]),
    Enum(RustType, &'static [&'static str]),
    UnitVariant,
    Identifier,
    Ignored,
    /// It has complained that the member with this name was given twice.
    Duplicate(&'static str),
}

/// The error that ends a run.
#[derive(Debug, Default, thiserror::Error)]
#[error("farcall has only looked at the shape of this type")]
pub struct Stop {
    pub(super) duplicate_member: Option<&'static str>,
}

impl de::Error for Stop {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::default()
    }

    fn duplicate_field(member: &'static str) -> Self {
        Self { duplicate_member: Some(member) }
    }
}

/// The deserializer of one run.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    path: &'a [Step],
    newtypes: usize,
    request: &'a Cell<Option<Request>>,
}

impl<'a> Probe<'a> {
    pub(super) fn new(path: &'a [Step], request: &'a Cell<Option<Request>>) -> Self {
        Self { path, newtypes: 0, request }
    }

    /// Ends the run. At the end of the path, it notes the request first.
    fn stop(self, request: Request) -> Stop {
        if self.path.is_empty() {
            // A type may swallow the error and ask again, and only its first request counts.
            self.request.set(self.request.take().or(Some(request)));
        }
        Stop::default()
    }

    /// Takes the next step, or ends the run if there is none.
    fn enter(self, request: Request) -> Result<Inside<'a>, Stop> {
        let Some((&step, path)) = self.path.split_first() else { return Err(self.stop(request)) };
        Ok(Inside { probe: Self { path, ..self }, step, given: 0 })
    }
}

macro_rules! scalars {
    ($($method:ident => $shape:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
            Err(self.stop(Request::Scalar(Shape::$shape)))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    scalars! {
        deserialize_any => Any, deserialize_unit => Unit, deserialize_bool => Bool, deserialize_char => Char,
        deserialize_u8 => U8, deserialize_u16 => U16, deserialize_u32 => U32, deserialize_u128 => U128,
        deserialize_i8 => I8, deserialize_i16 => I16, deserialize_i32 => I32, deserialize_i64 => I64,
        deserialize_i128 => I128, deserialize_f32 => F32, deserialize_f64 => F64,
        deserialize_str => String, deserialize_string => String,
        deserialize_bytes => Bytes, deserialize_byte_buf => Bytes,
    }

    fn deserialize_u64<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        let ids = [(type_name::<AnyId>(), Shape::Id), (type_name::<PeerId>(), Shape::Peer)];
        let id = ids.into_iter().find(|(name, _)| *name == type_name::<V::Value>());
        Err(self.stop(Request::Scalar(id.map_or(Shape::U64, |(_, shape)| shape))))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(self.stop(Request::Identifier))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(self.stop(Request::Ignored))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Stop> {
        if self.newtypes == MAX_NEWTYPES {
            return Err(Stop::default());
        }
        visitor.visit_newtype_struct(Self { newtypes: self.newtypes + 1, ..self })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_some(self.enter(Request::Option)?.probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(self.enter(Request::List)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        let is_array = type_name::<V::Value>().starts_with('[');
        visitor.visit_seq(self.enter(if is_array { Request::Array(len) } else { Request::Tuple(len) })?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(Request::Map)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(Request::Struct(Some(RustType::of::<V>(name)), names))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_enum(self.enter(Request::Enum(RustType::of::<V>(name), names))?)
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        Err(self.stop(Request::UnitVariant))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(self.enter(Request::Tuple(len))?)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: &'static [&'static str], visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(self.enter(Request::Struct(None, names))?)
    }
}

/// Leads a list, a map, a struct or an enum to the value that one step names.
struct Inside<'a> {
    /// The probe for that value.
    probe: Probe<'a>,
    step: Step,
    /// How many values it has given.
    given: usize,
}

impl Inside<'_> {
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.given += 1;
        match self.step {
            Step::Item(index) if self.given <= index => seed.deserialize(Placeholder::new(&Cell::new(0))),
            Step::MemberTwice(_) if self.given == 1 => seed.deserialize(Placeholder::new(&Cell::new(0))),
            Step::Item(index) if self.given == index + 1 => seed.deserialize(self.probe),
            Step::Member(_) | Step::MemberAt(_) if self.given == 1 => seed.deserialize(self.probe),
            _ => Err(Stop::default()),
        }
    }

    fn key<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        match self.step {
            Step::Item(_) => self.next(seed),
            Step::Member(name) | Step::MemberTwice(name) => seed.deserialize(name.into_deserializer()),
            Step::MemberAt(index) => seed.deserialize((index as u64).into_deserializer()),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Inside<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        self.next(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Inside<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        self.key(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        self.next(seed)
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Inside<'a> {
    type Error = Stop;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Probe<'a>), Stop> {
        Ok((self.key(seed)?, self.probe))
    }
}
