//! Reads a run of calls: frames with the same code, which follow one another in a batch.

use super::{
    frame::{CallFrame, CallKind},
    varint::Cursor,
};
use crate::types::Handle;

/// What the calls of a run have in common.
#[derive(Clone, Copy)]
pub(crate) struct RunFormat {
    code: u64,
    pub(crate) method: usize,
    /// Whether the calls expect answers.
    pub(crate) is_asking: bool,
    /// The length of the first call's arguments, which the others most likely share.
    first_args_len: usize,
}

impl RunFormat {
    /// Returns the format of the run at the cursor, if at least two calls with the same code are there.
    #[inline]
    pub(crate) fn at(mut cursor: Cursor<'_>) -> Option<Self> {
        let code = { cursor }.number().ok()?;
        let CallFrame { method, kind, args, .. } = CallFrame::read_if_next(&mut cursor)?;
        cursor.skip_number(code)?;
        let is_asking = matches!(kind, CallKind::Ask { .. });
        (is_asking || kind == CallKind::Plain).then_some(Self { code, method, is_asking, first_args_len: args.len() })
    }

    /// Reads a call up to its arguments, if it belongs to the run. Returns its handle, and its request number or 0.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn read_header(self, cursor: &mut Cursor<'_>) -> Option<(Handle, u64)> {
        cursor.skip_number(self.code)?;
        Some((Handle(cursor.number().ok()?), if self.is_asking { cursor.number().ok()? } else { 0 }))
    }

    /// Reads the handles of the run's calls. It guesses where each call ends, so a handle may be wrong.
    #[inline]
    pub(crate) fn guess_handles(self, mut cursor: Cursor<'_>) -> impl Iterator<Item = Handle> {
        std::iter::from_fn(move || {
            let (handle, _) = self.read_header(&mut cursor)?;
            match cursor.0.get(self.first_args_len..).map(Cursor) {
                Some(rest) if { rest }.skip_number(self.code).is_some() => cursor = rest,
                _ => _ = cursor.value(),
            }
            Some(handle)
        })
    }
}
