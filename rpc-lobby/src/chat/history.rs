//! The recent messages of one audience, and how far each reader has got.

use std::collections::{BTreeMap, VecDeque};

use farcall::PeerId;

use super::Message;

/// Old and new messages reach a reader the same way, so each comes once whatever the order of listeners.
#[derive(Default)]
pub(super) struct History {
    messages: VecDeque<Message>,
    /// How many have been dropped from the front.
    dropped: u64,
    read: BTreeMap<PeerId, u64>,
}

impl History {
    pub(super) fn push(&mut self, message: Message) {
        self.messages.push_back(message);
    }

    /// What `reader` has not had yet, which now counts as read.
    pub(super) fn take_unread(&mut self, reader: PeerId) -> impl Iterator<Item = Message> {
        let read = self.read.insert(reader, self.dropped + self.messages.len() as u64).unwrap_or(0);
        self.messages.range(read.saturating_sub(self.dropped) as usize..).cloned()
    }

    pub(super) fn trim(&mut self, most: usize) {
        let excess = self.messages.len().saturating_sub(most);
        self.messages.drain(..excess);
        self.dropped += excess as u64;
    }

    pub(super) fn forget(&mut self, reader: PeerId) {
        self.read.remove(&reader);
    }
}
