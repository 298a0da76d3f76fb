//! Reads the peer's QUIC streams into the receive buffer.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use farcall_core::internal::link::Lane;
use quinn::{ReadError, RecvStream};

use super::{
    carrier::{Carrier, StreamKind},
    shared::LockedState,
};
use crate::lanes::{IncomingLanes, StreamEnd, Violation};

/// How much a peer may send on the streams that are not lanes. A browser sends a few dozen bytes.
const MAX_FOREIGN_BYTES: usize = 16 << 10;

enum Role {
    /// These bytes have arrived, and do not tell yet what the stream is for.
    Unknown(Vec<u8>),
    Lane(Lane),
    Foreign,
}

#[derive(Default)]
pub(super) struct Reader {
    streams: Vec<(RecvStream, Role)>,
    foreign_bytes: usize,
    lanes: IncomingLanes,
}

impl Reader {
    pub(super) fn add(&mut self, stream: RecvStream) {
        self.streams.reserve_exact(1);
        self.streams.push((stream, Role::Unknown(Vec::new())));
    }

    pub(super) fn lanes(&self) -> &IncomingLanes {
        &self.lanes
    }

    /// Reads each lane until it has no more data, or until the receive buffer holds `max_bytes` of that lane.
    /// Once the game has closed the connection, the data is read and discarded.
    pub(super) fn read<C: Carrier>(
        &mut self,
        cx: &mut Context<'_>,
        state: &mut LockedState,
        max_bytes: usize,
    ) -> Result<(), Violation> {
        let mut index = 0;
        while let Some((stream, role)) = self.streams.get_mut(index) {
            let wanted = match *role {
                Role::Unknown(_) => 1,
                Role::Lane(lane) if state.closing.is_none() => {
                    max_bytes.saturating_sub(state.recv_buffer.buffered(lane))
                }
                Role::Lane(_) | Role::Foreign => usize::MAX,
            };
            state.is_recv_buffer_full |= wanted == 0;
            let next = if wanted == 0 { Poll::Pending } else { pin!(stream.read_chunk(wanted, true)).poll(cx) };
            match (next, &mut *role) {
                (Poll::Pending, _) => index += 1,
                (Poll::Ready(Ok(Some(chunk))), Role::Unknown(header)) => {
                    header.extend_from_slice(&chunk.bytes);
                    match C::stream_kind(header)? {
                        StreamKind::Incomplete => {}
                        StreamKind::Lane(prefix) => *role = Role::Lane(self.lanes.handle_prefix(prefix)?),
                        StreamKind::Foreign => {
                            self.foreign_bytes += header.len();
                            *role = Role::Foreign;
                        }
                    }
                }
                (Poll::Ready(Ok(Some(_))), Role::Lane(_)) if state.closing.is_some() => {}
                (Poll::Ready(Ok(Some(chunk))), Role::Lane(lane)) => state.recv_buffer.push(*lane, &chunk.bytes),
                (Poll::Ready(Ok(Some(chunk))), Role::Foreign) => self.foreign_bytes += chunk.bytes.len(),
                (Poll::Ready(result), role) => {
                    let end = match result {
                        Ok(_) => StreamEnd::Finished,
                        Err(ReadError::Reset(_)) => StreamEnd::Reset,
                        Err(_) => StreamEnd::Interrupted,
                    };
                    match role {
                        Role::Unknown(_) => self.lanes.handle_end(None, end)?,
                        Role::Lane(lane) => self.lanes.handle_end(Some(*lane), end)?,
                        Role::Foreign => {}
                    }
                    self.streams.swap_remove(index);
                }
            }
            if self.foreign_bytes > MAX_FOREIGN_BYTES {
                return Err(Violation("too much was sent on streams that are not lanes"));
            }
        }
        Ok(())
    }
}
