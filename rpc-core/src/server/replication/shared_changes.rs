//! The changes of `latest` fields that all their viewers get alike in one flush, so that each is encoded once.

use std::ops::Range;

use super::frames::FieldEncoder;
use crate::{
    session::{Packer, RepeatableChange},
    store::{Part, PartKey},
    types::{Handle, Mask},
    wire::{Capabilities, Fields, RepeatWriter, StateFrame},
};

/// The `latest` fields of one part that a flush sends.
#[derive(Clone, Copy)]
pub(super) struct PartChange {
    pub(super) part: PartKey,
    pub(super) handle: Handle,
    pub(super) changed: Mask,
    /// How many milliseconds before the flush they changed.
    pub(super) age: i64,
}

/// Where one change is in [`ChangeFrames::bytes`].
pub(super) struct EncodedChange {
    /// The whole frame. It is empty if the change has only fields that go into a `Motion` frame.
    frame: Range<usize>,
    /// The entry of a `Repeat` frame follows, and ends here.
    entry_end: usize,
    template_number: u64,
}

impl EncodedChange {
    const EMPTY: Self = Self { frame: 0..0, entry_end: 0, template_number: 0 };
}

/// Encoded changes for the peers that have the same capabilities.
#[derive(Default)]
pub(super) struct ChangeFrames {
    bytes: Vec<u8>,
    repeats: RepeatWriter,
}

impl ChangeFrames {
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
    }

    pub(super) fn encode(&mut self, handle: Handle, fields: Fields<'_>, may_repeat: bool) -> EncodedChange {
        let start = self.bytes.len();
        StateFrame::Change { handle, fields, effect: false }.write(&mut self.bytes);
        let frame = start..self.bytes.len();
        let template_number = if may_repeat { self.repeats.write_entry(&mut self.bytes, handle, fields) } else { 0 };
        EncodedChange { frame, entry_end: self.bytes.len(), template_number }
    }

    #[inline(always)] // For the `fanout` benchmark.
    pub(super) fn pack(&self, change: &EncodedChange, packer: &mut Packer<'_>) {
        let frame = &self.bytes[change.frame.clone()];
        let entry = &self.bytes[change.frame.end..change.entry_end];
        if !entry.is_empty() {
            packer.pack_repeatable(RepeatableChange { frame, entry, template_number: change.template_number });
        } else if !frame.is_empty() {
            packer.pack_encoded(frame);
        }
    }
}

/// The peers that get the same bytes for a change.
#[derive(Default)]
struct Audience {
    peers: usize,
    capabilities: Capabilities,
    frames: ChangeFrames,
    /// One for each shared change.
    changes: Vec<EncodedChange>,
}

/// The list of changes that was packed last. The peers of one room see the same objects, so the next peer often gets the
/// same bytes.
#[derive(Default)]
pub(super) struct PackedList {
    audience: usize,
    /// It is empty if there is no such list.
    positions: Vec<u32>,
    frames: Vec<u8>,
}

impl PackedList {
    pub(super) fn clear(&mut self) {
        self.positions.clear();
    }

    /// Returns the frames for these changes, if they are known.
    #[inline]
    pub(super) fn find(&self, positions: &[u32], capabilities: Capabilities) -> Option<&[u8]> {
        (self.audience == audience_of(capabilities) && self.positions == positions).then_some(&self.frames)
    }

    pub(super) fn set(&mut self, positions: &[u32], capabilities: Capabilities, frames: &[u8]) {
        self.audience = audience_of(capabilities);
        positions.clone_into(&mut self.positions);
        frames.clone_into(&mut self.frames);
    }
}

#[derive(Default)]
pub(super) struct SharedChanges {
    changes: Vec<PartChange>,
    /// The fields of each change that have a `precision`.
    quantized: Vec<Mask>,
    audiences: [Audience; 4],
}

#[inline]
fn audience_of(capabilities: Capabilities) -> usize {
    usize::from(capabilities.shapes) | usize::from(capabilities.motion) << 1
}

impl SharedChanges {
    pub(super) fn add_peer(&mut self, capabilities: Capabilities) {
        let audience = &mut self.audiences[audience_of(capabilities)];
        audience.peers += 1;
        audience.capabilities = capabilities;
    }

    pub(super) fn remove_peer(&mut self, capabilities: Capabilities) {
        self.audiences[audience_of(capabilities)].peers -= 1;
    }

    pub(super) fn clear(&mut self) {
        self.changes.clear();
        self.quantized.clear();
        for audience in &mut self.audiences {
            audience.frames.clear();
            audience.changes.clear();
        }
    }

    /// Encodes a change that fits a datagram, and returns its position.
    pub(super) fn add(
        &mut self,
        key: PartKey,
        part: &Part,
        changed: Mask,
        age: i64,
        encoder: &mut FieldEncoder,
    ) -> u32 {
        for Audience { capabilities, frames, changes, .. } in self.audiences.iter_mut().filter(|it| it.peers > 0) {
            let exact = if capabilities.motion { changed & !key.masks().quantized } else { changed };
            changes.push(match exact {
                0 => EncodedChange::EMPTY,
                _ => {
                    let fields = encoder.list_dated(key, part, exact, *capabilities, age);
                    frames.encode(part.handle, fields, capabilities.motion)
                }
            });
        }
        self.changes.push(PartChange { part: key, handle: part.handle, changed, age });
        self.quantized.push(changed & key.masks().quantized);
        self.changes.len() as u32 - 1
    }

    #[inline]
    pub(super) fn get(&self, position: u32) -> PartChange {
        self.changes[position as usize]
    }

    /// The fields of a change that go into a `Motion` frame.
    #[inline]
    pub(super) fn quantized(&self, position: u32, capabilities: Capabilities) -> Mask {
        if capabilities.motion { self.quantized[position as usize] } else { 0 }
    }

    /// The most bytes that a change takes, without the fields that go into a `Motion` frame.
    #[inline]
    pub(super) fn frame_bytes(&self, position: u32, capabilities: Capabilities) -> usize {
        self.audiences[audience_of(capabilities)].changes[position as usize].frame.len()
    }

    #[inline]
    pub(super) fn pack(&self, position: u32, capabilities: Capabilities, packer: &mut Packer<'_>) {
        let audience = &self.audiences[audience_of(capabilities)];
        audience.frames.pack(&audience.changes[position as usize], packer);
    }
}
