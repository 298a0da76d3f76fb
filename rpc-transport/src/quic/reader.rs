//! Reads the other side's streams into the inbox.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use farcall_core::link::{LANES, Lane};
use quinn::{ReadError, RecvStream};

use super::shared::LockedState;

/// The other side did what no farcall peer does.
pub(super) struct Violation(pub(super) &'static str);

#[derive(Default)]
pub(super) struct Reader {
    /// A lane is known once its stream's first byte has come.
    streams: Vec<(RecvStream, Option<Lane>)>,
    seen_lanes: u32,
    /// Lane 0 has ended: the other side is closing, and all that it sent is here.
    pub(super) finished: bool,
    /// The other side has abandoned a stream, which is how it answers our own close.
    pub(super) abandoned: bool,
}

impl Reader {
    pub(super) fn add(&mut self, stream: RecvStream) {
        self.streams.reserve_exact(1);
        self.streams.push((stream, None));
    }

    /// Reads each lane until it is dry, or the inbox holds `most` bytes of it.
    pub(super) fn read(
        &mut self,
        cx: &mut Context<'_>,
        state: &mut LockedState,
        max_bytes: usize,
    ) -> Result<(), Violation> {
        let mut index = 0;
        while let Some((stream, lane)) = self.streams.get_mut(index) {
            let wanted = match *lane {
                None => 1,
                Some(_) if state.closing.is_some() => usize::MAX,
                Some(lane) => max_bytes.saturating_sub(state.recv_buffer.buffered(lane)),
            };
            state.is_recv_buffer_full |= wanted == 0;
            let next = if wanted == 0 { Poll::Pending } else { pin!(stream.read_chunk(wanted, true)).poll(cx) };
            match (next, *lane) {
                (Poll::Pending, _) => index += 1,
                (Poll::Ready(Ok(Some(chunk))), None) => {
                    let Some(&number) = chunk.bytes.first() else { continue };
                    if usize::from(number) >= LANES || self.seen_lanes & (1 << number) != 0 {
                        return Err(Violation("a lane is repeated or out of range"));
                    }
                    self.seen_lanes |= 1 << number;
                    *lane = Some(number);
                }
                (Poll::Ready(Ok(Some(_))), Some(_)) if state.closing.is_some() => {}
                (Poll::Ready(Ok(Some(chunk))), Some(lane)) => state.recv_buffer.push(lane, &chunk.bytes),
                (Poll::Ready(Ok(None)), None) => return Err(Violation("a stream names no lane")),
                (Poll::Ready(end), lane) => {
                    self.finished |= lane == Some(0) && end.is_ok();
                    self.abandoned |= matches!(end, Err(ReadError::Reset(_)));
                    self.streams.swap_remove(index);
                }
            }
        }
        Ok(())
    }
}
