//! Splits incoming data into batches, and puts the batches in the order in which they may run.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::{Buf, Bytes};

use super::message_buffer::MessageBuffer;
use crate::{
    link::{ConnId, Link},
    types::{LANES, Lane, LeaveReason, Result, grown},
    wire::{Cursor, Malformed},
};

/// A lane is paused when it has buffered this many bytes and its next batch has to wait.
const PAUSE_BYTES: usize = 64 << 10;
const MAX_DATAGRAMS: usize = 2_048;

/// How a batch arrived.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Lane(Lane),
    Datagram { stamp: u64, arrived: Duration },
}

/// The frames that were sent together, on a lane or in a datagram.
pub(crate) struct Batch {
    pub(crate) source: Source,
    pub(crate) sent: Duration,
    /// How many batches of the main log were written before this batch.
    pub(crate) after: u64,
    pub(crate) frames: Bytes,
}

impl Batch {
    /// Reads a batch's header. `arrived` is `Some` for a datagram, and then `lane` is ignored.
    fn read(mut bytes: Bytes, lane: Lane, arrived: Option<Duration>) -> Result<Self, Malformed> {
        let mut cursor = Cursor(&bytes);
        let sent = Duration::from_millis(cursor.number()?);
        let after = if lane == 0 && arrived.is_none() { 0 } else { cursor.number()? };
        let source = match arrived {
            Some(arrived) => Source::Datagram { stamp: cursor.number()?, arrived },
            None => Source::Lane(lane),
        };
        bytes.advance(bytes.len() - cursor.0.len());
        Ok(Self { source, sent, after, frames: bytes })
    }

    pub(crate) fn is_datagram(&self) -> bool {
        matches!(self.source, Source::Datagram { .. })
    }
}

#[derive(Default)]
struct InLane {
    messages: MessageBuffer,
    /// A batch that waits for the main log, or for the next `poll`.
    head: Option<Batch>,
    /// How many batches have been read from `messages`.
    taken: u64,
    paused: bool,
}

pub(crate) struct Inbound {
    lanes: Vec<InLane>,
    datagrams: VecDeque<Batch>,
    /// How many batches of the main log have run.
    position: u64,
    max_bytes: usize,
    /// The bytes that were received since the last acknowledgement.
    pub(crate) unacknowledged: usize,
}

impl Inbound {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { lanes: vec![InLane::default()], datagrams: VecDeque::new(), position: 0, max_bytes, unacknowledged: 0 }
    }

    pub(crate) fn push_stream(&mut self, lane: Lane, bytes: Bytes) {
        grown(&mut self.lanes, usize::from(lane).min(LANES - 1)).messages.push(bytes);
    }

    pub(crate) fn push_datagram(&mut self, bytes: Bytes, arrived: Duration) -> Result<(), Malformed> {
        if self.datagrams.len() == MAX_DATAGRAMS {
            self.datagrams.pop_front();
        }
        self.datagrams.push_back(Batch::read(bytes, 0, Some(arrived))?);
        Ok(())
    }

    /// Returns the first message of a connection, which is the handshake and not a batch.
    pub(crate) fn poll_handshake(&mut self) -> Result<Option<Bytes>, LeaveReason> {
        self.lanes[0].messages.take(self.max_bytes)
    }

    /// Returns the next batch that may run. Pass it to [`finish`](Self::finish) afterwards.
    ///
    /// A datagram or a channel's batch that waited for the main log runs before the log's next batch, which might
    /// despawn its target. A datagram never waits for a stalled log, so it has no head-of-line blocking.
    pub(crate) fn poll_batch(&mut self) -> Result<Option<Batch>, LeaveReason> {
        if self.datagrams.front().is_some_and(|datagram| datagram.after <= self.position) {
            return Ok(self.datagrams.pop_front());
        }
        for (number, lane) in self.lanes.iter_mut().enumerate().rev() {
            if lane.head.is_none()
                && let Some(bytes) = lane.messages.take(self.max_bytes)?
            {
                lane.taken += 1;
                self.unacknowledged += bytes.len();
                lane.head = Some(Batch::read(bytes, number as Lane, None)?);
            }
            if let Some(batch) = lane.head.take_if(|batch| batch.after <= self.position) {
                return Ok(Some(batch));
            }
        }
        Ok(self.datagrams.pop_front())
    }

    /// Returns the next datagram, and leaves the lanes as they are.
    pub(crate) fn poll_datagram(&mut self) -> Option<Batch> {
        self.datagrams.pop_front()
    }

    /// Marks a batch as run, except for its last `unread` bytes. `poll_batch` returns those again.
    pub(crate) fn finish(&mut self, mut batch: Batch, unread: usize) {
        batch.frames.advance(batch.frames.len() - unread);
        match batch.source {
            Source::Lane(0) if unread == 0 => self.position += 1,
            _ if unread == 0 => {}
            Source::Lane(lane) => self.lanes[usize::from(lane)].head = Some(batch),
            Source::Datagram { .. } => self.datagrams.push_front(batch),
        }
    }

    /// The state of the main log, for prefetching.
    #[inline]
    pub(crate) fn main_lane(&self) -> &impl Sized {
        &self.lanes[0]
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// Returns how many batches have been received on each lane.
    pub(crate) fn taken(&self) -> impl Iterator<Item = u64> {
        self.lanes.iter().map(|lane| lane.taken)
    }

    /// Drops the buffered bytes that are not yet counted as received. The other side sends them again after a resume.
    pub(crate) fn restart(&mut self) {
        for lane in &mut self.lanes {
            lane.messages = MessageBuffer::default();
            lane.paused = false;
        }
    }

    /// Pauses the lanes that are full and have to wait, and unpauses the others. Returns whether any lane was unpaused.
    pub(crate) fn apply_backpressure(&mut self, link: &mut dyn Link, conn: ConnId) -> bool {
        let mut released = false;
        for (number, lane) in self.lanes.iter_mut().enumerate() {
            let is_stuck = || lane.head.is_some() || !matches!(lane.messages.peek(self.max_bytes), Ok(None));
            let paused = lane.messages.len() >= PAUSE_BYTES && is_stuck();
            if mem::replace(&mut lane.paused, paused) != paused {
                link.pause(conn, number as Lane, paused);
                released |= !paused;
            }
        }
        released
    }
}
