//! Writes one viewer's `Motion` frames, and notes which values that viewer has acknowledged.

use std::{collections::VecDeque, mem, time::Duration};

use rustc_hash::FxHashMap;

use super::history::{AcknowledgedTicks, MotionHistory};
use crate::{
    server::replication::shared_changes::PartChange,
    session::{FRAME_BYTES, Packer},
    store::Store,
    types::{Mask, indices},
    wire::{BASELINE_AGE, BitWriter, EntryHeaders, FieldKey, Frame, MOTION_HEADER_BYTES, StateFrame},
};

/// The most bytes of entries in one frame.
const MAX_ENTRIES_BYTES: usize = FRAME_BYTES - MOTION_HEADER_BYTES - EntryHeaders::MAX_BYTES;
/// A part begins a new frame if less than this is left, so that its fields nearly always arrive together.
const PART_BYTES: usize = 64;
/// The size that a part's entries are assumed to have before any has been sent.
const FIRST_GUESS_BYTES: usize = 32;

/// A frame that may still be acknowledged.
struct SentFrame {
    tick: u64,
    time: Duration,
    fields: Vec<FieldKey>,
}

#[derive(Default)]
struct OpenFrame {
    headers: EntryHeaders,
    entries: BitWriter,
    fields: Vec<FieldKey>,
    parts: usize,
}

#[derive(Default)]
pub(in crate::server::replication) struct MotionSender {
    acknowledged: FxHashMap<FieldKey, AcknowledgedTicks>,
    /// At this many fields, those that no longer move are forgotten.
    sweep_at: usize,
    /// The recent frames, in the order of their numbers.
    sent: VecDeque<SentFrame>,
    next_number: u64,
    /// It is made when it is first needed, because many games have no `precision`.
    open: Option<Box<OpenFrame>>,
    /// The average size of a part's entries in the last frame.
    part_bytes: Option<usize>,
}

impl MotionSender {
    /// A guess at the size of one part's entries.
    pub(in crate::server::replication) fn part_bytes(&self) -> usize {
        self.part_bytes.unwrap_or(FIRST_GUESS_BYTES)
    }

    /// The bytes that the packer has not been given yet.
    pub(in crate::server::replication) fn unpacked_bytes(&self) -> usize {
        self.open.as_ref().map_or(0, |open| open.entries.as_bytes().len())
    }

    /// Adds these fields of a part to the open frame. Returns those whose values cannot be quantized.
    pub(in crate::server::replication) fn send(
        &mut self,
        history: &mut MotionHistory,
        store: &Store,
        PartChange { part, handle, changed, age }: PartChange,
        has_shapes: bool,
        packer: &mut Packer<'_>,
    ) -> Mask {
        let (tick, now) = (history.tick(), history.now());
        if self.unpacked_bytes() + PART_BYTES > MAX_ENTRIES_BYTES {
            self.end_frame(tick, now, packer);
        }
        let mut refused = 0;
        for field in indices(changed) {
            let key = FieldKey::new(handle, field);
            let acknowledged = self.acknowledged.get(&key).copied().unwrap_or_default();
            let Some(body) = history.encode(store, part, key, acknowledged, has_shapes) else {
                refused |= 1 << field;
                continue;
            };
            if self.unpacked_bytes() + body.bytes.len() > MAX_ENTRIES_BYTES {
                self.end_frame(tick, now, packer);
            }
            let open = self.open.get_or_insert_default();
            open.parts += usize::from(open.fields.last().is_none_or(|last| last.handle() != handle));
            open.headers.write_age(&mut open.entries, age);
            open.headers.write(&mut open.entries, key, body.baselines);
            open.entries.append(body.bytes, body.bits);
            open.fields.push(key);
        }
        refused
    }

    fn end_frame(&mut self, tick: u64, time: Duration, packer: &mut Packer<'_>) {
        let Some(open) = self.open.as_mut().filter(|open| !open.fields.is_empty()) else { return };
        let entries = open.entries.as_bytes();
        let count = open.fields.len();
        packer.pack(Frame::State(StateFrame::Motion { number: self.next_number, tick, count, entries }));
        self.next_number += 1;
        self.part_bytes = Some(entries.len().div_ceil(mem::take(&mut open.parts)));
        self.sent.push_back(SentFrame {
            tick,
            time,
            fields: mem::replace(&mut open.fields, Vec::with_capacity(count)),
        });
        open.headers = EntryHeaders::default();
        open.entries.clear();
    }

    /// Sends the open frame, and forgets what can no longer be a baseline.
    pub(in crate::server::replication) fn end_flush(&mut self, history: &MotionHistory, packer: &mut Packer<'_>) {
        self.end_frame(history.tick(), history.now(), packer);
        while self.sent.front().is_some_and(|oldest| oldest.time + BASELINE_AGE < history.now()) {
            self.sent.pop_front();
        }
        if self.acknowledged.len() > self.sweep_at {
            self.acknowledged.retain(|&field, _| history.contains(field));
            self.sweep_at = 2 * self.acknowledged.len();
        }
    }

    /// Notes that the viewer holds the values of some frames. Bit `n` of `frames` stands for the number `first + n`.
    pub(in crate::server::replication) fn handle_ack(&mut self, first: u64, frames: u64) {
        let oldest = self.next_number - self.sent.len() as u64;
        for number in indices(frames).map(|offset| first.wrapping_add(offset as u64)) {
            let position = usize::try_from(number.wrapping_sub(oldest)).ok();
            let Some(frame) = position.and_then(|position| self.sent.get_mut(position)) else { continue };
            for field in mem::take(&mut frame.fields) {
                let ticks = self.acknowledged.entry(field).or_default();
                if frame.tick > ticks[0] {
                    *ticks = [frame.tick, ticks[0], ticks[1]];
                }
            }
        }
    }
}
