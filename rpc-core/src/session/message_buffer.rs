//! Buffers the bytes of a stream, and splits them into length-prefixed messages.

use std::mem;

use bytes::{Buf, Bytes, BytesMut};

use crate::{
    types::{LeaveReason, Limit, Result},
    wire::{Cursor, varint},
};

/// The newest piece of the stream is kept as it came, so most messages are never copied.
#[derive(Default)]
pub(crate) struct MessageBuffer {
    older: BytesMut,
    newest: Bytes,
}

impl MessageBuffer {
    pub(crate) fn push(&mut self, bytes: Bytes) {
        self.older.extend_from_slice(&mem::replace(&mut self.newest, bytes));
    }

    pub(super) fn len(&self) -> usize {
        self.older.len() + self.newest.len()
    }

    /// Returns the lengths of the next message's prefix and body, if the whole message has arrived.
    pub(super) fn peek(&self, max_bytes: usize) -> Result<Option<(usize, usize)>, LeaveReason> {
        if self.len() == 0 {
            return Ok(None);
        }
        let mut start = [0; varint::MAX_BYTES];
        let start = &mut start[..self.len().min(varint::MAX_BYTES)];
        Buf::chain(&self.older[..], &self.newest[..]).copy_to_slice(start);
        let mut cursor = Cursor(start);
        let Some(len) = cursor.number_if_whole()? else { return Ok(None) };
        let len = usize::try_from(len).ok().filter(|&len| len <= max_bytes);
        let len = len.ok_or(LeaveReason::OverLimit(Limit::MessageBytes))?;
        let prefix = start.len() - cursor.0.len();
        Ok((len <= self.len() - prefix).then_some((prefix, len)))
    }

    /// Removes and returns the next message, if all of it has arrived.
    pub(crate) fn take(&mut self, max_bytes: usize) -> Result<Option<Bytes>, LeaveReason> {
        let Some((prefix, len)) = self.peek(max_bytes)? else { return Ok(None) };
        let mut all = Buf::chain(&mut self.older, &mut self.newest);
        all.advance(prefix);
        let message = all.copy_to_bytes(len);
        // An empty buffer would keep its memory.
        if self.older.is_empty() {
            self.older = BytesMut::new();
        }
        if self.newest.is_empty() {
            self.newest = Bytes::new();
        }
        Ok(Some(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_come_out_whole_however_the_stream_is_cut() {
        let messages = [vec![1; 3], vec![], vec![2; 200], vec![3], vec![4; 130]];
        let mut stream = Vec::new();
        for message in &messages {
            varint::put(&mut stream, message.len() as u64);
            stream.extend(message);
        }
        for (piece_bytes, pieces_per_poll) in (1..=stream.len()).flat_map(|bytes| [(bytes, 1), (bytes, 3)]) {
            let (mut buffer, mut taken) = (MessageBuffer::default(), Vec::new());
            for arrived in stream.chunks(piece_bytes * pieces_per_poll) {
                for piece in arrived.chunks(piece_bytes) {
                    buffer.push(Bytes::copy_from_slice(piece));
                }
                taken.extend(std::iter::from_fn(|| buffer.take(200).unwrap()));
            }
            assert_eq!(taken, messages, "in pieces of {piece_bytes}");
            assert_eq!(buffer.len(), 0);
        }
    }
}
