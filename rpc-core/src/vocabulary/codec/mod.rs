//! Values as MessagePack: equal on arrival, or refused.
//!
//! rmp-serde reads and writes most scalars. The nesting is walked here, because rmp-serde does not bound
//! recursion through enums, options and newtypes, turns `Some(None)` into `None`, and rounds floats.

mod decode;
mod encode;
mod scan;

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(crate) use scan::{elements, entries, fit_arguments, value_len};

use super::{
    error::{Error, ErrorKind},
    limits::{Limit, Limits},
    reason::Reason,
    text::clip,
};

/// An encoded value. Most fit without an allocation.
pub(crate) type Encoded = smallvec::SmallVec<[u8; 24]>;

/// The encoding of `()` and `None`.
pub(crate) const NIL: u8 = 0xc0;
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

/// What a value must keep to.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    nesting: u32,
    decoded_bytes: usize,
    finite_only: bool,
    rounds_floats: bool,
}

impl Rules {
    pub(crate) fn new(limits: &Limits) -> Self {
        let nesting = u32::try_from(limits.nesting).unwrap_or(u32::MAX);
        Self { nesting, decoded_bytes: limits.decoded_bytes, finite_only: false, rounds_floats: false }
    }

    pub(crate) fn finite_only(self) -> Self {
        Self { finite_only: true, ..self }
    }

    /// For what this program has stored itself.
    pub(crate) fn of_any_size(self) -> Self {
        Self { decoded_bytes: usize::MAX, ..self }
    }

    /// For arguments given by name, where `0.1` means the nearest `f32`.
    pub(crate) fn rounding_floats(self) -> Self {
        Self { rounds_floats: true, ..self }
    }

    #[inline]
    fn check_finite(self, is_finite: bool) -> Result<(), CodecError> {
        if is_finite || !self.finite_only {
            return Ok(());
        }
        Err(CodecError::bad("a client may send NaN or an infinity only to a method marked `allow_non_finite`"))
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::new(&Limits::default())
    }
}

/// Appends a value, or nothing if it fails.
#[inline(always)]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, rules: Rules) -> Result<(), Reason> {
    let start = out.len();
    value.serialize(&mut encode::Encoder::new(out, rules)).map_err(|error| {
        out.truncate(start);
        *error.0
    })
}

/// Appends a call's arguments.
pub(crate) type Encode<'a> = &'a dyn Fn(&mut Vec<u8>, Rules) -> Result<(), Reason>;

/// Its code depends on the arguments' types alone, so methods share it and a large game stays in the cache.
#[inline]
pub fn encoder<A: Serialize>(args: A) -> impl Fn(&mut Vec<u8>, Rules) -> Result<(), Reason> {
    move |out, rules| encode(&args, out, rules)
}

/// Reads the one value that `bytes` hold.
#[inline]
pub fn decode<T: DeserializeOwned>(bytes: &[u8], rules: Rules) -> Result<T, Reason> {
    decode_lean(bytes, rules).map_err(|reason| *reason)
}

/// The same, with an error that is one word wide. Methods share it as they do an [`encoder`].
#[inline(never)]
pub(crate) fn decode_lean<T: DeserializeOwned>(bytes: &[u8], rules: Rules) -> Result<T, Box<Reason>> {
    let mut decoder = decode::Decoder::new(bytes, rules);
    // A hand-written `Deserialize` may panic on a peer's bytes.
    let value = catch_unwind(AssertUnwindSafe(|| T::deserialize(&mut decoder)))
        .map_err(|_| CodecError::bad("its `Deserialize` panicked").0)?
        .map_err(|error| error.0)?;
    if decoder.is_finished() { Ok(value) } else { Err(CodecError::bad("bytes follow the value").0) }
}

/// Encodes one of the framework's own messages, which nest shallowly and hold no user type.
pub(crate) fn encode_own(message: &impl Serialize, out: &mut Vec<u8>) {
    if encode(message, out, Rules::default()).is_err() {
        out.push(NIL);
    }
}

/// Boxed, so that results on the hot path stay one word wide.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct CodecError(Box<Reason>);

impl CodecError {
    #[cold]
    #[inline(never)]
    fn bad(what: impl fmt::Display) -> Self {
        Self(Box::new(Reason::BadValue(clip(what))))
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

/// An encoded value whose type is known only at run time.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Value(pub(crate) Vec<u8>);

impl Value {
    /// Encodes any serde value.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        encode(value, &mut bytes, Rules::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))?;
        Ok(Self(bytes))
    }

    /// Reads it as a `T`, which may be a dynamic type such as `serde_json::Value`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        decode(&self.0, Rules::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))
    }
}

// The content may be a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({} bytes)", self.0.len())
    }
}
