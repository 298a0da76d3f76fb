//! Reads one byte of a MessagePack byte string.

use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::CodecError;

/// It can be read as a `u8`, or as a newtype of one. A peer that knows only shapes cannot tell those apart.
pub(super) struct Byte(pub(super) u8);

impl<'de> Deserializer<'de> for Byte {
    type Error = CodecError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CodecError> {
        visitor.visit_u8(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, CodecError> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct seq
        tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, CodecError> for Byte {
    type Deserializer = Self;

    #[inline]
    fn into_deserializer(self) -> Self {
        self
    }
}
