//! The MessagePack serializer. It limits nesting, packs sequences of `u8` as byte strings, and sorts hash maps and sets.

use std::any::type_name;

use serde::{Serialize, ser};

use super::{
    CodecError, CodecOptions, EXT_I128, EXT_SOME, EXT_U128, EXT8, F32, FIXARRAY, FIXEXT16, FIXMAP, NIL, STR32, U8, U16,
    U32, byte_lists, scan,
};
use crate::types::Limit;

type Done = Result<(), CodecError>;

/// A shorter tuple of bytes is not packed, so that a method's arguments are always encoded as an array.
const MIN_BYTE_TUPLE: usize = 16;

pub(super) struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    options: CodecOptions,
    depth: u32,
    /// Whether the value just written was a bare `u8`.
    wrote_byte: bool,
}

impl<'a> Encoder<'a> {
    #[inline]
    pub(super) fn new(out: &'a mut Vec<u8>, options: CodecOptions) -> Self {
        Self { out, options, depth: 0, wrote_byte: false }
    }

    #[inline]
    fn enter(&mut self) -> Done {
        self.depth += 1;
        if self.depth > self.options.nesting { Err(CodecError::over(Limit::Nesting)) } else { Ok(()) }
    }

    #[inline]
    fn leave(&mut self, levels: u32) {
        self.depth -= levels;
        self.wrote_byte = false;
    }

    #[inline]
    fn scalar<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(&mut rmp_serde::Serializer::new(&mut *self.out)).map_err(CodecError::bad)
    }

    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.enter()?;
        value.serialize(&mut *self)?;
        self.leave(1);
        Ok(())
    }

    fn write_128_bits(&mut self, kind: u8, bytes: [u8; 16]) -> Done {
        self.out.extend([FIXEXT16, kind]);
        self.out.extend(bytes);
        Ok(())
    }

    /// Begins an enum variant that has content. It is a map with one entry, whose key is the variant's name.
    fn variant(&mut self, name: &str) -> Done {
        self.enter()?;
        write_header(self.out, Shape::Map, 1)?;
        self.scalar(name)
    }

    /// Begins an array or a map whose length serde gives as `claimed`.
    #[inline]
    fn open(&mut self, shape: Shape, claimed: usize, levels: u32) -> Result<Compound<'_, 'a>, CodecError> {
        self.enter()?;
        let start = self.out.len();
        write_header(self.out, shape, claimed)?;
        Ok(Compound { body: self.out.len(), encoder: self, shape, start, claimed, count: 0, levels })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Array,
    Map,
    /// An array whose items have all been `u8` so far. If that holds to the end, it is packed as a byte string.
    Bytes,
}

#[inline]
fn write_header(out: &mut Vec<u8>, shape: Shape, len: usize) -> Done {
    if len > 0x0f {
        return write_long_header(out, shape, len);
    }
    out.push(if shape == Shape::Map { FIXMAP } else { FIXARRAY } | len as u8);
    Ok(())
}

fn write_long_header(out: &mut Vec<u8>, shape: Shape, len: usize) -> Done {
    let len = u32::try_from(len).map_err(|_| CodecError::over(Limit::MessageBytes))?;
    let written = match shape {
        Shape::Map => rmp::encode::write_map_len(out, len),
        Shape::Array | Shape::Bytes => rmp::encode::write_array_len(out, len),
    };
    written.map(drop).map_err(CodecError::bad)
}

/// Whether serde's derived code passes an enum's tag as a `T`. serde has no other way to tell. A derived member never
/// has one of these types, because `str` is unsized and the other type is private to serde.
#[inline]
fn is_tag_type<T: ?Sized>() -> bool {
    type_name::<T>() == "str" || type_name::<T>().ends_with("::AdjacentlyTaggedEnumVariant")
}

/// Whether serde passes a collection that has no order of its own as a `T`.
#[inline]
fn is_hashed<T>() -> bool {
    type_name::<T>().starts_with("&std::collections::hash::") || type_name::<T>().starts_with("&hashbrown::")
}

/// Gives the string that begins at `start` the longest form of header.
#[cold]
fn mark_tag(out: &mut Vec<u8>, start: usize) {
    if let Some(len) = scan::text(&out[start..]).and_then(|tag| u16::try_from(tag.len()).ok()) {
        let [high, low] = len.to_be_bytes();
        let header = start..out.len() - usize::from(len);
        out.splice(header, [STR32, 0, 0, high, low]);
    }
}

/// An array or a map that is being written.
pub(super) struct Compound<'e, 'a> {
    encoder: &'e mut Encoder<'a>,
    shape: Shape,
    /// Where the header starts in the output.
    start: usize,
    /// Where the items start in the output.
    body: usize,
    /// The length that is written in the header.
    claimed: usize,
    count: usize,
    /// How many levels of nesting end with this value. It is 2 for the content of an enum variant.
    levels: u32,
}

impl Compound<'_, '_> {
    #[inline]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.count += 1;
        self.encoder.wrote_byte = false;
        value.serialize(&mut *self.encoder)?;
        if self.shape == Shape::Bytes && !self.encoder.wrote_byte {
            self.shape = Shape::Array;
        }
        Ok(())
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Done {
        self.encoder.scalar(name)?;
        self.member(value)
    }

    /// Writes the value of a struct's member or of a map's entry.
    #[inline]
    fn member<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let start = self.encoder.out.len();
        self.element(value)?;
        if self.encoder.options.marks_tags && is_tag_type::<T>() {
            mark_tag(self.encoder.out, start);
        }
        Ok(())
    }

    /// Sorts the items, which begin at `starts`, by their bytes. So equal collections have equal encodings.
    fn sort_items(&mut self, starts: &[usize]) {
        let unsorted = self.encoder.out.split_off(self.body);
        let ends = starts.iter().skip(1).map(|start| start - self.body).chain([unsorted.len()]);
        let mut items: Vec<_> = starts.iter().zip(ends).map(|(start, end)| &unsorted[start - self.body..end]).collect();
        items.sort_unstable();
        for item in items {
            self.encoder.out.extend_from_slice(item);
        }
    }

    /// Writes all items of a collection with `write`, and ends it.
    #[inline]
    fn collect<I: Iterator>(mut self, items: I, is_hashed: bool, write: impl Fn(&mut Self, I::Item) -> Done) -> Done {
        let mut starts = Vec::new();
        for item in items {
            if is_hashed {
                starts.push(self.encoder.out.len());
            }
            write(&mut self, item)?;
        }
        if starts.len() > 1 {
            self.sort_items(&starts);
        }
        self.close()
    }

    #[inline]
    fn close(self) -> Done {
        self.encoder.leave(self.levels);
        if self.shape == Shape::Bytes && self.count > 0 {
            self.pack_bytes()
        } else if self.count != self.claimed {
            self.rewrite_header()
        } else {
            Ok(())
        }
    }

    /// Writes the real length into the header. `flatten` and iterators do not know their length in advance.
    fn rewrite_header(self) -> Done {
        let mut header = Vec::new();
        write_header(&mut header, self.shape, self.count)?;
        self.encoder.out.splice(self.start..self.body, header);
        Ok(())
    }

    /// Replaces the array of `u8` with a byte string, which takes one byte for each item.
    fn pack_bytes(self) -> Done {
        let mut numbers = self.encoder.out[self.body..].iter().copied();
        let mut bytes = Vec::with_capacity(self.count);
        while let Some(first) = numbers.next() {
            bytes.extend(if first < 0x80 { Some(first) } else { numbers.next() });
        }
        self.encoder.out.truncate(self.start);
        ser::Serializer::serialize_bytes(&mut *self.encoder, &bytes)
    }
}

macro_rules! scalars {
    ($($method:ident($kind:ty),)*) => {$(
        #[inline]
        fn $method(self, value: $kind) -> Done {
            self.scalar(&value)
        }
    )*};
}

impl<'e, 'a> ser::Serializer for &'e mut Encoder<'a> {
    type Ok = ();
    type Error = CodecError;
    type SerializeSeq = Compound<'e, 'a>;
    type SerializeTuple = Compound<'e, 'a>;
    type SerializeTupleStruct = Compound<'e, 'a>;
    type SerializeTupleVariant = Compound<'e, 'a>;
    type SerializeMap = Compound<'e, 'a>;
    type SerializeStruct = Compound<'e, 'a>;
    type SerializeStructVariant = Compound<'e, 'a>;

    scalars! {
        serialize_bool(bool), serialize_char(char), serialize_str(&str),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_u64(u64),
    }

    #[inline]
    fn serialize_u16(self, value: u16) -> Done {
        self.serialize_u32(value.into())
    }

    #[inline]
    fn serialize_u32(self, value: u32) -> Done {
        match value.to_be_bytes() {
            [0, 0, 0, low @ ..0x80] => self.out.push(low),
            [0, 0, 0, low] => self.out.extend_from_slice(&[U8, low]),
            [0, 0, high, low] => self.out.extend_from_slice(&[U16, high, low]),
            [a, b, c, d] => self.out.extend_from_slice(&[U32, a, b, c, d]),
        }
        Ok(())
    }

    #[inline]
    fn serialize_u8(self, value: u8) -> Done {
        self.wrote_byte = true;
        self.scalar(&value)
    }

    fn serialize_i128(self, value: i128) -> Done {
        match i64::try_from(value) {
            Ok(narrow) => self.scalar(&narrow),
            Err(_) => self.write_128_bits(EXT_I128, value.to_be_bytes()),
        }
    }

    fn serialize_u128(self, value: u128) -> Done {
        match u64::try_from(value) {
            Ok(narrow) => self.scalar(&narrow),
            Err(_) => self.write_128_bits(EXT_U128, value.to_be_bytes()),
        }
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Done {
        self.options.check_finite(value.is_finite())?;
        let mut encoded = [F32; 5];
        encoded[1..].copy_from_slice(&value.to_be_bytes());
        self.out.extend_from_slice(&encoded);
        Ok(())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Done {
        self.options.check_finite(value.is_finite())?;
        self.scalar(&value)
    }

    fn serialize_bytes(self, value: &[u8]) -> Done {
        rmp_serde::Serializer::new(&mut *self.out).serialize_bytes(value).map_err(CodecError::bad)
    }

    fn serialize_none(self) -> Done {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        let start = self.out.len();
        self.nested(value)?;
        if let content @ ([NIL] | [EXT8, _, EXT_SOME, ..]) = &self.out[start..] {
            let len = u8::try_from(content.len()).map_err(|_| CodecError::over(Limit::Nesting))?;
            self.out.splice(start..start, [EXT8, len, EXT_SOME]);
        }
        Ok(())
    }

    fn serialize_unit(self) -> Done {
        self.out.push(NIL);
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Done {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.scalar(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        self.nested(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        self.variant(variant)?;
        value.serialize(&mut *self)?;
        self.leave(1);
        Ok(())
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Compound<'e, 'a>, CodecError> {
        self.open(Shape::Bytes, len.unwrap_or(0), 1)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Done {
        let items = items.into_iter();
        if byte_lists::is_byte::<I::Item>() && !is_hashed::<I>() && items.size_hint().0 > 0 {
            self.enter()?;
            self.leave(1);
            return self.serialize_bytes(&byte_lists::collect(items));
        }
        self.open(Shape::Bytes, items.size_hint().0, 1)?
            .collect(items, is_hashed::<I>(), |seq, item| seq.element(&item))
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(self, entries: I) -> Done {
        let entries = entries.into_iter();
        self.open(Shape::Map, entries.size_hint().0, 1)?.collect(entries, is_hashed::<I>(), |map, (key, value)| {
            ser::SerializeMap::serialize_entry(map, &key, &value)
        })
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Compound<'e, 'a>, CodecError> {
        self.open(if len < MIN_BYTE_TUPLE { Shape::Array } else { Shape::Bytes }, len, 1)
    }

    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<Compound<'e, 'a>, CodecError> {
        self.open(Shape::Array, len, 1)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Compound<'e, 'a>, CodecError> {
        self.variant(variant)?;
        self.open(Shape::Array, len, 2)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Compound<'e, 'a>, CodecError> {
        self.open(Shape::Map, len.unwrap_or(0), 1)
    }

    fn serialize_struct(self, _: &'static str, len: usize) -> Result<Compound<'e, 'a>, CodecError> {
        self.open(Shape::Map, len, 1)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Compound<'e, 'a>, CodecError> {
        self.variant(variant)?;
        self.open(Shape::Map, len, 2)
    }
}

macro_rules! compounds {
    ($($kind:ident::$method:ident($($name:ident)?) => $write:ident,)*) => {$(
        impl ser::$kind for Compound<'_, '_> {
            type Ok = ();
            type Error = CodecError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Done {
                self.$write($($name,)? value)
            }

            #[inline]
            fn end(self) -> Done {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element() => element,
    SerializeTuple::serialize_element() => element,
    SerializeTupleStruct::serialize_field() => element,
    SerializeTupleVariant::serialize_field() => element,
    SerializeStruct::serialize_field(name) => field,
    SerializeStructVariant::serialize_field(name) => field,
}

impl ser::SerializeMap for Compound<'_, '_> {
    type Ok = ();
    type Error = CodecError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        key.serialize(&mut *self.encoder)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.member(value)
    }

    #[inline]
    fn end(self) -> Done {
        self.close()
    }
}
