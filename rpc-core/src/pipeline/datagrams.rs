//! How many bytes may go by datagram, and their packing.

use std::{mem, time::Duration};

use crate::wire::{
    frame::Frame,
    link::{ConnId, DATAGRAM_BYTES, Link},
    varint,
};

/// The largest frame that shares a datagram with its header.
pub(crate) const FRAME_BYTES: usize = DATAGRAM_BYTES - 30;
/// The bytes per second that a peer gets unless the game says otherwise.
pub(crate) const DEFAULT_BUDGET: u32 = 1 << 20;

const SLOWEST_RATE: f64 = 2_000.0;
/// The time, in seconds, over which recent traffic is averaged.
const MEMORY: f64 = 0.25;
/// How often the rate is reviewed.
const REVIEW: Duration = Duration::from_millis(100);

/// Finds the datagram rate that both the budget and the link allow.
///
/// A link sends datagrams ahead of streams. Backing off whenever they queue leaves the streams room.
pub(crate) struct Pace {
    pub(crate) budget: f64,
    rate: f64,
    tokens: f64,
    recent_datagrams: f64,
    recent_streams: f64,
    at: Option<Duration>,
    /// The time of the last review, and how long datagrams had waited by then.
    reviewed: (Duration, Duration),
}

impl Pace {
    pub(crate) fn new(budget: u32) -> Self {
        let budget = f64::from(budget);
        let (tokens, recent_datagrams, recent_streams) = (0.0, 0.0, 0.0);
        Self {
            budget,
            rate: f64::MAX,
            tokens,
            recent_datagrams,
            recent_streams,
            at: None,
            reviewed: Default::default(),
        }
    }

    pub(crate) fn allowance(&mut self, now: Duration, datagram_wait: Duration, stream_bytes: usize) -> usize {
        let elapsed = self.at.replace(now).map_or(0.1, |at| now.saturating_sub(at).as_secs_f64());
        let fading = 1.0 + elapsed / MEMORY;
        self.recent_datagrams /= fading;
        self.recent_streams = self.recent_streams / fading + stream_bytes as f64;
        self.rate = self.rate.min(self.budget) * (1.0 + elapsed / 2.0);
        if now >= self.reviewed.0 + REVIEW {
            let (then, waited_then) = mem::replace(&mut self.reviewed, (now, datagram_wait));
            if datagram_wait.saturating_sub(waited_then) > (now - then).min(REVIEW * 3 / 2).mul_f32(0.6) {
                self.rate = self.rate.min(self.recent_datagrams / MEMORY) * 0.6;
                self.tokens = self.tokens.min(0.0);
            }
        }
        self.rate = self.rate.max(SLOWEST_RATE);
        // Reliable bytes come out of the budget first, but leave a quarter.
        let rate = self.rate.min((self.budget - self.recent_streams / MEMORY).max(self.budget / 4.0));
        self.tokens = (self.tokens + rate * elapsed).min(rate * elapsed.clamp(0.1, 0.25));
        self.tokens as usize
    }

    pub(crate) fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
        self.recent_datagrams += bytes as f64;
    }
}

/// Fills as few datagrams as fit.
pub(crate) struct Packer<'a> {
    link: &'a mut dyn Link,
    conn: ConnId,
    /// The time, the place in the main log, and the stamp.
    header: [u64; 3],
    open: Vec<u8>,
    allowance: usize,
    spent: usize,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(link: &'a mut dyn Link, conn: ConnId, header: [u64; 3], allowance: usize) -> Self {
        Self { link, conn, header, open: Vec::new(), allowance, spent: 0 }
    }

    pub(crate) fn room(&self) -> usize {
        self.allowance.saturating_sub(self.spent)
    }

    /// Counts bytes that went on the main log in place of a datagram.
    pub(crate) fn charge(&mut self, bytes: usize) {
        self.spent += bytes;
    }

    /// Adds a frame of at most [`FRAME_BYTES`].
    #[inline]
    pub(crate) fn pack(&mut self, frame: Frame<'_>) {
        if self.open.is_empty() {
            self.begin();
        }
        let start = self.open.len();
        frame.write(&mut self.open);
        self.spent += self.open.len() - start;
        if self.open.len() > DATAGRAM_BYTES {
            self.open.truncate(start);
            self.send();
            self.begin();
            frame.write(&mut self.open);
        }
    }

    /// The same for one that is encoded already.
    #[inline]
    pub(crate) fn pack_encoded(&mut self, frame: &[u8]) {
        if self.open.len() + frame.len() > DATAGRAM_BYTES {
            self.send();
        }
        if self.open.is_empty() {
            self.begin();
        }
        self.open.extend_from_slice(frame);
        self.spent += frame.len();
    }

    fn begin(&mut self) {
        // What UDP and QUIC add to each.
        self.spent += 60;
        self.open.reserve(DATAGRAM_BYTES + 100);
        self.header.iter().for_each(|&number| varint::put(&mut self.open, number));
    }

    fn send(&mut self) {
        self.link.send_datagram(self.conn, mem::take(&mut self.open).into());
    }

    /// Gives the bytes that it has used.
    pub(crate) fn finish(mut self) -> usize {
        if !self.open.is_empty() {
            self.send();
        }
        self.spent
    }
}
