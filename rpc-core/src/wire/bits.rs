//! Writes and reads numbers that take less than a byte. The lowest bit of each byte comes first.

use super::varint::{Malformed, unzigzag, zigzag};
use crate::codec::Steps;

const CUT_SHORT: Malformed = Malformed("a list of bits is cut short");
/// The most bits that are moved in one step. They fit a `u64` together with the bits of an unfinished byte.
const STEP_BITS: u32 = 56;

#[derive(Default)]
pub(crate) struct BitWriter {
    /// The unused bits of the last byte are zero.
    bytes: Vec<u8>,
    len: usize,
}

impl BitWriter {
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.len = 0;
    }

    /// The number of bits.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Appends the lowest `count` bits of a number, whose other bits must be zero.
    #[inline]
    pub(crate) fn put(&mut self, number: u64, count: u32) {
        if count > STEP_BITS {
            self.put(number & u64::from(u32::MAX), 32);
            return self.put(number >> 32, count - 32);
        }
        let used = self.len % 8;
        let unfinished = if used == 0 { 0 } else { self.bytes.pop().unwrap_or(0) };
        self.bytes.extend_from_slice(&(number << used | u64::from(unfinished)).to_le_bytes());
        self.len += count as usize;
        self.bytes.truncate(self.len.div_ceil(8));
    }

    /// Appends the first `len` bits of `bytes`, whose other bits must be zero.
    #[inline]
    pub(crate) fn append(&mut self, bytes: &[u8], mut len: usize) {
        for chunk in bytes.chunks(STEP_BITS as usize / 8) {
            let count = len.min(STEP_BITS as usize);
            self.put(chunk.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)), count as u32);
            len -= count;
        }
    }

    /// Appends `zeros` bits that are 0, and one that is 1.
    fn put_unary(&mut self, zeros: u64) {
        self.len += zeros as usize;
        self.bytes.resize(self.len.div_ceil(8), 0);
        self.put(1, 1);
    }

    /// Appends a number below `u64::MAX` in the exponential Golomb code: 0 takes one bit, and 1 and 2 take three.
    pub(crate) fn put_small(&mut self, number: u64) {
        let width = (number + 1).ilog2();
        self.put_unary(width.into());
        self.put(number + 1 - (1 << width), width);
    }

    /// Appends signed numbers in a Rice code, whose parameter suits their size.
    pub(crate) fn put_steps(&mut self, steps: &[i64]) {
        let total: u64 = steps.iter().map(|&step| zigzag(step)).sum();
        let width = total.checked_div(steps.len() as u64).and_then(u64::checked_ilog2).unwrap_or(0);
        self.put_small(width.into());
        for number in steps.iter().map(|&step| zigzag(step)) {
            self.put_unary(number >> width);
            self.put(number & ((1 << width) - 1), width);
        }
    }
}

pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// How many bits have been read.
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Returns at least the next [`STEP_BITS`] bits. Those beyond the end are zero.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        let end = self.position + count as usize;
        self.position = Some(end).filter(|&end| end <= 8 * self.bytes.len()).ok_or(CUT_SHORT)?;
        Ok(())
    }

    /// Reads a number of fewer than 64 bits.
    #[inline]
    pub(crate) fn take(&mut self, count: u32) -> Result<u64, Malformed> {
        if count > STEP_BITS {
            return Ok(self.take(32)? | self.take(count - 32)? << 32);
        }
        let number = self.peek() & ((1 << count) - 1);
        self.skip(count)?;
        Ok(number)
    }

    #[inline]
    fn unary(&mut self) -> Result<u64, Malformed> {
        let start = self.position;
        while self.peek().trailing_zeros() >= STEP_BITS {
            self.skip(STEP_BITS)?;
        }
        self.skip(self.peek().trailing_zeros() + 1)?;
        Ok((self.position - start - 1) as u64)
    }

    fn width(number: u64) -> Result<u32, Malformed> {
        if number < 64 { Ok(number as u32) } else { Err(Malformed("a number is too large")) }
    }

    /// The reverse of [`BitWriter::put_small`].
    pub(crate) fn small(&mut self) -> Result<u64, Malformed> {
        let width = Self::width(self.unary()?)?;
        Ok((1 << width) - 1 + self.take(width)?)
    }

    /// The reverse of [`BitWriter::put_steps`].
    pub(crate) fn steps(&mut self, count: usize) -> Result<Steps, Malformed> {
        let width = Self::width(self.small()?)?;
        (0..count).map(|_| Ok(unzigzag(self.unary()? << width | self.take(width)?))).collect()
    }
}
