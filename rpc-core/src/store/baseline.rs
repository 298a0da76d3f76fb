//! The encoded value of each field, as the server last published it.

use std::iter;

use crate::{
    codec::Encoded,
    types::{FieldMasks, Mask},
};

/// The server compares a part with its baseline to find what changed, and copies snapshots from it. A client
/// restores a part from its baseline after the game has written to it.
///
/// It covers the fields up to the last one that a client may hold. A field is empty if this machine has no value.
pub(crate) struct Baseline(Box<[Encoded]>);

impl Baseline {
    pub(super) fn new(masks: FieldMasks) -> Self {
        let count = Mask::BITS - masks.replicated().leading_zeros();
        Self((0..count).map(|_| Encoded::new()).collect())
    }

    /// The field's encoded value, or an empty slice.
    #[inline]
    pub(crate) fn get(&self, field: usize) -> &[u8] {
        self.0.get(field).map_or(&[], |bytes| bytes)
    }

    #[inline]
    pub(crate) fn matches(&self, field: usize, bytes: &[u8]) -> bool {
        let known: &[u8] = &self.0[field];
        // Most fields are a few bytes, for which a loop is quicker than a call of `memcmp`.
        bytes.len() == known.len()
            && if bytes.len() <= 8 { iter::zip(bytes, known).all(|(a, b)| a == b) } else { bytes == known }
    }

    /// Sets a field, and keeps its buffer for the next change.
    #[inline]
    pub(crate) fn overwrite(&mut self, field: usize, bytes: &[u8]) {
        self.0[field].clear();
        self.0[field].extend_from_slice(bytes);
    }

    /// Sets a field, and frees its old buffer, so that a client holds no more memory than it counts.
    #[inline]
    pub(crate) fn replace(&mut self, field: usize, bytes: &[u8]) {
        self.0[field] = Encoded::from_slice(bytes);
    }

    /// The total size of the encoded values.
    pub(crate) fn encoded_bytes(&self) -> usize {
        self.0.iter().map(|field| field.len()).sum()
    }

    /// The memory that holds the fields, for prefetching.
    #[inline]
    pub(crate) fn as_slice(&self) -> &[Encoded] {
        &self.0
    }
}
