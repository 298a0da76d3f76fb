//! Encodes values as MessagePack. A value either arrives exactly as it was sent, or is refused.
//!
//! rmp-serde reads and writes most scalars. Nested values are handled here, for three reasons: rmp-serde does not limit
//! recursion through enums, options and newtypes, it turns `Some(None)` into `None`, and it rounds floats.

mod arguments;
mod byte;
mod byte_lists;
mod compact;
mod decode;
mod encode;
mod floats;
mod scan;
mod value;

use std::{fmt, panic::catch_unwind};

use serde::{Serialize, de::DeserializeOwned};

pub(crate) use arguments::Arguments;
pub use byte_lists::decode_field;
pub(crate) use compact::{Form, MAX_GROWTH_BYTES, NameTable, Names, Node, NodeId};
pub(crate) use floats::{Steps, dequantize, float_ranges, quantize, rounded, rounds_to, value_of_template};
pub(crate) use scan::{copy_without_marks, elements, entries, fit_arguments, is_tag, text, value_len};
pub use value::Value;

use crate::types::{Limit, Limits, Reason, truncate};

/// An encoded value. Most values fit inline, without an allocation.
pub(crate) type Encoded = smallvec::SmallVec<[u8; 24]>;

/// The encoding of `()` and `None`.
pub(crate) const NIL: u8 = 0xc0;
/// The markers of maps and arrays of at most 15 items. The length is in the low four bits.
const FIXMAP: u8 = 0x80;
const FIXARRAY: u8 = 0x90;
const FIXARRAY_LAST: u8 = 0x9f;
const F32: u8 = 0xca;
const F64: u8 = 0xcb;
const U8: u8 = 0xcc;
const U16: u8 = 0xcd;
const U32: u8 = 0xce;
/// A `Some` around nil is this marker, a length, [`EXT_SOME`] and the content.
const EXT8: u8 = 0xc7;
const EXT_SOME: u8 = 1;
/// An integer beyond 64 bits is this marker, one of the two types, and 16 bytes, big-endian.
const FIXEXT16: u8 = 0xd8;
const EXT_I128: u8 = 2;
const EXT_U128: u8 = 3;
/// An extension of this type holds a value that has kept its names, where a compact value is expected.
const EXT_NAMED: u8 = 4;
/// The marker of the longest form of a string. A short string in this form is a marked tag.
const STR32: u8 = 0xdb;

/// The limits and the rules for floats that apply when a value is encoded or decoded.
#[derive(Clone, Copy, Debug)]
pub struct CodecOptions {
    nesting: u32,
    decoded_bytes: usize,
    finite_only: bool,
    rounds_floats: bool,
    reads_everything: bool,
    marks_tags: bool,
}

impl CodecOptions {
    pub(crate) fn new(limits: &Limits) -> Self {
        let nesting = u32::try_from(limits.nesting).unwrap_or(u32::MAX);
        Self {
            nesting,
            decoded_bytes: limits.decoded_bytes,
            finite_only: false,
            rounds_floats: false,
            reads_everything: false,
            marks_tags: false,
        }
    }

    /// Refuses NaN and the infinities.
    pub(crate) fn finite_only(self) -> Self {
        Self { finite_only: true, ..self }
    }

    /// Removes the limit `decoded_bytes`. This is for data that the program has stored itself.
    pub(crate) fn of_any_size(self) -> Self {
        Self { decoded_bytes: usize::MAX, ..self }
    }

    /// Lets a number round to the nearest `f32`. This is for calls by name, where `0.1` arrives as an `f64`.
    pub(crate) fn rounding_floats(self) -> Self {
        Self { rounds_floats: true, ..self }
    }

    /// Makes decoding fail as soon as the type skips a value, or buffers one that it may skip later.
    pub(crate) fn reading_everything(self) -> Self {
        Self { reads_everything: true, ..self }
    }

    /// Encodes the tag of a `#[serde(tag = "..")]` enum so that [`is_tag`] can tell it from an ordinary member.
    pub(crate) fn marking_tags(self) -> Self {
        Self { marks_tags: true, ..self }
    }

    #[inline]
    fn check_finite(self, is_finite: bool) -> Result<(), CodecError> {
        if is_finite { Ok(()) } else { Self::check_non_finite(self.finite_only) }
    }

    #[cold]
    #[inline(never)]
    fn check_non_finite(finite_only: bool) -> Result<(), CodecError> {
        if !finite_only {
            return Ok(());
        }
        Err(CodecError::bad("a client may send NaN or an infinity only to a method marked `allow_non_finite`"))
    }
}

impl Default for CodecOptions {
    fn default() -> Self {
        Self::new(&Limits::default())
    }
}

/// Appends the encoding of a value to `out`. After an error, `out` is unchanged.
#[inline(always)] // For the `oneway` benchmark.
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, options: CodecOptions) -> Result<(), Reason> {
    let start = out.len();
    value.serialize(&mut encode::Encoder::new(out, options)).map_err(|error| {
        out.truncate(start);
        *error.0
    })
}

/// A closure that appends the encoding of a call's arguments.
pub(crate) type Encode<'a> = &'a dyn Fn(&mut Vec<u8>, CodecOptions) -> Result<(), Reason>;

/// Returns a closure that encodes `args`. Its code depends only on the types of the arguments, so methods share it, and
/// a game with many methods still fits in the instruction cache.
#[inline]
pub fn encoder<A: Serialize>(args: A) -> impl Fn(&mut Vec<u8>, CodecOptions) -> Result<(), Reason> {
    move |out, options| encode(&args, out, options)
}

/// Decodes `bytes`, which must hold exactly one value.
#[inline]
pub fn decode<T: DeserializeOwned>(bytes: &[u8], options: CodecOptions) -> Result<T, Reason> {
    decode_lean(bytes, options).map_err(|reason| *reason)
}

/// Like [`decode()`], but the error is only one word wide. Methods share this code, as they share an [`encoder`].
#[inline(never)]
pub(crate) fn decode_lean<T: DeserializeOwned>(bytes: &[u8], options: CodecOptions) -> Result<T, Box<Reason>> {
    let read = move || {
        let mut decoder = decode::Decoder::new(bytes, options);
        let value = T::deserialize(&mut decoder)?;
        if decoder.is_finished() { Ok(value) } else { Err(CodecError::bad("bytes follow the value")) }
    };
    // A hand-written `Deserialize` may panic on a peer's bytes.
    catch_unwind(read).unwrap_or_else(|_| Err(CodecError::bad("its `Deserialize` panicked"))).map_err(|error| error.0)
}

/// Encodes one of farcall's own messages. They are not deeply nested, and contain none of the game's types.
pub(crate) fn encode_own(message: &impl Serialize, out: &mut Vec<u8>) {
    if encode(message, out, CodecOptions::default()).is_err() {
        out.push(NIL);
    }
}

/// The reason is boxed, so that results on the hot path stay one word wide.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct CodecError(Box<Reason>);

impl CodecError {
    #[cold]
    #[inline(never)]
    fn bad(what: impl fmt::Display) -> Self {
        Self(Box::new(Reason::BadValue(truncate(what))))
    }

    #[cold]
    #[inline(never)]
    fn over(limit: Limit) -> Self {
        Self(Box::new(Reason::OverLimit(limit)))
    }
}

impl serde::ser::Error for CodecError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::bad(message)
    }
}

impl serde::de::Error for CodecError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::bad(message)
    }
}
