//! Builds state frames from baselines.

use std::cell::Cell;

use crate::{
    codec::{self, MAX_GROWTH_BYTES},
    session::Outbound,
    store::{Part, PartKey},
    types::{Mask, indices},
    wire::{Capabilities, FieldEntry, Fields, Frame, StateFrame, diff},
};

/// Arguments of at most this size may be referred to any number of times.
const SMALL_ARGUMENTS_BYTES: usize = 128;
/// How many fields are compared with larger arguments. Each comparison scans the arguments. A client of the first
/// release also counts each reference at the size of all the arguments, and disconnects beyond 64 times a batch's size.
const MAX_COMPARISONS: usize = 64;

/// The arguments of a broadcast, as they travel. An effect that equals one of them is sent as a reference to it.
pub(super) struct Arguments<'a> {
    encoded: &'a [u8],
    comparisons: Cell<usize>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(encoded: &'a [u8]) -> Self {
        Self { encoded, comparisons: Cell::new(0) }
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

/// The values that a part's large reliable fields had before they were last published. Every holder has those.
#[derive(Default)]
pub(super) struct PreviousValues {
    fields: Mask,
    values: Vec<Vec<u8>>,
}

impl PreviousValues {
    #[inline]
    pub(super) fn clear(&mut self) {
        if self.fields != 0 {
            self.fields = 0;
            self.values.clear();
        }
    }

    /// Fields must be added in the order of their indices.
    pub(super) fn add(&mut self, field: usize, value: Vec<u8>) {
        self.fields |= 1 << field;
        self.values.push(value);
    }

    fn get(&self, field: usize) -> Option<&[u8]> {
        let position = (self.fields & ((1 << field) - 1)).count_ones() as usize;
        (self.fields & 1 << field != 0).then(|| &self.values[position][..])
    }

    /// Returns the size of the largest old or new value among these fields, and the size of all the new ones. Returns
    /// `None` if none of the fields can be patched.
    #[inline]
    pub(super) fn sizes(&self, part: &Part, mask: Mask) -> Option<(usize, usize)> {
        let sizes = indices(self.fields & mask).map(|field| {
            let new = part.baseline.get(field).len() + MAX_GROWTH_BYTES;
            (new.max(self.get(field).map_or(0, <[u8]>::len) + MAX_GROWTH_BYTES), new)
        });
        sizes.reduce(|one, other| (one.0.max(other.0), one.1 + other.1))
    }
}

/// What a list of fields may refer to, in place of a whole value.
#[derive(Clone, Copy, Default)]
pub(super) struct References<'a> {
    pub(super) arguments: Option<&'a Arguments<'a>>,
    pub(super) previous: Option<&'a PreviousValues>,
}

/// Builds lists of fields. Its buffers are kept between uses.
#[derive(Default)]
pub(super) struct FieldEncoder {
    list: Vec<u8>,
    value: Vec<u8>,
    previous: Vec<u8>,
    patch: Vec<u8>,
}

impl FieldEncoder {
    /// Lists the baseline's values of the fields in `mask`.
    #[inline]
    pub(super) fn list(&mut self, key: PartKey, part: &Part, mask: Mask, capabilities: Capabilities) -> Fields<'_> {
        self.list_with(key, part, mask, capabilities, References::default())
    }

    /// Lists values that are from `age` milliseconds before the flush.
    #[inline]
    pub(super) fn list_dated(
        &mut self,
        key: PartKey,
        part: &Part,
        mask: Mask,
        capabilities: Capabilities,
        age: i64,
    ) -> Fields<'_> {
        self.list.clear();
        if age != 0 && capabilities.motion {
            FieldEntry::Age(age).write(&mut self.list);
        }
        self.finish_list(key, part, mask, capabilities, References::default())
    }

    #[inline]
    pub(super) fn list_with(
        &mut self,
        key: PartKey,
        part: &Part,
        mask: Mask,
        capabilities: Capabilities,
        references: References<'_>,
    ) -> Fields<'_> {
        self.list.clear();
        self.finish_list(key, part, mask, capabilities, references)
    }

    fn finish_list(
        &mut self,
        key: PartKey,
        part: &Part,
        mask: Mask,
        capabilities: Capabilities,
        references: References<'_>,
    ) -> Fields<'_> {
        if part.teleport_count != 0 && mask & key.masks().latest != 0 {
            FieldEntry::TeleportCount(part.teleport_count.into()).write(&mut self.list);
        }
        for field in indices(mask).filter(|&field| !part.baseline.get(field).is_empty()) {
            let form = capabilities.server_forms().field(key.type_index().get(), field);
            let bytes = form.compact(part.baseline.get(field), &mut self.value);
            let previous = references.previous.and_then(|previous| previous.get(field));
            let entry = if let Some(position) = references.arguments.and_then(|given| given.position_of(bytes)) {
                FieldEntry::Argument { field, position }
            } else if let Some(previous) = previous
                && let Some(patch) = diff(form.compact(previous, &mut self.previous), bytes, &mut self.patch)
            {
                FieldEntry::Patch { field, patch }
            } else {
                FieldEntry::Value { field, bytes }
            };
            entry.write(&mut self.list);
        }
        Fields::finish(&mut self.list)
    }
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
