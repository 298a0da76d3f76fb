//! Packs frames into datagrams.

use bytes::Bytes;

use crate::{
    link::{ConnId, DATAGRAM_BYTES, Link},
    wire::{Frame, REPEAT_HEADER, set_repeat_length, varint},
};

/// The largest frame that fits in a datagram together with the datagram's header.
pub(crate) const FRAME_BYTES: usize = DATAGRAM_BYTES - 30;

/// A `Change` frame, and the same change as an entry of a `Repeat` frame.
pub(crate) struct RepeatableChange<'a> {
    pub(crate) frame: &'a [u8],
    pub(crate) entry: &'a [u8],
    /// Changes with the same number can repeat each other.
    pub(crate) template_number: u64,
}

/// A `Change` frame in the open datagram, and the `Repeat` frame after it if there is one yet.
#[derive(Clone, Copy)]
struct Run {
    template_number: u64,
    repeat_start: usize,
    end: usize,
}

/// Packs the frames of one flush into as few datagrams as it can.
pub(crate) struct Packer<'a> {
    link: &'a mut dyn Link,
    conn: ConnId,
    /// The header of each datagram: the time, the position in the main log, and the stamp.
    header: [u64; 3],
    /// The datagram that is being filled. All connections share this buffer, so it stays in the processor's cache.
    open: &'a mut Vec<u8>,
    sent_datagrams: usize,
    run: Option<Run>,
    allowance: usize,
    spent: usize,
    /// How many more bytes may go on the main log in place of datagrams.
    log_room: usize,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(
        link: &'a mut dyn Link,
        conn: ConnId,
        buffer: &'a mut Vec<u8>,
        header: [u64; 3],
        allowance: usize,
        log_room: usize,
    ) -> Self {
        buffer.clear();
        Self { link, conn, header, open: buffer, sent_datagrams: 0, run: None, allowance, spent: 0, log_room }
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
        frame.write(self.open);
        self.spent += self.open.len() - start;
        if self.open.len() > DATAGRAM_BYTES {
            self.open.truncate(start);
            self.send();
            self.begin();
            frame.write(self.open);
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

    /// Adds a change. If the last frame was a change with the same template, only the entry is needed.
    #[inline]
    pub(crate) fn pack_repeatable(&mut self, RepeatableChange { frame, entry, template_number }: RepeatableChange<'_>) {
        let start = self.open.len();
        let fits = start + REPEAT_HEADER.len() + entry.len() <= DATAGRAM_BYTES;
        let Some(run) =
            self.run.as_mut().filter(|run| fits && run.end == start && run.template_number == template_number)
        else {
            self.pack_encoded(frame);
            self.run = Some(Run { template_number, repeat_start: self.open.len(), end: self.open.len() });
            return;
        };
        if run.repeat_start == start {
            self.open.extend_from_slice(&REPEAT_HEADER);
        }
        self.open.extend_from_slice(entry);
        set_repeat_length(&mut self.open[run.repeat_start..]);
        run.end = self.open.len();
        self.spent += run.end - start;
    }

    /// Lets `pack` add frames, and returns their bytes if they fit any datagram together. It must add at least one.
    pub(crate) fn record(&mut self, pack: impl FnOnce(&mut Self)) -> Option<&[u8]> {
        if self.open.is_empty() {
            self.begin();
        }
        self.end_run();
        let (start, sent_before) = (self.open.len(), self.sent_datagrams);
        pack(self);
        self.end_run();
        self.open.get(start..).filter(|frames| self.sent_datagrams == sent_before && frames.len() <= FRAME_BYTES)
    }

    /// Ends the run of changes, because the next template numbers come from another source.
    pub(crate) fn end_run(&mut self) {
        self.run = None;
    }

    fn begin(&mut self) {
        // UDP and QUIC add about this many bytes to each datagram.
        self.spent += 60;
        for &number in &self.header {
            varint::put(self.open, number);
        }
    }

    fn send(&mut self) {
        self.end_run();
        self.link.send_datagram(self.conn, Bytes::copy_from_slice(self.open));
        self.open.clear();
        self.sent_datagrams += 1;
    }

    /// Sends the last datagram, and returns how many bytes the flush has used.
    pub(crate) fn finish(mut self) -> usize {
        if !self.open.is_empty() {
            self.send();
        }
        self.spent
    }
}
