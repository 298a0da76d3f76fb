//! Copies a list of `u8` in one piece, where serde would pass each byte by itself. This changes nothing but the speed.

use std::{
    any::{Any, type_name},
    fmt,
};

use serde::{Serialize, de::DeserializeOwned, ser};

use super::{CodecOptions, decode, scan};
use crate::types::Reason;

/// Whether serde passes a byte as a `T`.
#[inline]
pub(super) fn is_byte<T>() -> bool {
    matches!(type_name::<T>(), "u8" | "&u8")
}

/// Collects items for which [`is_byte`] holds. The compiler turns this into a copy.
#[inline]
pub(super) fn collect(items: impl Iterator<Item: Serialize>) -> Vec<u8> {
    items.map(|item| item.serialize(ByteSerializer).unwrap_or_default()).collect()
}

/// Works like [`decode()`], and is quicker for a `Vec<u8>`.
#[inline]
pub fn decode_field<T: DeserializeOwned + 'static>(bytes: &[u8], options: CodecOptions) -> Result<T, Reason> {
    let mut value = None;
    if let Some(list) = (&mut value as &mut dyn Any).downcast_mut::<Option<Vec<u8>>>() {
        *list = scan::byte_string(bytes).filter(|data| data.len() <= options.decoded_bytes).map(<[u8]>::to_vec);
    }
    value.map_or_else(|| decode(bytes, options), Ok)
}

/// Returns the `u8` that it is given, and refuses every other value.
struct ByteSerializer;

type Refused = ser::Impossible<u8, fmt::Error>;

macro_rules! refuse {
    ($($method:ident $(<$value:ident>)? ($($argument:ty),*) -> $output:ty,)*) => {$(
        fn $method $(<$value: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<$output, fmt::Error> {
            Err(fmt::Error)
        }
    )*};
}

impl ser::Serializer for ByteSerializer {
    type Ok = u8;
    type Error = fmt::Error;
    type SerializeSeq = Refused;
    type SerializeTuple = Refused;
    type SerializeTupleStruct = Refused;
    type SerializeTupleVariant = Refused;
    type SerializeMap = Refused;
    type SerializeStruct = Refused;
    type SerializeStructVariant = Refused;

    #[inline]
    fn serialize_u8(self, byte: u8) -> Result<u8, fmt::Error> {
        Ok(byte)
    }

    refuse! {
        serialize_bool(bool) -> u8, serialize_char(char) -> u8, serialize_str(&str) -> u8, serialize_bytes(&[u8]) -> u8,
        serialize_i8(i8) -> u8, serialize_i16(i16) -> u8, serialize_i32(i32) -> u8, serialize_i64(i64) -> u8,
        serialize_u16(u16) -> u8, serialize_u32(u32) -> u8, serialize_u64(u64) -> u8,
        serialize_f32(f32) -> u8, serialize_f64(f64) -> u8,
        serialize_none() -> u8, serialize_some<T>(&T) -> u8, serialize_unit() -> u8,
        serialize_unit_struct(&'static str) -> u8,
        serialize_unit_variant(&'static str, u32, &'static str) -> u8,
        serialize_newtype_struct<T>(&'static str, &T) -> u8,
        serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> u8,
        serialize_seq(Option<usize>) -> Refused, serialize_tuple(usize) -> Refused, serialize_map(Option<usize>) -> Refused,
        serialize_tuple_struct(&'static str, usize) -> Refused,
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Refused,
        serialize_struct(&'static str, usize) -> Refused,
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Refused,
    }
}
