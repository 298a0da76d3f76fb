//! Decodes a method's arguments in place, for a loop that runs many calls. This changes nothing but the speed.
//!
//! serde's own code for a tuple stays a separate function, and its decoder then lives in memory instead of in registers.

use serde::de::DeserializeOwned;

use super::{CodecOptions, decode::Decoder};

/// The arguments of a method, as a tuple.
pub trait Arguments: Sized {
    /// Decodes the arguments at the start of `bytes`, and returns them with what follows, so no scan has to find their end.
    /// Returns `None` unless they are valid, and in their usual form. It does not catch a panic.
    fn decode_usual(bytes: &[u8], options: CodecOptions) -> Option<(Self, &[u8])>;
}

impl Arguments for [(); 0] {
    #[inline]
    fn decode_usual(bytes: &[u8], options: CodecOptions) -> Option<(Self, &[u8])> {
        Some(([], Decoder::inside_tuple(bytes, 0, options)?.into_rest()?))
    }
}

/// Implements the trait for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($other:ident)*) => {
        impl<$first: DeserializeOwned, $($other: DeserializeOwned),*> Arguments for ($first, $($other,)*) {
            #[inline(always)] // For the `oneway` benchmark.
            fn decode_usual(bytes: &[u8], options: CodecOptions) -> Option<(Self, &[u8])> {
                let len = [stringify!($first), $(stringify!($other)),*].len() as u8;
                let mut decoder = Decoder::inside_tuple(bytes, len, options)?;
                let arguments = (decoder.tuple_item::<$first>()?, $(decoder.tuple_item::<$other>()?,)*);
                Some((arguments, decoder.into_rest()?))
            }
        }
        tuples!($($other)*);
    };
}

tuples!(A B C D E F G H I J K L M N O);
