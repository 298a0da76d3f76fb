//! The deserializer that makes up a small value of any type. A probe needs one to get past a map's key, or past the
//! first items of a tuple.

use std::{cell::Cell, iter};

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor, value::MapDeserializer};

use super::probe::Stop;

/// How many values with content one placeholder may hold. The limit ends a type that always contains itself.
const MAX_CONTAINERS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Placeholder<'a> {
    containers: &'a Cell<usize>,
}

impl<'a> Placeholder<'a> {
    pub(super) fn new(containers: &'a Cell<usize>) -> Self {
        Self { containers }
    }

    /// Counts one value with content, and returns how many came before it.
    fn enter(self) -> Result<usize, Stop> {
        let before = self.containers.replace(self.containers.get() + 1);
        if before < MAX_CONTAINERS { Ok(before) } else { Err(Stop::default()) }
    }

    fn items<'de, V: Visitor<'de>>(self, remaining: usize, visitor: V) -> Result<V::Value, Stop> {
        self.enter()?;
        visitor.visit_seq(Items { placeholder: self, remaining })
    }
}

macro_rules! scalars {
    ($($($method:ident)* => $visit:ident($($value:expr)?),)*) => {$(
        scalars!(@each $($method)* => $visit ($($value)?));
    )*};
    (@each $($method:ident)* => $visit:ident $args:tt) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
            visitor.$visit $args
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Placeholder<'_> {
    type Error = Stop;

    // A number is 1, because some types refuse 0.
    scalars! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 => visit_u8(1),
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 => visit_i8(1),
        deserialize_f32 deserialize_f64 => visit_f32(1.0),
        deserialize_char deserialize_str deserialize_string deserialize_identifier => visit_str("1"),
        deserialize_bytes deserialize_byte_buf => visit_bytes(&[]),
        deserialize_bool => visit_bool(false),
        deserialize_option => visit_none(),
        deserialize_any deserialize_unit deserialize_ignored_any => visit_unit(),
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Stop> {
        self.enter()?;
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.items(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.items(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.items(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(MapDeserializer::new(iter::empty::<((), ())>()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.items(names.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        // The variants take turns, so that an enum which contains itself comes to one that ends it.
        let turn = self.enter()?.checked_rem(names.len()).ok_or_else(Stop::default)?;
        visitor.visit_enum(Choice { placeholder: self, name: names[turn] })
    }
}

struct Items<'a> {
    placeholder: Placeholder<'a>,
    remaining: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stop> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        seed.deserialize(self.placeholder).map(Some)
    }
}

struct Choice<'a> {
    placeholder: Placeholder<'a>,
    name: &'static str,
}

impl<'de, 'a> de::EnumAccess<'de> for Choice<'a> {
    type Error = Stop;
    type Variant = Placeholder<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Placeholder<'a>), Stop> {
        Ok((seed.deserialize(IntoDeserializer::<Stop>::into_deserializer(self.name))?, self.placeholder))
    }
}

impl<'de> de::VariantAccess<'de> for Placeholder<'_> {
    type Error = Stop;

    fn unit_variant(self) -> Result<(), Stop> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_seq(Items { placeholder: self, remaining: len })
    }

    fn struct_variant<V: Visitor<'de>>(self, names: &'static [&'static str], visitor: V) -> Result<V::Value, Stop> {
        self.tuple_variant(names.len(), visitor)
    }
}
