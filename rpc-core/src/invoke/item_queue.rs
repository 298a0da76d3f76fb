//! The items of a stream that wait for their reader, and the sizes that its backpressure works with.

use std::{collections::VecDeque, mem};

use crate::codec::Encoded;

/// A stream's sender may send an item while it has sent less than this beyond its credit. It is part of the protocol.
pub(crate) const WINDOW_BYTES: usize = 256 << 10;
/// A receiver gives credit once its reader has taken this much.
const CREDIT_BYTES: usize = 32 << 10;
/// A `StreamSender` has room while less than this waits to be sent.
const SEND_BUFFER_BYTES: usize = 64 << 10;

/// What an item of this length counts against the sizes above. Even an empty item takes memory.
pub(crate) fn item_cost(len: usize) -> usize {
    len + 32
}

#[derive(Default)]
pub(crate) struct ItemQueue {
    /// Each item comes with its cost. For a received item, that follows from its length on the wire.
    items: VecDeque<(Encoded, usize)>,
    cost: usize,
    /// The length of the items, with all their names.
    bytes: usize,
    /// The cost of the items that were taken, and for which no credit has been given yet.
    uncredited: usize,
}

impl ItemQueue {
    pub(super) fn push(&mut self, item: Encoded, cost: usize) {
        self.cost += cost;
        self.bytes += item.len();
        self.items.push_back((item, cost));
    }

    pub(super) fn pop(&mut self) -> Option<Encoded> {
        let (item, cost) = self.items.pop_front()?;
        self.cost -= cost;
        self.bytes -= item.len();
        self.uncredited = self.uncredited.saturating_add(cost);
        Some(item)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(super) fn has_room_to_send(&self) -> bool {
        self.cost < SEND_BUFFER_BYTES
    }

    /// Whether a sender that keeps to its window could send another item.
    pub(super) fn is_window_open(&self) -> bool {
        self.cost + self.uncredited < WINDOW_BYTES
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn is_credit_due(&self) -> bool {
        self.uncredited >= CREDIT_BYTES
    }

    pub(super) fn take_credit(&mut self) -> usize {
        mem::take(&mut self.uncredited)
    }
}
