//! The reliable lanes on their way out: written as frames, cut into batches, and kept for a resume.

use std::collections::VecDeque;

use bytes::Bytes;
use smallvec::SmallVec;

use crate::{
    reflection::registry::registry,
    wire::{
        frame::{CallFrame, Frame},
        link::Lane,
        varint::{self, Cursor},
    },
};

/// A batch runs only when it is whole, so a new one begins after this many bytes.
pub(crate) const BATCH_BYTES: usize = 4 << 10;
/// A lane keeps its buffer after a flush if it is at most four times that flush, held within these bounds.
/// Otherwise every peer would come to hold as much as its largest burst.
const KEPT_CAPACITY: (usize, usize) = (1 << 10, 64 << 10);

/// One flush's batches of one lane.
struct Chunk {
    /// The number of the batch after its last.
    end: u64,
    batches: u64,
    bytes: Bytes,
}

#[derive(Default)]
struct OutLane {
    frames: Vec<u8>,
    /// Where each closed batch ends in `frames`, and its place in the main log.
    cuts: SmallVec<[(usize, u64); 2]>,
    /// Where the open batch starts, and its place in the main log.
    open: (usize, u64),
    batches: u64,
    kept: VecDeque<Chunk>,
}

impl OutLane {
    fn cut(&mut self) {
        if self.frames.len() > self.open.0 {
            self.open.0 = self.frames.len();
            self.cuts.push(self.open);
            self.batches += 1;
        }
    }

    fn take_chunk(&mut self, is_main: bool, time_ms: u64) -> Chunk {
        let mut out = Vec::with_capacity(self.frames.len() + self.cuts.len() * 16);
        let (mut start, batches) = (0, self.cuts.len() as u64);
        for (end, after) in self.cuts.drain(..) {
            let header = &[time_ms, after][..if is_main { 1 } else { 2 }];
            varint::put(&mut out, (header.iter().copied().map(varint::len).sum::<usize>() + end - start) as u64);
            header.iter().for_each(|&number| varint::put(&mut out, number));
            out.extend_from_slice(&self.frames[start..end]);
            start = end;
        }
        self.frames.clear();
        // Shrinking it in place would leave the heap in pieces.
        if self.frames.capacity() > (4 * start).clamp(KEPT_CAPACITY.0, KEPT_CAPACITY.1) {
            self.frames = Vec::new();
        }
        self.open.0 = 0;
        Chunk { end: self.batches, batches, bytes: out.into() }
    }
}

pub(crate) struct Outbound {
    lanes: Vec<OutLane>,
    /// Whether sent batches are kept until they are acknowledged.
    pub(crate) keeps: bool,
    kept_bytes: usize,
    unflushed_bytes: usize,
    /// The last stamp that was written to the main log.
    stamp: Option<u64>,
}

impl Outbound {
    pub(crate) fn new() -> Self {
        Self { lanes: vec![OutLane::default()], keeps: false, kept_bytes: 0, unflushed_bytes: 0, stamp: None }
    }

    /// Writes a frame. One on a channel follows all that the main log holds by now.
    #[inline]
    pub(crate) fn write(&mut self, lane: Lane, frame: Frame<'_>) {
        let out = self.frames(lane, frame.is_continuation());
        let before = out.len();
        frame.write(out);
        let written = out.len() - before;
        self.unflushed_bytes += written;
    }

    #[inline(always)]
    pub(crate) fn write_call(&mut self, lane: Lane, call: CallFrame<'_>) {
        let out = self.frames(lane, false);
        let before = out.len();
        call.write(out);
        let written = out.len() - before;
        self.unflushed_bytes += written;
    }

    #[inline(always)]
    fn frames(&mut self, lane: Lane, is_continuation: bool) -> &mut Vec<u8> {
        let lane = if lane == 0 { &mut self.lanes[0] } else { self.channel(lane.into()) };
        if lane.frames.len() - lane.open.0 >= BATCH_BYTES && !is_continuation {
            lane.cut();
        }
        &mut lane.frames
    }

    fn channel(&mut self, number: usize) -> &mut OutLane {
        let after = self.position();
        if self.lanes.len() <= number {
            self.lanes.resize_with(number + 1, OutLane::default);
        }
        let lane = &mut self.lanes[number];
        if lane.open.1 != after {
            lane.cut();
            lane.open.1 = after;
        }
        lane
    }

    /// Closes the main log's open batch, and counts its batches.
    pub(crate) fn position(&mut self) -> u64 {
        self.lanes[0].cut();
        self.lanes[0].batches
    }

    /// Says which stamp the `latest` values written next have.
    pub(crate) fn stamp(&mut self, stamp: u64) {
        if self.stamp.replace(stamp) != Some(stamp) {
            self.write(0, Frame::Stamp(stamp));
        }
    }

    /// Hands each lane's new batches to `send`, with the lane's priority.
    pub(crate) fn flush(&mut self, time_ms: u64, mut send: impl FnMut(Lane, i8, Bytes)) {
        self.unflushed_bytes = 0;
        for (number, lane) in self.lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.frames.is_empty()) {
            lane.cut();
            let chunk = lane.take_chunk(number == 0, time_ms);
            if self.keeps {
                send(number as Lane, registry().priorities[number], chunk.bytes.clone());
                self.kept_bytes += chunk.bytes.len();
                lane.kept.push_back(chunk);
            } else {
                send(number as Lane, registry().priorities[number], chunk.bytes);
            }
        }
    }

    pub(crate) fn acknowledge(&mut self, lane: usize, batches: u64) {
        let Some(lane) = self.lanes.get_mut(lane) else { return };
        let done = lane.kept.partition_point(|chunk| chunk.end <= batches);
        self.kept_bytes -= lane.kept.drain(..done).map(|chunk| chunk.bytes.len()).sum::<usize>();
    }

    /// Whether everything after the batches that the other side has taken is still here.
    pub(crate) fn can_resend(&self, taken: &[u64]) -> bool {
        self.lanes.iter().enumerate().all(|(number, lane)| {
            let flushed = lane.batches - lane.cuts.len() as u64;
            let oldest = lane.kept.front().map_or(flushed, |chunk| chunk.end - chunk.batches);
            (oldest..=flushed).contains(taken.get(number).unwrap_or(&0))
        })
    }

    /// Hands everything after the batches that the other side has taken to `send`.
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

    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept_bytes
    }

    #[inline]
    pub(crate) fn unflushed_bytes(&self) -> usize {
        self.unflushed_bytes
    }
}
