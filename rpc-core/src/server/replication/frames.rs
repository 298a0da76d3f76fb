//! Builds state frames from baselines.

use std::cell::Cell;

use crate::{
    codec,
    session::Outbound,
    store::{Part, PartKey},
    types::{Mask, indices},
    wire::{FieldEntry, Fields, Frame, StateFrame},
};

/// Arguments of at most this size may be referred to any number of times.
const SMALL_ARGUMENTS_BYTES: usize = 128;
/// How many fields are compared with larger arguments. Each comparison scans the arguments. A client of the first
/// release also counts each reference at the size of all the arguments, and disconnects beyond 64 times a batch's size.
const MAX_COMPARISONS: usize = 64;

/// The encoded arguments of a broadcast. An effect that equals one of them is sent as a reference to it.
pub(super) struct Arguments<'a> {
    encoded: &'a [u8],
    comparisons: Cell<usize>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(encoded: &'a [u8]) -> Self {
        Self { encoded, comparisons: Cell::new(0) }
    }

    pub(super) fn none() -> Self {
        Self::new(&[])
    }

    fn position_of(&self, value: &[u8]) -> Option<usize> {
        if self.encoded.len() > SMALL_ARGUMENTS_BYTES
            && self.comparisons.replace(self.comparisons.get() + 1) >= MAX_COMPARISONS
        {
            return None;
        }
        codec::elements(self.encoded)?.position(|argument| argument == value)
    }
}

/// Lists the baseline's values of the fields in `mask`.
pub(super) fn list_fields<'o>(
    out: &'o mut Vec<u8>,
    key: PartKey,
    part: &Part,
    mask: Mask,
    arguments: &Arguments<'_>,
) -> Fields<'o> {
    let has_teleported = part.teleport_count != 0 && mask & key.masks().latest != 0;
    let teleport_count = has_teleported.then_some(FieldEntry::TeleportCount(part.teleport_count.into()));
    let values = indices(mask).map(|field| (field, part.baseline.get(field))).filter(|(_, bytes)| !bytes.is_empty());
    let entries = values.map(|(field, bytes)| match arguments.position_of(bytes) {
        Some(position) => FieldEntry::Argument { field, position },
        None => FieldEntry::Value { field, bytes },
    });
    Fields::write(out, teleport_count.into_iter().chain(entries))
}

#[inline]
pub(super) fn write_state(log: &mut Outbound, frame: StateFrame<'_>) {
    log.write(0, Frame::State(frame));
}

/// Writes a frame that holds the fields in `mask`. If any of them is `latest`, its stamp is written first.
#[inline]
pub(super) fn write_stamped(log: &mut Outbound, key: PartKey, mask: Mask, stamp: u64, frame: StateFrame<'_>) {
    if mask & key.masks().latest != 0 && log.replace_stamp(stamp) {
        write_state(log, StateFrame::Stamp(stamp));
    }
    write_state(log, frame);
}
