//! Packs frames into datagrams.

use std::mem;

use crate::{
    link::{ConnId, DATAGRAM_BYTES, Link},
    wire::{Frame, varint},
};

/// The largest frame that fits in a datagram together with the datagram's header.
pub(crate) const FRAME_BYTES: usize = DATAGRAM_BYTES - 30;

/// Packs the frames of one flush into as few datagrams as it can.
pub(crate) struct Packer<'a> {
    link: &'a mut dyn Link,
    conn: ConnId,
    /// The header of each datagram: the time, the position in the main log, and the stamp.
    header: [u64; 3],
    /// The datagram that is being filled.
    open: Vec<u8>,
    allowance: usize,
    spent: usize,
    /// How many more bytes may go on the main log in place of datagrams.
    log_room: usize,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(
        link: &'a mut dyn Link,
        conn: ConnId,
        header: [u64; 3],
        allowance: usize,
        log_room: usize,
    ) -> Self {
        Self { link, conn, header, open: Vec::new(), allowance, spent: 0, log_room }
    }

    /// Returns how many bytes of the allowance are left.
    pub(crate) fn room(&self) -> usize {
        self.allowance.saturating_sub(self.spent)
    }

    /// Counts bytes that went on the main log in place of a datagram.
    pub(crate) fn charge(&mut self, bytes: usize) {
        self.spent += bytes;
        self.log_room = self.log_room.saturating_sub(bytes);
    }

    /// Whether a value may go on the main log now. If not, it should wait, so that a newer value can replace it.
    pub(crate) fn has_log_room(&self) -> bool {
        self.log_room > 0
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

    /// Adds a frame that is already encoded.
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
        // UDP and QUIC add about this many bytes to each datagram.
        self.spent += 60;
        self.open.reserve(DATAGRAM_BYTES + 100);
        for &number in &self.header {
            varint::put(&mut self.open, number);
        }
    }

    fn send(&mut self) {
        self.link.send_datagram(self.conn, mem::take(&mut self.open).into());
    }

    /// Sends the last datagram, and returns how many bytes the flush has used.
    pub(crate) fn finish(mut self) -> usize {
        if !self.open.is_empty() {
            self.send();
        }
        self.spent
    }
}
