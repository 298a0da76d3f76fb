//! Unsigned LEB128 numbers, and a cursor that reads them.

use crate::{
    codec,
    types::{LeaveReason, Result},
};

/// The error for bytes that are not in farcall's wire format. It ends the connection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Malformed(pub(crate) &'static str);

#[doc(hidden)]
impl From<Malformed> for LeaveReason {
    fn from(malformed: Malformed) -> Self {
        Self::BadMessage(malformed.0.into())
    }
}

/// The length of the longest number.
pub(crate) const MAX_BYTES: usize = 10;

/// Appends a number.
#[inline(always)] // For the `pipelined` benchmark.
pub(crate) fn put(out: &mut Vec<u8>, mut number: u64) {
    // Two bytes are appended at a time, because each append checks the capacity.
    while number >= 1 << 14 {
        out.extend_from_slice(&[number as u8 | 0x80, (number >> 7) as u8 | 0x80]);
        number >>= 14;
    }
    if number < 0x80 {
        out.push(number as u8)
    } else {
        out.extend_from_slice(&[number as u8 | 0x80, (number >> 7) as u8])
    }
}

/// Returns how many bytes [`put`] writes for a number.
pub(crate) fn len(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Maps 0, -1, 1, -2 to 0, 1, 2, 3, so that a small number is short whatever its sign.
#[inline]
pub(super) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

#[inline]
pub(super) fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

/// Reads from the front of a slice.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn number(&mut self) -> Result<u64, Malformed> {
        let (number, rest) = match *self.0 {
            [low @ ..0x80, ref rest @ ..] => (u64::from(low), rest),
            [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
            [low, middle, high @ ..0x80, ref rest @ ..] => {
                (u64::from(low & 0x7f) | u64::from(middle & 0x7f) << 7 | u64::from(high) << 14, rest)
            }
            _ => {
                let mut longer = *self;
                (longer.number_if_whole()?.ok_or(Malformed("a number is cut short"))?, longer.0)
            }
        };
        self.0 = rest;
        Ok(number)
    }

    /// Reads a number that must be `expected`.
    #[inline(always)] // For the `oneway` benchmark.
    pub(super) fn skip_number(&mut self, expected: u64) -> Option<()> {
        (self.number().ok()? == expected).then_some(())
    }

    /// Reads a number. Returns `None` if the number is incomplete, because more bytes may still arrive.
    pub(crate) fn number_if_whole(&mut self) -> Result<Option<u64>, Malformed> {
        let mut number = 0;
        for (index, &byte) in self.0.iter().enumerate() {
            if index == MAX_BYTES - 1 && byte > 1 {
                return Err(Malformed("a number is too large"));
            }
            number |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Reads an index into a table. A number too large for `usize` becomes `usize::MAX`, which is in no table.
    #[inline]
    pub(crate) fn index(&mut self) -> Result<usize, Malformed> {
        Ok(usize::try_from(self.number()?).unwrap_or(usize::MAX))
    }

    #[inline]
    pub(super) fn bytes(&mut self, len: u64) -> Result<&'a [u8], Malformed> {
        usize::try_from(len).ok().and_then(|len| self.0.split_off(..len)).ok_or(Malformed("a frame is cut short"))
    }

    /// Reads a length, and then that many bytes.
    pub(super) fn sized_bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let len = self.number()?;
        self.bytes(len)
    }

    /// Reads one MessagePack value without decoding it.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn value(&mut self) -> Result<&'a [u8], Malformed> {
        let (value, rest) = self.0.split_at(codec::value_len(self.0).ok_or(Malformed("a value is cut short"))?);
        self.0 = rest;
        Ok(value)
    }
}
