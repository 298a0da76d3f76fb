//! The outgoing reliable lanes. Frames are written to a lane, split into batches, and kept for a resume.

use std::collections::VecDeque;

use bytes::Bytes;
use smallvec::SmallVec;

use super::overtaking::Overtaking;
use crate::{
    schema::registry,
    types::{Handle, Lane, grown},
    wire::{CallFrame, Cursor, Frame, varint},
};

/// A new batch begins after this many bytes, because the receiver can run a batch only when all of it has arrived.
pub(crate) const BATCH_BYTES: usize = 4 << 10;
/// Snapshots that follow one another share a batch up to this size.
const SNAPSHOT_BATCH_BYTES: usize = 64 << 10;
/// After a flush, a lane keeps its buffer if the capacity is at most four times the size of that flush, clamped to
/// these bounds. Otherwise, every peer would keep as much memory as its largest burst needed.
const KEPT_CAPACITY: (usize, usize) = (1 << 10, 64 << 10);

/// The batches that one flush sent on one lane.
struct Chunk {
    /// The number of the first batch after this chunk.
    end: u64,
    batches: u64,
    bytes: Bytes,
}

#[derive(Default)]
struct OutLane {
    frames: Vec<u8>,
    /// For each closed batch: where it ends in `frames`, and how many batches of the main log it waits for.
    cuts: SmallVec<[(usize, u64); 2]>,
    /// For the open batch: where it starts in `frames`, and how many batches of the main log it waits for.
    open: (usize, u64),
    /// Whether the open batch must stay open, however large it grows.
    is_held: bool,
    batches: u64,
    /// The chunks that were sent and are not acknowledged yet.
    kept: VecDeque<Chunk>,
}

impl OutLane {
    /// Closes the open batch, unless it is empty or held.
    fn cut(&mut self) {
        if self.frames.len() > self.open.0 && !self.is_held {
            self.open.0 = self.frames.len();
            self.cuts.push(self.open);
            self.batches += 1;
        }
    }

    /// Removes the closed batches, and returns them with their length prefixes and headers.
    fn take_chunk(&mut self, is_main: bool, time_ms: u64) -> Chunk {
        let mut out = Vec::with_capacity(self.frames.len() + self.cuts.len() * 16);
        let batches = self.cuts.len() as u64;
        let mut start = 0;
        for (end, after) in self.cuts.drain(..) {
            let header = &[time_ms, after][..if is_main { 1 } else { 2 }];
            varint::put(&mut out, (header.iter().copied().map(varint::len).sum::<usize>() + end - start) as u64);
            for &number in header {
                varint::put(&mut out, number);
            }
            out.extend_from_slice(&self.frames[start..end]);
            start = end;
        }
        self.frames.clear();
        // The buffer is freed, because shrinking it in place would fragment the heap.
        if self.frames.capacity() > (4 * start).clamp(KEPT_CAPACITY.0, KEPT_CAPACITY.1) {
            self.frames = Vec::new();
        }
        self.open.0 = 0;
        Chunk { end: self.batches, batches, bytes: out.into() }
    }
}

/// Removes a frame that was not finished, even after a panic in the game's `Serialize`.
struct Draft<'a> {
    out: &'a mut Vec<u8>,
    kept: usize,
}

impl Drop for Draft<'_> {
    #[inline]
    fn drop(&mut self) {
        self.out.truncate(self.kept);
    }
}

pub(crate) struct Outbound {
    lanes: Vec<OutLane>,
    /// Whether sent batches are kept until they are acknowledged.
    pub(crate) is_resumable: bool,
    kept_bytes: usize,
    unflushed_bytes: usize,
    /// The size of the values that the patches since the last flush stand for.
    patched_bytes: usize,
    /// The last stamp that was written to the main log.
    stamp: Option<u64>,
    /// The main log's number of batches and of buffered bytes at the end of the last snapshot.
    snapshot_end: (u64, usize),
    /// Only a program with a high-priority channel needs it.
    overtaking: Option<Box<Overtaking>>,
}

impl Outbound {
    pub(crate) fn new() -> Self {
        Self {
            lanes: vec![OutLane::default()],
            is_resumable: false,
            kept_bytes: 0,
            unflushed_bytes: 0,
            patched_bytes: 0,
            stamp: None,
            snapshot_end: (0, 0),
            overtaking: registry().priorities.iter().any(|&priority| priority > 0).then(Box::default),
        }
    }

    /// Writes a frame. A frame on a channel runs after everything that has been written to the main log so far, with the
    /// exception that `overtaking.rs` describes.
    #[inline]
    pub(crate) fn write(&mut self, lane: Lane, frame: Frame<'_>) {
        self.write_frame(lane, frame, frame.is_continuation());
    }

    /// Writes the first frame of a snapshot. Snapshots that follow one another share a batch, so that objects which
    /// refer to each other reach the game together.
    pub(crate) fn begin_snapshot(&mut self, frame: Frame<'_>) {
        let log = &self.lanes[0];
        let follows_snapshot = self.snapshot_end == (log.batches, log.frames.len());
        self.write_frame(0, frame, follows_snapshot && log.frames.len() - log.open.0 < SNAPSHOT_BATCH_BYTES);
    }

    /// Writes a frame that must share a batch with the snapshot just before it, if there is one.
    pub(crate) fn extend_snapshot(&mut self, frame: Frame<'_>) {
        let end = |lanes: &[OutLane]| (lanes[0].batches, lanes[0].frames.len());
        let follows_snapshot = self.snapshot_end == end(&self.lanes);
        self.write_frame(0, frame, follows_snapshot);
        if follows_snapshot {
            self.snapshot_end = end(&self.lanes);
        }
    }

    /// Writes a frame to the main log, in the same batch as the frame before it.
    pub(crate) fn continue_batch(&mut self, frame: Frame<'_>) {
        self.write_frame(0, frame, true);
    }

    /// Notes that the snapshot of a part has just been written.
    pub(crate) fn note_snapshot(&mut self, handle: Handle) {
        let log = &self.lanes[0];
        self.snapshot_end = (log.batches, log.frames.len());
        if let Some(overtaking) = &mut self.overtaking {
            overtaking.note_snapshot(handle, log.batches + 1);
        }
    }

    #[inline(always)] // For the `pipelined` benchmark.
    fn write_frame(&mut self, lane: Lane, frame: Frame<'_>, is_continuation: bool) {
        let out = self.frames(lane, None, is_continuation);
        let before = out.len();
        frame.write(out);
        let written = out.len() - before;
        self.unflushed_bytes += written;
    }

    #[inline]
    pub(crate) fn write_answer(&mut self, lane: Lane, request: u64, value: &[u8]) {
        self.write_frame(lane, Frame::Answer { request, value }, false);
    }

    #[inline]
    pub(crate) fn write_call(&mut self, lane: Lane, call: CallFrame<'_>) {
        let out = self.frames(lane, Some(call.handle), false);
        let before = out.len();
        call.write(out);
        let written = out.len() - before;
        self.unflushed_bytes += written;
    }

    /// Writes a call to the main log, and lets `encode` append its arguments there. Writes nothing, and returns `None`,
    /// if that fails or they exceed `max_bytes`.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn write_call_with(
        &mut self,
        header: CallFrame<'_>,
        max_bytes: usize,
        encode: impl FnOnce(&mut Vec<u8>) -> bool,
    ) -> Option<()> {
        let out = self.frames(0, None, false);
        let before = out.len();
        let mut draft = Draft { out, kept: before };
        header.write_header(draft.out);
        let args_start = draft.out.len();
        if !encode(draft.out) || draft.out.len() - args_start > max_bytes {
            return None;
        }
        draft.kept = draft.out.len();
        let written = draft.kept - before;
        drop(draft);
        self.unflushed_bytes += written;
        Some(())
    }

    /// Returns the buffer for the next frame of a lane, after closing the open batch if that is full.
    #[inline(always)] // For the `oneway` benchmark.
    fn frames(&mut self, lane: Lane, target: Option<Handle>, is_continuation: bool) -> &mut Vec<u8> {
        let lane = if lane == 0 { &mut self.lanes[0] } else { self.channel(lane.into(), target) };
        if lane.frames.len() - lane.open.0 >= BATCH_BYTES && !is_continuation {
            lane.cut();
        }
        &mut lane.frames
    }

    /// Returns a channel's lane. It starts a new batch there if the frame must wait for another part of the main log.
    fn channel(&mut self, number: usize, target: Option<Handle>) -> &mut OutLane {
        let position = self.position();
        let overtaking = self.overtaking.as_ref().filter(|_| registry().priorities[number] > 0);
        let after = overtaking
            .and_then(|overtaking| overtaking.needed_batches(target, self.unflushed_bytes))
            .unwrap_or(position);
        let lane = grown(&mut self.lanes, number);
        if lane.open.1 != after {
            lane.cut();
            lane.open.1 = after;
        }
        lane
    }

    /// Closes the main log's open batch, and returns the number of batches in the log. A held batch stays open, but
    /// counts.
    pub(crate) fn position(&mut self) -> u64 {
        self.lanes[0].cut();
        self.lanes[0].batches + u64::from(self.lanes[0].is_held)
    }

    /// Writes a frame to the main log, and keeps all that follows in the same batch until [`release`](Self::release).
    pub(crate) fn write_and_hold(&mut self, frame: Frame<'_>) {
        self.write(0, frame);
        self.lanes[0].is_held = true;
    }

    /// The size of the main log's open batch if that is held, and otherwise 0.
    #[inline]
    pub(crate) fn held_bytes(&self) -> usize {
        let log = &self.lanes[0];
        if log.is_held { log.frames.len() - log.open.0 } else { 0 }
    }

    pub(crate) fn release(&mut self) {
        self.lanes[0].is_held = false;
    }

    /// Notes the stamp of the `latest` values that are written next. Returns whether it differs from the last one.
    pub(crate) fn replace_stamp(&mut self, stamp: u64) -> bool {
        self.stamp.replace(stamp) != Some(stamp)
    }

    /// Counts values that are about to be sent as patches. Returns false, and counts nothing, if this flush would then
    /// make the receiver build more than `allowance` bytes.
    pub(crate) fn reserve_patches(&mut self, value_bytes: usize, allowance: usize) -> bool {
        let fits = self.patched_bytes + value_bytes <= allowance;
        if fits {
            self.patched_bytes += value_bytes;
        }
        fits
    }

    /// Hands each lane's new batches to `send`, with the lane's priority.
    pub(crate) fn flush(&mut self, time_ms: u64, mut send: impl FnMut(Lane, i8, Bytes)) {
        self.unflushed_bytes = 0;
        self.patched_bytes = 0;
        self.release();
        for (number, lane) in self.lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.frames.is_empty()) {
            lane.cut();
            let chunk = lane.take_chunk(number == 0, time_ms);
            if self.is_resumable {
                send(number as Lane, registry().priorities[number], chunk.bytes.clone());
                self.kept_bytes += chunk.bytes.len();
                lane.kept.push_back(chunk);
            } else {
                send(number as Lane, registry().priorities[number], chunk.bytes);
            }
        }
    }

    /// Notes how many bytes wait for the link after a flush.
    pub(super) fn note_queued(&mut self, queued_bytes: usize) {
        if let Some(overtaking) = &mut self.overtaking {
            overtaking.note_flush(queued_bytes, self.lanes[0].batches);
        }
    }

    /// Frees the chunks that lie within the first `batches` batches of a lane.
    pub(crate) fn acknowledge(&mut self, lane: usize, batches: u64) {
        let Some(lane) = self.lanes.get_mut(lane) else { return };
        let done = lane.kept.partition_point(|chunk| chunk.end <= batches);
        self.kept_bytes -= lane.kept.drain(..done).map(|chunk| chunk.bytes.len()).sum::<usize>();
    }

    /// Returns whether every batch that the other side has not received is still kept. `taken` counts the batches that
    /// it has received on each lane.
    pub(crate) fn can_resend(&self, taken: &[u64]) -> bool {
        self.lanes.iter().enumerate().all(|(number, lane)| {
            let flushed = lane.batches - lane.cuts.len() as u64;
            let oldest = lane.kept.front().map_or(flushed, |chunk| chunk.end - chunk.batches);
            (oldest..=flushed).contains(taken.get(number).unwrap_or(&0))
        })
    }

    /// Passes every batch that the other side has not received to `send`.
    pub(crate) fn resend(&mut self, taken: &[u64], mut send: impl FnMut(Lane, i8, Bytes)) {
        for number in 0..self.lanes.len() {
            let taken = taken.get(number).copied().unwrap_or(0);
            self.acknowledge(number, taken);
            for chunk in &self.lanes[number].kept {
                let mut rest = Cursor(&chunk.bytes);
                for _ in chunk.end - chunk.batches..taken {
                    let len = rest.index().unwrap_or_default();
                    rest.0 = &rest.0[len..];
                }
                send(number as Lane, registry().priorities[number], chunk.bytes.slice_ref(rest.0));
            }
        }
    }

    /// The state of the main log, for prefetching.
    #[inline]
    pub(crate) fn main_lane(&self) -> &impl Sized {
        &self.lanes[0]
    }

    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept_bytes
    }

    #[inline]
    pub(crate) fn unflushed_bytes(&self) -> usize {
        self.unflushed_bytes
    }
}
