//! The list of field values inside a `Part` or a `Change` frame.

use super::varint::{Cursor, Malformed, put};
use crate::types::Result;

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
    /// How many times the part has been teleported. This entry comes first, and is left out while the count is 0.
    TeleportCount(u64),
}

impl<'a> Fields<'a> {
    /// Encodes the entries into `out`, replacing its content.
    pub(crate) fn write<'e>(out: &'a mut Vec<u8>, entries: impl Iterator<Item = FieldEntry<'e>>) -> Self {
        out.clear();
        for entry in entries {
            match entry {
                FieldEntry::TeleportCount(teleport_count) => {
                    put(out, 1);
                    put(out, teleport_count);
                }
                FieldEntry::Value { field, bytes } => {
                    put(out, 2 + field as u64 * 2);
                    out.extend_from_slice(bytes);
                }
                FieldEntry::Argument { field, position } => {
                    put(out, 3 + field as u64 * 2);
                    put(out, position as u64);
                }
            }
        }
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
            code if code % 2 == 0 => FieldEntry::Value { field: code / 2 - 1, bytes: input.value()? },
            code => FieldEntry::Argument { field: code / 2 - 1, position: input.index()? },
        }))
    }

    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = FieldEntry<'a>> {
        let mut input = Cursor(self.0);
        std::iter::from_fn(move || Self::next(&mut input).ok().flatten())
    }
}
