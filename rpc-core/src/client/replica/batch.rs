//! What a state frame needs to know about the batch that it is in.

use std::{mem, time::Duration};

use smallvec::SmallVec;

use crate::{
    codec,
    session::{Batch, Source},
    types::{LeaveReason, Limit, Result},
    wire::{Fields, Malformed, patch_allowance},
};

/// An effect can refer only to this many arguments of a call, which is more than a method can have.
const MAX_ARGUMENTS: usize = 64;

pub(in crate::client) struct BatchContext<'a> {
    pub(super) source: Source,
    pub(super) sent: Duration,
    /// The fields of the last `Change` in the batch. A `Repeat` refers to them.
    pub(super) last_change: Option<Fields<'a>>,
    /// Whether the last frame removed a child. Its parent may be the next to go.
    pub(super) has_removed_child: bool,
    /// The arguments of the last call in the batch. That call's effects may refer to them.
    args: &'a [u8],
    /// The same arguments one by one. The list is empty until an effect refers to one of them.
    split_args: SmallVec<[&'a [u8]; 4]>,
    /// How many more bytes the batch may copy from arguments. Without a limit, a small batch could cost much time.
    copy_allowance: usize,
    /// How many bytes the batch's patches have built. That has a limit for the same reason.
    patched_bytes: usize,
}

const TOO_MUCH_COPYING: LeaveReason = LeaveReason::OverLimit(Limit::BacklogBytes);

impl<'a> BatchContext<'a> {
    pub(in crate::client) fn new(batch: &Batch) -> Self {
        Self {
            source: batch.source,
            sent: batch.sent,
            last_change: None,
            has_removed_child: false,
            args: &[],
            split_args: SmallVec::new(),
            copy_allowance: 64 * batch.frames.len() + (1 << 20),
            patched_bytes: 0,
        }
    }

    #[inline]
    pub(in crate::client) fn take_has_removed_child(&mut self) -> bool {
        mem::take(&mut self.has_removed_child)
    }

    pub(in crate::client) fn note_call(&mut self, args: &'a [u8]) {
        self.args = args;
        self.split_args.clear();
    }

    pub(super) fn argument(&mut self, position: usize) -> Result<&'a [u8], Malformed> {
        if self.split_args.is_empty() {
            self.split_args.extend(codec::elements(self.args).into_iter().flatten().take(MAX_ARGUMENTS));
        }
        self.split_args.get(position).copied().ok_or(Malformed("a field refers to no argument"))
    }

    pub(super) fn charge_copy(&mut self, argument: &[u8]) -> Result<(), LeaveReason> {
        self.copy_allowance = self.copy_allowance.checked_sub(argument.len()).ok_or(TOO_MUCH_COPYING)?;
        Ok(())
    }

    pub(super) fn charge_patch(&mut self, built: &[u8], max_value_bytes: usize) -> Result<(), LeaveReason> {
        self.patched_bytes += built.len();
        if self.patched_bytes > patch_allowance(max_value_bytes) { Err(TOO_MUCH_COPYING) } else { Ok(()) }
    }
}
