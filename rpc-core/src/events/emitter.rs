//! How a component reports events and faults without being able to run game code.

use super::{
    event::{Payload, Topic},
    fault::Fault,
    peer::PeerEvent,
};
use crate::{
    schema::Incompatibility,
    store::PartKey,
    types::{AnyId, CallError, PeerId, Reason, truncate},
    wire::MAX_MISMATCHES,
};

/// Queues events for the game's listeners, which run later. The world's executor implements it.
pub(crate) trait Emitter {
    /// Whether anyone listens to this topic. Check it before doing work that only an event needs.
    fn has_listeners(&self, topic: Topic) -> bool;
    /// Queues one of the framework's own events, if anyone listens to its topic.
    fn emit(&mut self, topic: Topic, subject: u64, payload: Payload);
    /// Logs a fault that happened on this machine, and queues its event. `peer` is the other end of the call.
    fn fault(&mut self, peer: PeerId, fault: Fault);
    /// The same for a fault that `peer` says happened on its machine.
    fn remote_fault(&mut self, peer: PeerId, fault: Fault);
    /// Removes the listeners of an object or a peer, once they have heard the events that are queued.
    fn remove_listeners(&mut self, subject: u64);

    /// Queues a [`Lifecycle`](super::Lifecycle) event of one part.
    fn emit_lifecycle(&mut self, id: AnyId, part: PartKey, payload: Payload) {
        self.emit(Topic::lifecycle(part.type_index()), id.0, payload);
    }

    /// Logs a [`PeerEvent`], and queues it.
    fn emit_peer(&mut self, peer: PeerId, event: PeerEvent) {
        tracing::debug!(?peer, ?event);
        self.emit(Topic::PEERS, peer.0, Payload::Peer(event));
    }

    /// Tells the game which types and methods it cannot share with a peer's build.
    fn report_incompatibilities(&mut self, peer: PeerId, incompatibilities: &[Incompatibility]) {
        for Incompatibility { name, why } in incompatibilities.iter().take(MAX_MISMATCHES) {
            self.fault(
                peer,
                Fault::Incompatible(CallError::new(truncate(name), None, Reason::Mismatch(truncate(why)))),
            );
        }
    }
}
