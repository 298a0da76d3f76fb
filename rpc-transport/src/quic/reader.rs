//! Reads the peer's QUIC streams into the receive buffer.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use farcall_core::internal::link::Lane;
use quinn::{ReadError, RecvStream};

use super::shared::LockedState;
use crate::lanes::{IncomingLanes, StreamEnd, Violation};

#[derive(Default)]
pub(super) struct Reader {
    /// The open streams. A stream's lane is `None` until its prefix has arrived.
    streams: Vec<(RecvStream, Option<Lane>)>,
    lanes: IncomingLanes,
}

impl Reader {
    pub(super) fn add(&mut self, stream: RecvStream) {
        self.streams.reserve_exact(1);
        self.streams.push((stream, None));
    }

    pub(super) fn lanes(&self) -> &IncomingLanes {
        &self.lanes
    }

    /// Reads each lane until it has no more data, or until the receive buffer holds `max_bytes` of that lane.
    /// Once the game has closed the connection, the data is read and discarded.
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
                    if let Some(&prefix) = chunk.bytes.first() {
                        *lane = Some(self.lanes.handle_prefix(prefix)?);
                    }
                }
                (Poll::Ready(Ok(Some(_))), Some(_)) if state.closing.is_some() => {}
                (Poll::Ready(Ok(Some(chunk))), Some(lane)) => state.recv_buffer.push(lane, &chunk.bytes),
                (Poll::Ready(result), lane) => {
                    let end = match result {
                        Ok(_) => StreamEnd::Finished,
                        Err(ReadError::Reset(_)) => StreamEnd::Reset,
                        Err(_) => StreamEnd::Interrupted,
                    };
                    self.lanes.handle_end(lane, end)?;
                    self.streams.swap_remove(index);
                }
            }
        }
        Ok(())
    }
}
