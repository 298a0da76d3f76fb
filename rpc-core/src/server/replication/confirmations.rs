//! Tells a predicting client which of its calls have run, together with all that they did.
//!
//! A client replays its unconfirmed calls on top of the server's values. So a `Ran` frame must reach it in the same
//! batch as the results of that call. Reliable fields follow on the log anyway. `latest` fields do not, so those of every
//! part that the call borrowed are written at the flush, and the batch stays open until then.

use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{
    ReplicationContext, Replicator,
    frames::{FieldEncoder, write_stamped},
    ordered::OrderedWriter,
    permit::PERMIT,
};
use crate::{
    session::BATCH_BYTES,
    store::{Part, PartKey},
    types::{AnyId, Handle, Mask, PeerKey},
    wire::{Frame, StateFrame},
    world::SpawnData,
};

/// The predicted call or the step to which the changes that are published now belong.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::server) struct Cause {
    /// The client to which the call is confirmed.
    pub(in crate::server) caller: Option<PeerKey>,
    /// The turn of the step, on the platform's clock.
    pub(in crate::server) turn: Option<Duration>,
}

/// What must still follow the `Ran` frames in one peer's open batch.
#[derive(Default)]
pub(in crate::server) struct Confirmation {
    /// The `latest` fields that the peer holds of each borrowed part.
    parts: IndexMap<Handle, Mask, FxBuildHasher>,
    /// The stamp when the last of these parts was published.
    stamp: u64,
}

impl Confirmation {
    /// Forgets a part that the peer no longer sees.
    pub(super) fn forget(&mut self, handle: Handle) {
        self.parts.swap_remove(&handle);
    }

    /// Forgets fields that the peer no longer holds.
    pub(super) fn forget_fields(&mut self, handle: Handle, fields: Mask) {
        if let Some(mask) = self.parts.get_mut(&handle) {
            *mask &= !fields;
        }
    }
}

impl OrderedWriter<'_> {
    /// Confirms a peer's calls up to `number`. Call it just before the last of them runs.
    pub(in crate::server) fn confirm(&mut self, peer: PeerKey, number: u64) {
        self.cx.session(peer).outbound.write_and_hold(Frame::Ran(number));
        self.replicator.confirmed_peers.insert(peer);
    }

    /// Sets the cause of the changes that are made from now on.
    pub(in crate::server) fn set_cause(&mut self, cause: Cause) {
        self.replicator.cause = cause;
    }

    /// Creates an object for which `peer` may have a stand-in. The peer is sent it at once, so that the two can swap.
    pub(in crate::server) fn create_predicted(&mut self, data: SpawnData, peer: PeerKey, place: u64) -> AnyId {
        let number = self.replicator.next_number();
        let id = self.replicator.id_base.object(number);
        self.replicator.own_spawn = Some((peer, id, place));
        let object = self.create(id, number, data);
        self.show_now(peer, object);
        self.replicator.own_spawn = None;
        id
    }

    /// Says that the next broadcast is the effect with this place in a peer's call, or with `None` that it is none.
    pub(in crate::server) fn mark_next_broadcast(&mut self, mark: Option<(PeerKey, u64)>) {
        self.replicator.own_effect = mark;
    }
}

impl Replicator {
    /// Notes that the current cause has borrowed a part, and has `changed` these fields.
    pub(super) fn note_cause(&mut self, cx: &mut ReplicationContext<'_>, key: PartKey, changed: Mask) {
        let Part { handle, object, .. } = *cx.store.part(key);
        let masks = key.masks();
        if let Some(turn) = self.cause.turn.filter(|_| changed & masks.latest != 0) {
            self.step_ages.note_step(handle, turn);
        }
        if let Some(peer) = self.cause.caller.filter(|&peer| masks.latest != 0 && self.interest.sees(peer, object)) {
            let (confirmation, _) = cx.peers[peer].confirmation(PERMIT);
            let held = self.interest.held_fields(peer, object, masks);
            confirmation.parts.insert(handle, masks.latest & held);
            confirmation.stamp = self.stamp;
        }
    }

    /// Ends the batch of every peer whose calls were confirmed since the last flush.
    pub(super) fn finish_confirmations(&mut self, cx: &mut ReplicationContext<'_>) {
        while let Some(peer) = self.confirmed_peers.pop() {
            self.finish_confirmation(cx, peer);
        }
    }

    pub(super) fn finish_confirmation(&mut self, cx: &mut ReplicationContext<'_>, peer: PeerKey) {
        // The call's reliable changes may have been merged.
        cx.write_merged_changes(peer);
        cx.write_borrowed_parts(peer, Some(self.stamp), &mut self.buffers.encoder, |part| self.step_ages.get(part));
    }
}

impl ReplicationContext<'_> {
    /// Ends a peer's open batch before the flush, if it is growing too large for a message.
    #[inline]
    pub(super) fn limit_confirmation(&mut self, peer: PeerKey) {
        let bytes = self.peers[peer].session().outbound.held_bytes();
        if bytes > BATCH_BYTES && bytes > self.env.limits().message_bytes / 2 {
            self.write_borrowed_parts(peer, None, &mut FieldEncoder::default(), |_| 0);
        }
    }

    /// Writes the fields that a peer's confirmations lack, and lets their batch end.
    fn write_borrowed_parts(
        &mut self,
        peer: PeerKey,
        stamp: Option<u64>,
        encoder: &mut FieldEncoder,
        age_of: impl Fn(Handle) -> i64,
    ) {
        let peer = &mut self.peers[peer];
        let (id, capabilities) = (peer.id(), peer.capabilities());
        let (confirmation, log) = peer.confirmation(PERMIT);
        let stamp = stamp.unwrap_or(confirmation.stamp);
        for (handle, mask) in confirmation.parts.drain(..) {
            let Some(key) = self.store.resolve(handle) else { continue };
            let part = self.store.part(key);
            // If the peer has left the group since, `forget_fields` has taken those fields out.
            let mask = mask & key.masks().held_by(self.store.object(part.object).owner == id, true);
            if mask != 0 {
                let fields = encoder.list_dated(key, part, mask, capabilities, age_of(handle));
                write_stamped(log, key, mask, stamp, StateFrame::Change { handle, fields, effect: true });
            }
        }
        log.release();
    }
}
