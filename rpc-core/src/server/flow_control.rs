//! What happens when a peer receives more slowly than it is written to. The aim is that no client suffers for another.
//!
//! A peer with a large backlog is *behind*. Changes to fields are then merged for it, and so cost nothing until it has
//! caught up. What cannot be merged, such as a broadcast, is counted against the client whose call caused it. If that
//! client exceeds `relayed_bytes_per_second`, its further calls wait. They are never refused for it.

use std::time::Duration;

use super::peer::{Peer, PeerStatus};
use crate::types::{LeaveReason, Limits};

/// A peer is behind if this much was still unreceived at the last flush.
const BEHIND_BYTES: usize = 256 << 10;

/// The sizes of a backlog at which the server acts. They follow from the limit `backlog_bytes`.
#[derive(Clone, Copy)]
pub(super) struct BacklogLimits {
    max_bytes: usize,
}

impl BacklogLimits {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { max_bytes: limits.backlog_bytes }
    }

    /// Whether a peer is behind, or would be if a flush came now.
    #[inline]
    pub(super) fn is_behind(self, peer: &Peer) -> bool {
        peer.session().backlog_bytes() > BEHIND_BYTES.min(self.max_bytes / 4)
    }

    /// Whether so much is queued that everything which can wait must wait, even between two flushes.
    #[inline]
    pub(super) fn is_far_behind(self, peer: &Peer) -> bool {
        peer.session().backlog_bytes() > self.max_bytes / 8
    }

    /// Whether the server holds more for the peer than it may.
    pub(super) fn is_exceeded(self, peer: &Peer) -> bool {
        peer.session().outbound.kept_bytes() + peer.session().unsent_bytes() > self.max_bytes
    }

    /// Whether other clients must be slowed down for this peer's sake. A peer that has stalled gains nothing from that,
    /// until its backlog is so large that it could soon be disconnected.
    pub(super) fn needs_protection(self, peer: &Peer, now: Duration) -> bool {
        let session = peer.session();
        self.is_behind(peer) && (!session.backlog().is_stalled(now) || session.backlog_bytes() > self.max_bytes / 2)
    }

    /// Whether the peer must receive what it has asked for before it may ask for more.
    pub(super) fn is_full_of_answers(self, peer: &Peer) -> bool {
        let session = peer.session();
        let waiting = match peer.status() {
            PeerStatus::Connected => session.backlog().queued_bytes,
            PeerStatus::Away { .. } | PeerStatus::Closed(LeaveReason::TimedOut) => session.backlog().bytes,
            // It will never receive anything more, so waiting would not help.
            PeerStatus::Closed(_) | PeerStatus::Leaving(_) => return false,
        };
        // A backlog that the server has caused by itself, such as a download, must not delay the peer's calls.
        waiting + session.unsent_bytes() > self.max_bytes / 4 && peer.answer_bytes() > self.max_bytes / 16
    }
}
