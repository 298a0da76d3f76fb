//! A patch: the steps that turn one encoded value into another. It works on bytes, so it serves every type.

use super::varint::{Cursor, Malformed, put, unzigzag, zigzag};

/// A shorter value is always sent whole.
pub(crate) const MIN_PATCHED_BYTES: usize = 16;
/// The patches of one batch may always build this many bytes, however low the client's limit on one value is.
const MIN_PATCH_ALLOWANCE: usize = 4 << 20;

const IS_LAST: u64 = 1;
const HAS_SKIP: u64 = 2;
const FLAG_BITS: u32 = 2;

/// Returns how many bytes the patches of one batch may build, if one value may have `max_value_bytes`.
pub(crate) fn patch_allowance(max_value_bytes: usize) -> usize {
    max_value_bytes.saturating_mul(4).max(MIN_PATCH_ALLOWANCE)
}

/// One step: it keeps some bytes of the old value, inserts new bytes, and skips some of the old value.
#[derive(Clone, Copy)]
pub(super) struct Edit<'a> {
    pub(super) keep: usize,
    pub(super) insert: &'a [u8],
    /// It is negative if the next step goes back to earlier bytes.
    pub(super) skip: i64,
}

impl<'a> Edit<'a> {
    pub(super) fn write(self, out: &mut Vec<u8>, is_last: bool) {
        let has_skip = self.skip != self.insert.len() as i64;
        let flags = if is_last { IS_LAST } else { 0 } | if has_skip { HAS_SKIP } else { 0 };
        put(out, self.keep as u64);
        put(out, (self.insert.len() as u64) << FLAG_BITS | flags);
        if has_skip {
            put(out, zigzag(self.skip));
        }
        out.extend_from_slice(self.insert);
    }

    /// Returns the next step, and whether it is the last.
    fn read(input: &mut Cursor<'a>) -> Result<(Self, bool), Malformed> {
        let keep = input.index()?;
        let header = input.number()?;
        let len = header >> FLAG_BITS;
        let skip = if header & HAS_SKIP == 0 { len as i64 } else { unzigzag(input.number()?) };
        Ok((Self { keep, insert: input.bytes(len)?, skip }, header & IS_LAST != 0))
    }
}

/// An encoded patch.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'a>(pub(super) &'a [u8]);

impl<'a> Patch<'a> {
    pub(super) fn read(input: &mut Cursor<'a>) -> Result<Self, Malformed> {
        let start = input.0;
        while let (_, false) = Edit::read(input)? {}
        Ok(Self(&start[..start.len() - input.0.len()]))
    }

    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    /// Writes the new value to `out`. It stops early, and returns false, if the value is longer than `max_bytes`.
    pub(crate) fn apply(self, old: &[u8], out: &mut Vec<u8>, max_bytes: usize) -> Result<bool, Malformed> {
        const MISFIT: Malformed = Malformed("a patch does not fit the value before it");
        let mut input = Cursor(self.0);
        let mut position = 0;
        out.clear();
        while !input.0.is_empty() && out.len() <= max_bytes {
            let (edit, _) = Edit::read(&mut input)?;
            out.extend_from_slice(old[position..].get(..edit.keep).ok_or(MISFIT)?);
            out.extend_from_slice(edit.insert);
            let next = isize::try_from(edit.skip).ok().and_then(|skip| (position + edit.keep).checked_add_signed(skip));
            position = next.filter(|&next| next <= old.len()).ok_or(MISFIT)?;
        }
        out.extend_from_slice(&old[position..]);
        Ok(out.len() <= max_bytes)
    }
}
