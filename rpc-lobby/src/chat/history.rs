//! The recent messages of one audience, and how many of them each reader has received.

use std::collections::{BTreeMap, VecDeque};

use farcall::PeerId;

use super::Message;

/// Both old and new messages reach a reader through `take_unread`. So each message arrives once, in whatever order the
/// listeners run.
#[derive(Default)]
pub(super) struct History {
    messages: VecDeque<Message>,
    /// How many messages have been dropped from the front.
    dropped: u64,
    /// For each reader, how many messages there had been in all when it last read.
    read: BTreeMap<PeerId, u64>,
}

impl History {
    pub(super) fn push(&mut self, message: Message) {
        self.messages.push_back(message);
    }

    /// Returns the messages that `reader` has not received yet, and marks them as read.
    pub(super) fn take_unread(&mut self, reader: PeerId) -> impl Iterator<Item = Message> {
        let read = self.read.insert(reader, self.dropped + self.messages.len() as u64).unwrap_or(0);
        self.messages.range(read.saturating_sub(self.dropped) as usize..).cloned()
    }

    pub(super) fn trim(&mut self, max_messages: usize) {
        let excess = self.messages.len().saturating_sub(max_messages);
        self.messages.drain(..excess);
        self.dropped += excess as u64;
    }

    pub(super) fn remove_reader(&mut self, reader: PeerId) {
        self.read.remove(&reader);
    }
}
