//! Asks a field's own serde code how it reads some bytes.

use super::shape::{Order, partial_fingerprint};
use crate::{codec::CodecOptions, schema::TypeDescriptor};

#[derive(Clone, Copy)]
pub(super) struct FieldCodec<'a> {
    pub(super) descriptor: &'a TypeDescriptor,
    pub(super) index: usize,
    pub(super) options: CodecOptions,
}

impl<'a> FieldCodec<'a> {
    /// Returns a test of whether other bytes decode to the same value as `original` does.
    pub(super) fn reads_like(self, original: &[u8]) -> impl Fn(&[u8]) -> bool + use<'a> {
        let expected = self.read(original);
        // A default such as the current time differs at each reading. The other bytes then only have to be readable.
        let is_repeatable = self.read(original) == expected;
        move |other| self.read(other).is_some_and(|found| !is_repeatable || Some(found) == expected)
    }

    /// Returns the fingerprint of the value that the bytes decode to.
    fn read(self, bytes: &[u8]) -> Option<u64> {
        let mut object = (self.descriptor.new)();
        object.decode_field(self.index, bytes, self.options.of_any_size()).ok()?;
        let mut encoded = Vec::new();
        object.encode_field(self.index, &mut encoded, self.options).ok()?;
        Some(partial_fingerprint(&encoded, Order::Ignored, &|_| true))
    }
}
