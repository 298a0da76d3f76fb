//! Keeps the main log in the order in which things happened on the server.
//!
//! A change to a field is noticed only when it is published. So before anything else is written to a peer, the pending
//! changes must be published, or that thing would overtake them. [`Replicator::ordered`] does so, and is the only way to
//! get an [`OrderedWriter`]. The writer borrows the store, so no new change can be made while it exists.
//!
//! There are two exceptions. The effects of a broadcast follow its call: see [`Replicator::broadcast`]. And a `latest`
//! field that has come to rest is written during the flush: see `SendQueue::send`.

use std::mem;

use super::{ReplicationContext, Replicator, changes::SentBroadcast, permit::PERMIT};
use crate::{
    rpc::{ReplyTo, ResolvedCall},
    schema::Method,
    server::zone::Changes,
    store::{Part, PartKey},
    types::{Delivery, PeerKey, Reason, Result},
    wire::{CallFrame, CallKind},
};

/// Writes state frames, reliable calls and answers, after every change that came before them.
pub(in crate::server) struct OrderedWriter<'a> {
    pub(super) replicator: &'a mut Replicator,
    pub(super) cx: ReplicationContext<'a>,
    /// This field is private, so that only `ordered` can make a writer.
    _published: (),
}

impl Replicator {
    /// Publishes the pending changes, and returns the writer for what follows them.
    #[inline]
    pub(in crate::server) fn ordered<'a>(&'a mut self, mut cx: ReplicationContext<'a>) -> OrderedWriter<'a> {
        self.publish(&mut cx);
        OrderedWriter { replicator: self, cx, _published: () }
    }

    /// Sends a call to one peer. A reliable call follows the pending changes, and a datagram has no order.
    pub(in crate::server) fn send_call(
        &mut self,
        mut cx: ReplicationContext<'_>,
        peer: PeerKey,
        method: &Method,
        call: CallFrame<'_>,
    ) {
        if method.descriptor.delivery == Delivery::Reliable {
            self.publish(&mut cx);
        }
        queue_call(&mut cx, peer, method, call);
    }

    /// Sends a `to = all` call whose body has just run on the server: to `only`, or else to every peer that sees the
    /// object. Returns the number of recipients.
    ///
    /// On the main log the call goes before the changes that its body made. Each client runs the body on the old
    /// values, and then receives the server's results. [`OrderedWriter::prepare_broadcast`] must come before the body.
    pub(in crate::server) fn broadcast(
        &mut self,
        mut cx: ReplicationContext<'_>,
        call: &ResolvedCall<'_>,
        only: Option<PeerKey>,
    ) -> usize {
        let method = call.method;
        let Part { object, handle, .. } = *cx.store.part(call.part);
        let is_reliable = method.descriptor.delivery == Delivery::Reliable;
        // A call on a channel cannot carry effects, so it waits for them instead.
        if is_reliable && method.lane != 0 {
            self.publish(&mut cx);
        }
        let kind = match self.id_base.peer_number(call.info.caller) {
            0 => CallKind::Plain,
            caller => CallKind::Relayed { caller },
        };
        let mut recipients = mem::take(&mut self.buffers.recipients);
        recipients.clear();
        match only {
            Some(peer) => recipients.extend(self.interest.sees(peer, object).then_some(peer)),
            None => recipients.extend_from_slice(self.interest.viewers(object)),
        }
        for &peer in &recipients {
            queue_call(&mut cx, peer, method, CallFrame { method: method.index.get(), handle, kind, args: call.args });
        }
        if is_reliable && method.lane == 0 && cx.store.has_dirty() {
            self.publish_after(&mut cx, SentBroadcast { recipients: &recipients, args: call.args });
        }
        self.buffers.recipients = recipients;
        self.buffers.recipients.len()
    }
}

#[inline]
fn queue_call(cx: &mut ReplicationContext<'_>, peer: PeerKey, method: &Method, call: CallFrame<'_>) {
    let peer = cx.peers.prepare_write(peer);
    peer.limiter().note_call_sent();
    peer.session_mut(PERMIT).queue_call(method, call);
}

impl OrderedWriter<'_> {
    /// Sends the outcome of a peer's call.
    #[inline]
    pub(in crate::server) fn write_answer(&mut self, peer: PeerKey, to: ReplyTo, outcome: Result<&[u8], Reason>) {
        to.write(&mut self.cx.peers.mark_for_flush(peer).session_mut(PERMIT).outbound, outcome);
    }

    /// Call it before the body of a reliable broadcast runs. The broadcast must reach every peer that is in, so its
    /// target is sent ahead to the peers that are still loading the world.
    #[inline]
    pub(in crate::server) fn prepare_broadcast(&mut self, part: PartKey) {
        let object = self.cx.store.part(part).object;
        for position in 0..self.replicator.initial_syncs.len() {
            let peer = self.replicator.initial_syncs[position].peer();
            self.change_visibility(|interest| interest.refresh(peer, object));
        }
    }

    /// Brings a part's baseline up to date, if it is stale.
    pub(in crate::server) fn refresh_baseline(&mut self, part: PartKey) {
        self.replicator.refresh_baseline(&mut self.cx, part);
    }

    /// Starts to count what a client's call makes the server send to others. Earlier changes are not counted.
    pub(in crate::server) fn start_relay_meter(&mut self, caller: PeerKey) {
        self.cx.peers.start_relay_meter(caller);
    }

    /// Stops counting. The changes that the call made have been published, so they are included.
    pub(in crate::server) fn stop_relay_meter(&mut self) {
        self.cx.peers.stop_relay_meter();
    }

    /// In a zone, returns what has changed since the last commit, or why it cannot be saved.
    pub(in crate::server) fn take_saved_changes(&mut self) -> Result<Changes, String> {
        let Some(journal) = &mut self.cx.journal else { return Ok(Changes::default()) };
        journal.take_changes(self.cx.store, &self.replicator.interest, self.cx.peers, self.cx.env.options())
    }
}
