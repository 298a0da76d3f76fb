//! Cuts what arrives into batches, and puts them in the order in which they may run.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::{Buf, Bytes, BytesMut};

use crate::{
    vocabulary::{limits::Limit, reason::LeaveReason},
    wire::{
        link::{ConnId, LANES, Lane, Link},
        varint::{Cursor, Malformed},
    },
};

/// A lane that holds this much which cannot run yet takes no more from the link.
const PAUSE_BYTES: usize = 64 << 10;
const MOST_DATAGRAMS: usize = 2_048;

/// Bytes of a stream, read as messages that each begin with their length.
#[derive(Default)]
pub(crate) struct Messages(BytesMut);

impl Messages {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// The lengths of the next one's prefix and body, if it is whole.
    fn peek(&self, most_bytes: usize) -> Result<Option<(usize, usize)>, LeaveReason> {
        let mut cursor = Cursor(&self.0);
        let Some(len) = cursor.number_if_whole()? else { return Ok(None) };
        let len = usize::try_from(len).ok().filter(|&len| len <= most_bytes);
        let len = len.ok_or(LeaveReason::OverLimit(Limit::MessageBytes))?;
        Ok((len <= cursor.0.len()).then_some((self.0.len() - cursor.0.len(), len)))
    }

    pub(crate) fn take(&mut self, most_bytes: usize) -> Result<Option<Bytes>, LeaveReason> {
        let Some((prefix, len)) = self.peek(most_bytes)? else { return Ok(None) };
        self.0.advance(prefix);
        let message = self.0.split_to(len).freeze();
        if self.0.is_empty() && len + self.0.capacity() > PAUSE_BYTES {
            self.0 = BytesMut::new();
        }
        Ok(Some(message))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Lane(Lane),
    Datagram { stamp: u64, arrived: Duration },
}

pub(crate) struct Batch {
    pub(crate) source: Source,
    pub(crate) sent: Duration,
    /// The batches of the main log that were written before it.
    pub(crate) after: u64,
    pub(crate) frames: Bytes,
}

impl Batch {
    /// `arrived` is given for a datagram, and `lane` counts otherwise.
    fn read(bytes: Bytes, lane: Lane, arrived: Option<Duration>) -> Result<Self, Malformed> {
        let mut cursor = Cursor(&bytes);
        let sent = Duration::from_millis(cursor.number()?);
        let after = if lane == 0 && arrived.is_none() { 0 } else { cursor.number()? };
        let source = match arrived {
            Some(arrived) => Source::Datagram { stamp: cursor.number()?, arrived },
            None => Source::Lane(lane),
        };
        Ok(Self { source, sent, after, frames: bytes.slice_ref(cursor.0) })
    }

    pub(crate) fn is_datagram(&self) -> bool {
        matches!(self.source, Source::Datagram { .. })
    }
}

#[derive(Default)]
struct InLane {
    messages: Messages,
    /// A batch that waits for the main log, or for the next `poll`.
    head: Option<Batch>,
    taken: u64,
    paused: bool,
}

pub(crate) struct Inbound {
    lanes: Vec<InLane>,
    datagrams: VecDeque<Batch>,
    /// The batches of the main log that have run.
    position: u64,
    most_bytes: usize,
    /// Bytes taken since the other side was last told.
    pub(crate) unacknowledged: usize,
}

impl Inbound {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { lanes: vec![InLane::default()], datagrams: VecDeque::new(), position: 0, most_bytes, unacknowledged: 0 }
    }

    pub(crate) fn push_stream(&mut self, lane: Lane, bytes: &[u8]) {
        let lane = usize::from(lane).min(LANES - 1);
        if self.lanes.len() <= lane {
            self.lanes.resize_with(lane + 1, InLane::default);
        }
        self.lanes[lane].messages.push(bytes);
    }

    pub(crate) fn push_datagram(&mut self, bytes: Bytes, arrived: Duration) -> Result<(), Malformed> {
        if self.datagrams.len() == MOST_DATAGRAMS {
            self.datagrams.pop_front();
        }
        self.datagrams.push_back(Batch::read(bytes, 0, Some(arrived))?);
        Ok(())
    }

    /// The first message of a connection, which is not a batch.
    pub(crate) fn greeting(&mut self) -> Result<Option<Bytes>, LeaveReason> {
        self.lanes[0].messages.take(self.most_bytes)
    }

    /// The next batch that may run. Hand it back to [`finish`](Self::finish).
    ///
    /// What follows a place in the main log goes before the log's next batch, which might despawn its
    /// target. A datagram never waits for a log that is stalled.
    pub(crate) fn next(&mut self) -> Result<Option<Batch>, LeaveReason> {
        if self.datagrams.front().is_some_and(|datagram| datagram.after <= self.position) {
            return Ok(self.datagrams.pop_front());
        }
        for (number, lane) in self.lanes.iter_mut().enumerate().rev() {
            if lane.head.is_none()
                && let Some(bytes) = lane.messages.take(self.most_bytes)?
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

    /// Notes a batch as run but for its last `unread` bytes, which come up again.
    pub(crate) fn finish(&mut self, mut batch: Batch, unread: usize) {
        batch.frames.advance(batch.frames.len() - unread);
        match batch.source {
            Source::Lane(0) if unread == 0 => self.position += 1,
            _ if unread == 0 => {}
            Source::Lane(lane) => self.lanes[usize::from(lane)].head = Some(batch),
            Source::Datagram { .. } => self.datagrams.push_front(batch),
        }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn taken(&self) -> impl Iterator<Item = u64> {
        self.lanes.iter().map(|lane| lane.taken)
    }

    /// Forgets what has not been taken: after a resume it comes again.
    pub(crate) fn restart(&mut self) {
        for lane in &mut self.lanes {
            (lane.messages, lane.paused) = (Messages::default(), false);
        }
    }

    /// Holds the sender back on lanes that cannot run. Says whether one has been released.
    pub(crate) fn hold_back(&mut self, link: &mut dyn Link, conn: ConnId) -> bool {
        let mut released = false;
        for (number, lane) in self.lanes.iter_mut().enumerate() {
            let is_stuck = || lane.head.is_some() || !matches!(lane.messages.peek(self.most_bytes), Ok(None));
            let paused = lane.messages.0.len() >= PAUSE_BYTES && is_stuck();
            if mem::replace(&mut lane.paused, paused) != paused {
                link.pause(conn, number as Lane, paused);
                released |= !paused;
            }
        }
        released
    }
}
