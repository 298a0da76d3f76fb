//! The list of field values inside a `Part` or a `Change` frame.

use std::ops::Range;

use super::{
    patch::Patch,
    varint::{Cursor, Malformed, put, unzigzag, zigzag},
};
use crate::{codec, types::Result};

/// The codes of patches, one for each field.
const PATCH_CODES: Range<usize> = 130..194;
const AGE_CODE: usize = 194;

/// An encoded list of [`FieldEntry`], including the 0 that ends it.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub(super) &'a [u8]);

#[derive(Clone, Copy)]
pub(crate) enum FieldEntry<'a> {
    Value {
        field: usize,
        bytes: &'a [u8],
    },
    /// The field equals an argument of the call that this effect belongs to.
    Argument {
        field: usize,
        position: usize,
    },
    /// The field's value is what this patch makes of the value before.
    Patch {
        field: usize,
        patch: Patch<'a>,
    },
    /// How many times the part has been teleported. It comes before the values, and is left out while it is 0.
    TeleportCount(u64),
    /// The `latest` values that follow are from this many milliseconds before the time of their batch.
    Age(i64),
}

impl FieldEntry<'_> {
    /// Appends the entry to a list.
    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::TeleportCount(teleport_count) => {
                put(out, 1);
                put(out, teleport_count);
            }
            Self::Age(age) => {
                put(out, AGE_CODE as u64);
                put(out, zigzag(age));
            }
            Self::Value { field, bytes } => {
                put(out, 2 + field as u64 * 2);
                out.extend_from_slice(bytes);
            }
            Self::Argument { field, position } => {
                put(out, 3 + field as u64 * 2);
                put(out, position as u64);
            }
            Self::Patch { field, patch } => {
                put(out, (PATCH_CODES.start + field) as u64);
                out.extend_from_slice(patch.0);
            }
        }
    }
}

impl<'a> Fields<'a> {
    /// Ends the list whose entries have been written to `out`.
    #[inline]
    pub(crate) fn finish(out: &'a mut Vec<u8>) -> Self {
        out.push(0);
        Self(out)
    }

    pub(super) fn read(input: &mut Cursor<'a>) -> Result<Self, Malformed> {
        let start = input.0;
        while Self::next(input)?.is_some() {}
        Ok(Self(&start[..start.len() - input.0.len()]))
    }

    fn next(input: &mut Cursor<'a>) -> Result<Option<FieldEntry<'a>>, Malformed> {
        Ok(Some(match input.index()? {
            0 => return Ok(None),
            1 => FieldEntry::TeleportCount(input.number()?),
            AGE_CODE => FieldEntry::Age(unzigzag(input.number()?)),
            code if PATCH_CODES.contains(&code) => {
                FieldEntry::Patch { field: code - PATCH_CODES.start, patch: Patch::read(input)? }
            }
            code if code % 2 == 0 => FieldEntry::Value { field: code / 2 - 1, bytes: input.value()? },
            code => FieldEntry::Argument { field: code / 2 - 1, position: input.index()? },
        }))
    }

    /// Takes back what [`as_bytes`](Self::as_bytes) gave.
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    /// Calls `visit` with the place of each float of the values, counted from the start of the list.
    #[inline]
    pub(super) fn for_each_float(self, mut visit: impl FnMut(Range<usize>)) {
        let mut input = Cursor(self.0);
        while let Ok(Some(entry)) = Self::next(&mut input) {
            if let FieldEntry::Value { bytes, .. } = entry {
                let start = self.0.len() - input.0.len() - bytes.len();
                for float in codec::float_ranges(bytes) {
                    visit(start + float.start..start + float.end);
                }
            }
        }
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = FieldEntry<'a>> {
        let mut input = Cursor(self.0);
        std::iter::from_fn(move || Self::next(&mut input).ok().flatten())
    }
}
