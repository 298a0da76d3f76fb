//! The MessagePack deserializer. It limits the nesting and the memory of the value that it builds.

use serde::de::{self, DeserializeSeed, Deserializer as _, IntoDeserializer, Visitor, value::SeqDeserializer};

use super::{
    CodecError, CodecOptions, EXT_I128, EXT_SOME, EXT_U128, EXT8, F32, F64, FIXARRAY, FIXARRAY_LAST, FIXEXT16, NIL,
    byte::Byte,
    scan::{self, Head, is_bytes, is_map},
};
use crate::types::Limit;

type Read<T> = Result<T, CodecError>;

#[derive(Clone, Copy)]
pub(super) struct Decoder<'de> {
    rest: &'de [u8],
    options: CodecOptions,
    depth: u32,
    /// How many bytes of the limit `decoded_bytes` are still unused.
    allowance: usize,
    /// The size of the item that is being read. A nested value that is larger must be boxed, so its size is charged
    /// too.
    inline_size: usize,
    /// How many values have been announced and not read. A type that swallows an error may leave some behind.
    unread_values: usize,
}

impl<'de> Decoder<'de> {
    #[inline]
    pub(super) fn new(rest: &'de [u8], options: CodecOptions) -> Self {
        Self { rest, options, depth: 0, allowance: options.decoded_bytes, inline_size: usize::MAX, unread_values: 1 }
    }

    /// Returns a decoder at the first item, if `bytes` begin with the header of a tuple of this length.
    #[inline(always)] // For the `oneway` benchmark.
    pub(super) fn inside_tuple(bytes: &'de [u8], len: u8, options: CodecOptions) -> Option<Self> {
        let (&marker, rest) = bytes.split_first()?;
        (marker == FIXARRAY | len && options.nesting > 0).then(|| Self {
            depth: 1,
            unread_values: len.into(),
            ..Self::new(rest, options)
        })
    }

    #[inline(always)] // For the `oneway` benchmark.
    pub(super) fn tuple_item<T: de::Deserialize<'de>>(&mut self) -> Option<T> {
        self.inline_size = size_of::<T>();
        T::deserialize(self).ok()
    }

    #[inline]
    pub(super) fn is_finished(&self) -> bool {
        self.rest.is_empty()
    }

    /// Returns what follows the first value, if all of that has been read.
    #[inline]
    pub(super) fn into_rest(self) -> Option<&'de [u8]> {
        (self.unread_values == 0).then_some(self.rest)
    }

    /// Consumes all that is before `rest`: one value, without the `children` that are nested in it.
    #[inline]
    fn advance(&mut self, rest: &'de [u8], children: usize) {
        self.rest = rest;
        self.unread_values = self.unread_values.wrapping_add(children).wrapping_sub(1);
    }

    #[inline]
    fn peek(&self) -> Read<(u8, Head)> {
        let head = scan::head(self.rest).ok_or_else(|| CodecError::bad("the value is cut short"))?;
        Ok((self.rest[0], head))
    }

    /// Consumes a header and its data, and returns both.
    #[inline]
    fn take(&mut self, head: Head) -> &'de [u8] {
        let (taken, rest) = self.rest.split_at(head.header + head.data);
        self.advance(rest, head.children);
        taken
    }

    /// Reads a rare form with a copy of the decoder. The decoder's own address then never leaves the code for the usual
    /// form, so the compiler can keep it in registers.
    #[inline(always)] // For the `oneway` benchmark.
    fn out_of_line<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        let mut copy = *self;
        let value = read(&mut copy);
        *self = Self { options: self.options, depth: self.depth, ..copy };
        value
    }

    /// Counts memory against `decoded_bytes`.
    #[inline]
    fn charge(&mut self, bytes: usize) -> Read<()> {
        self.allowance = self.allowance.checked_sub(bytes).ok_or_else(|| CodecError::over(Limit::DecodedBytes))?;
        Ok(())
    }

    /// Runs `read` one level of nesting deeper.
    #[inline(always)] // For the `oneway` benchmark.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth >= self.options.nesting {
            return Err(CodecError::over(Limit::Nesting));
        }
        if size_of::<T>() > self.inline_size {
            self.charge(size_of::<T>())?;
            self.inline_size = size_of::<T>();
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Reads an array or a map. With `is_on_heap`, the size of each item counts against `decoded_bytes`.
    fn items<V: Visitor<'de>>(&mut self, is_on_heap: bool, visitor: V) -> Read<V::Value> {
        let (marker, head) = self.peek()?;
        self.take(head);
        self.children(head.children, is_map(marker), is_on_heap, visitor)
    }

    #[inline(always)] // For the `oneway` benchmark.
    fn children<V: Visitor<'de>>(
        &mut self,
        remaining: usize,
        is_map: bool,
        is_on_heap: bool,
        visitor: V,
    ) -> Read<V::Value> {
        self.nested(|decoder| {
            let mut items = Items { decoder, remaining, is_on_heap };
            let value = if is_map { visitor.visit_map(&mut items) } else { visitor.visit_seq(&mut items) }?;
            if items.remaining == 0 { Ok(value) } else { Err(CodecError::bad("too many elements")) }
        })
    }

    /// Reads a MessagePack byte string as a sequence of `u8`.
    fn byte_seq<V: Visitor<'de>>(&mut self, head: Head, visitor: V) -> Read<V::Value> {
        self.charge(head.data)?;
        SeqDeserializer::new(self.take(head)[head.header..].iter().copied().map(Byte)).deserialize_any(visitor)
    }

    fn scalar<V: Visitor<'de>>(&mut self, head: Head, visitor: V) -> Read<V::Value> {
        self.charge(head.data)?;
        let mut scalar = rmp_serde::Deserializer::from_read_ref(self.take(head));
        de::Deserializer::deserialize_any(&mut scalar, visitor).map_err(CodecError::bad)
    }

    /// Reads any number as an `f64`, if that loses nothing.
    fn float(&mut self) -> Read<f64> {
        let number = match *self.rest {
            [F32, a, b, c, d, ref rest @ ..] => {
                self.advance(rest, 0);
                f64::from(f32::from_be_bytes([a, b, c, d]))
            }
            [F64, a, b, c, d, e, f, g, h, ref rest @ ..] => {
                self.advance(rest, 0);
                f64::from_be_bytes([a, b, c, d, e, f, g, h])
            }
            _ => {
                let whole: i128 =
                    de::Deserialize::deserialize(&mut *self).map_err(|_| CodecError::bad("expected a number"))?;
                if (whole as f64) as i128 != whole {
                    return Err(CodecError::bad(format_args!("{whole} does not fit a float exactly")));
                }
                whole as f64
            }
        };
        self.options.check_finite(number.is_finite())?;
        Ok(number)
    }

    /// Reads any number as an `f32`, if that loses nothing.
    #[cold]
    fn narrowed_float(&mut self) -> Read<f32> {
        let wide = self.float()?;
        let narrow = wide as f32;
        if f64::from(narrow) == wide || wide.is_nan() || (self.options.rounds_floats && narrow.is_finite()) {
            Ok(narrow)
        } else {
            Err(CodecError::bad(format_args!("{wide:e} does not fit an f32 exactly")))
        }
    }

    /// Reads the rarer forms of a tuple. It is a separate function, so that the code that reads arguments stays small.
    #[inline(never)]
    fn long_tuple<V: Visitor<'de>>(&mut self, visitor: V) -> Read<V::Value> {
        match self.rest.first() {
            Some(&marker) if scan::is_array(marker) => self.items(false, visitor),
            _ => de::Deserializer::deserialize_seq(self, visitor),
        }
    }

    /// Reads whatever value comes next.
    fn any<V: Visitor<'de>>(&mut self, visitor: V) -> Read<V::Value> {
        let (marker, head) = self.peek()?;
        match *self.rest {
            [F32, ..] => self.deserialize_f32(visitor),
            [F64, ..] => {
                // serde buffers `flatten` and `untagged` values, and may then narrow this one unchecked.
                let number = self.float()?;
                self.options.check_finite((number as f32).is_finite())?;
                visitor.visit_f64(number)
            }
            [EXT8, _, EXT_SOME, ..] => self.deserialize_option(visitor),
            [FIXEXT16, kind @ (EXT_I128 | EXT_U128), ..] => {
                let bits = self.take(head)[2..].iter().fold(0, |sum, &byte| sum << 8 | u128::from(byte));
                if kind == EXT_I128 { visitor.visit_i128(bits.cast_signed()) } else { visitor.visit_u128(bits) }
            }
            _ if scan::is_extension(marker) => Err(CodecError::bad("unknown MessagePack extension")),
            _ if is_bytes(marker) => {
                // When serde buffers a byte, the byte uses as much memory as any other buffered value.
                self.charge(head.data.saturating_mul(31))?;
                self.byte_seq(head, visitor)
            }
            _ if is_map(marker) || scan::is_array(marker) => self.items(true, visitor),
            _ => self.scalar(head, visitor),
        }
    }

    /// Call it before a value is consumed. If the type swallows the error, the unread bytes then still fail the decoding.
    #[inline]
    fn check_may_skip(&self) -> Read<()> {
        if self.options.reads_everything { Err(CodecError::bad("a value may go unread")) } else { Ok(()) }
    }

    fn mismatch<V: Visitor<'de>>(&self, visitor: &V) -> CodecError {
        CodecError::bad(format_args!("expected {}", visitor as &dyn de::Expected))
    }
}

macro_rules! scalars {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            self.any(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = CodecError;

    scalars! {
        deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_unit deserialize_identifier
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        self.any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.check_may_skip()?;
        self.any(visitor)
    }

    #[inline(always)] // For the `oneway` benchmark.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if let Some((&[F32, bytes @ ..], rest)) = self.rest.split_first_chunk::<5>() {
            let number = f32::from_be_bytes(bytes);
            self.options.check_finite(number.is_finite())?;
            self.advance(rest, 0);
            return visitor.visit_f32(number);
        }
        visitor.visit_f32(self.out_of_line(Decoder::narrowed_float)?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let (marker, head) = self.peek()?;
        if is_bytes(marker) { self.scalar(head, visitor) } else { self.any(visitor) }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match *self.rest {
            [NIL, ref rest @ ..] => {
                self.advance(rest, 0);
                return visitor.visit_none();
            }
            [EXT8, 1, EXT_SOME, NIL, ..] => self.rest = &self.rest[3..],
            [EXT8, outer, EXT_SOME, EXT8, inner, EXT_SOME, ..] if inner.checked_add(3) == Some(outer) => {
                self.rest = &self.rest[3..];
            }
            [EXT8, _, EXT_SOME, ..] => return Err(CodecError::bad("a malformed `Some`")),
            _ => {}
        }
        self.nested(|decoder| visitor.visit_some(decoder))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        self.nested(|decoder| visitor.visit_newtype_struct(decoder))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let (marker, head) = self.peek()?;
        if is_bytes(marker) { self.byte_seq(head, visitor) } else { self.any(visitor) }
    }

    #[inline(always)] // For the `oneway` benchmark.
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        let [marker @ FIXARRAY..=FIXARRAY_LAST, ref rest @ ..] = *self.rest else {
            return self.out_of_line(|decoder| decoder.long_tuple(visitor));
        };
        let len = usize::from(marker & 0x0f);
        self.advance(rest, len);
        self.children(len, false, false, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &'static str, len: usize, visitor: V) -> Read<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if is_map(self.peek()?.0) { self.items(true, visitor) } else { Err(self.mismatch(&visitor)) }
    }

    // A struct is read by field name and never by position, because two builds may order the fields differently.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        if is_map(self.peek()?.0) { self.items(false, visitor) } else { Err(self.mismatch(&visitor)) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        match self.peek()? {
            (marker, head) if scan::is_string(marker) => {
                let name = std::str::from_utf8(&self.take(head)[head.header..]).map_err(CodecError::bad)?;
                visitor.visit_enum(name.into_deserializer())
            }
            (marker, head) if is_map(marker) && head.children == 2 => {
                self.take(head);
                self.nested(|decoder| visitor.visit_enum(decoder))
            }
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.check_may_skip()?;
        let len = scan::value_len(self.rest).ok_or_else(|| CodecError::bad("the value is cut short"))?;
        self.advance(&self.rest[len..], 0);
        visitor.visit_unit()
    }
}

/// The unread items of an array, or the unread keys and values of a map.
struct Items<'d, 'de> {
    decoder: &'d mut Decoder<'de>,
    remaining: usize,
    is_on_heap: bool,
}

impl<'de> Items<'_, 'de> {
    #[inline(always)] // For the `oneway` benchmark.
    fn next<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        if self.remaining == 0 {
            return Ok(None);
        }
        self.remaining -= 1;
        self.decoder.inline_size = size_of::<S::Value>();
        if self.is_on_heap {
            self.decoder.charge(size_of::<S::Value>())?;
        }
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    /// The hint is capped, because serde reserves memory for the claimed length before it reads any item.
    fn hint(&self, per_item: usize) -> Option<usize> {
        Some((self.remaining / per_item).min(1024))
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    #[inline(always)] // For the `oneway` benchmark.
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.next(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        self.hint(1)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.next(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        self.next(seed)?.ok_or_else(|| CodecError::bad("a key has no value"))
    }

    fn size_hint(&self) -> Option<usize> {
        self.hint(2)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Decoder<'de> {
    type Error = CodecError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<(S::Value, Self)> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Decoder<'de> {
    type Error = CodecError;

    fn unit_variant(self) -> Read<()> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<S::Value> {
        self.inline_size = size_of::<S::Value>();
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Read<V::Value> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Read<V::Value> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
