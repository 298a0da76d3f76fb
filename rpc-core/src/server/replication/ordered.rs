//! Keeps the main log in the order in which things happened on the server.
//!
//! A change to a field is noticed only when it is published. So before anything else is written to a peer, the pending
//! changes must be published, or that thing would overtake them. [`Replicator::ordered`] does so, and is the only way to
//! get an [`OrderedWriter`]. The writer borrows the store, so no new change can be made while it exists.
//!
//! There are two exceptions. The effects of a broadcast follow its call: see [`Replicator::broadcast`]. And `latest`
//! fields are written during the flush: see `SendQueue::send` and `confirmations.rs`.

use std::mem;

use super::{ReplicationContext, Replicator, changes::SentBroadcast, frames::Arguments, permit::PERMIT};
use crate::{
    rpc::{ReplyTo, ResolvedCall},
    schema::{Method, registry},
    server::zone::Changes,
    session::Session,
    store::{Part, PartKey},
    types::{Delivery, Lane, PeerKey, Reason, Result},
    wire::{CallFrame, CallKind, Frame, RequestFrame},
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
        let mut writer = OrderedWriter { replicator: self, cx, _published: () };
        if !writer.replicator.after_handler.is_empty() {
            writer.send_what_waited_for_handlers();
        }
        writer
    }

    /// Sends a call to one peer. A reliable call follows the pending changes, and a datagram has no order. Returns
    /// the size of the arguments on the wire.
    pub(in crate::server) fn send_call(
        &mut self,
        mut cx: ReplicationContext<'_>,
        peer: PeerKey,
        method: &Method,
        call: CallFrame<'_>,
    ) -> usize {
        if method.descriptor.delivery == Delivery::Reliable {
            self.ordered(cx.reborrow());
        }
        let mut buffer = Vec::new();
        let compact = registry().forms.args(call.method).compact(call.args, &mut buffer);
        queue_call(&mut cx, peer, method, call, compact)
    }

    /// Sends a `to = all` call whose body has just run on the server: to `only`, or else to every peer that sees the
    /// object. Returns the number of recipients, and the size of all their arguments on the wire.
    ///
    /// On the main log the call goes before the changes that its body made. Each client runs the body on the old
    /// values, and then receives the server's results. [`OrderedWriter::prepare_broadcast`] must come before the body.
    pub(in crate::server) fn broadcast(
        &mut self,
        mut cx: ReplicationContext<'_>,
        call: &ResolvedCall<'_>,
        only: Option<PeerKey>,
    ) -> (usize, usize) {
        let method = call.method;
        let Part { object, handle, .. } = *cx.store.part(call.part);
        let is_reliable = method.descriptor.delivery == Delivery::Reliable;
        // A call on a channel cannot carry effects, so it waits for them instead.
        if is_reliable && method.lane != 0 {
            self.ordered(cx.reborrow());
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
        let frame = CallFrame { method: method.index.get(), handle, kind, args: call.args };
        let mut buffer = Vec::new();
        let compact = registry().forms.args(frame.method).compact(call.args, &mut buffer);
        let own_effect = self.own_effect.take();
        let queue = |cx: &mut ReplicationContext<'_>, peer: PeerKey| match own_effect {
            Some((caller, place)) if caller == peer => log_own_effect(cx, peer, place, frame, compact),
            _ => queue_call(cx, peer, method, frame, compact),
        };
        let mut bytes = 0;
        for &peer in &recipients {
            bytes += queue(&mut cx, peer);
        }
        if is_reliable && method.lane == 0 && cx.store.has_dirty() {
            self.publish_after(
                &mut cx,
                Some(&SentBroadcast { recipients: &recipients, arguments: [call.args, compact].map(Arguments::new) }),
            );
        }
        // A peer to which the body revealed the object gets its snapshot only now, and the call after that.
        if only.is_none() && !self.after_handler.is_empty() {
            self.ordered(cx.reborrow());
            let is_late = |peer: &&PeerKey| recipients.binary_search(peer).is_err();
            for peer in self.interest.viewers(object).iter().filter(is_late).copied().collect::<Vec<_>>() {
                bytes += queue(&mut cx, peer);
                recipients.push(peer);
            }
        }
        self.buffers.recipients = recipients;
        (self.buffers.recipients.len(), bytes)
    }
}

/// Queues a call with the form of its arguments that the peer reads, and returns their size.
#[inline]
fn queue_call(
    cx: &mut ReplicationContext<'_>,
    peer: PeerKey,
    method: &Method,
    call: CallFrame<'_>,
    compact: &[u8],
) -> usize {
    let call = prepare_call(cx, peer, call, compact);
    session_for(cx, peer, method.descriptor.delivery, method.lane).queue_call(method, call);
    call.args.len()
}

/// Writes an effect for the peer that may have predicted it. It goes on the main log whatever its delivery, because the
/// peer must learn which of its calls it belongs to.
fn log_own_effect(
    cx: &mut ReplicationContext<'_>,
    peer: PeerKey,
    place: u64,
    call: CallFrame<'_>,
    compact: &[u8],
) -> usize {
    let call = prepare_call(cx, peer, call, compact);
    let log = &mut cx.session(peer).outbound;
    log.write(0, Frame::Own(place));
    log.write_call(0, call);
    call.args.len()
}

#[inline]
fn prepare_call<'a>(
    cx: &mut ReplicationContext<'_>,
    peer: PeerKey,
    call: CallFrame<'a>,
    compact: &'a [u8],
) -> CallFrame<'a> {
    cx.peers[peer].limiter().note_call_sent();
    if cx.peers[peer].capabilities().shapes { CallFrame { args: compact, ..call } } else { call }
}

/// Returns the session for a call or an answer. Datagrams and high-priority channels need not follow merged changes.
#[inline]
fn session_for<'a>(
    cx: &'a mut ReplicationContext<'_>,
    peer: PeerKey,
    delivery: Delivery,
    lane: Lane,
) -> &'a mut Session {
    if delivery == Delivery::Reliable && (lane == 0 || registry().priorities[usize::from(lane)] <= 0) {
        cx.session(peer)
    } else {
        cx.peers.prepare_write(peer).session_mut(PERMIT)
    }
}

impl OrderedWriter<'_> {
    /// Sends the outcome of a peer's call.
    #[inline]
    pub(in crate::server) fn write_answer(&mut self, peer: PeerKey, to: ReplyTo, outcome: Result<&[u8], Reason>) {
        // A refusal, or the frame around a value, takes about this much.
        const OVERHEAD_BYTES: usize = 16;
        let bytes = OVERHEAD_BYTES + outcome.as_ref().map_or(0, |value| value.len());
        let forms = self.cx.peers[peer].capabilities().server_forms();
        to.write(&mut session_for(&mut self.cx, peer, Delivery::Reliable, to.lane).outbound, outcome, forms);
        // It is counted after the write, which resets the count if it finds that the peer has fallen behind.
        self.cx.peers[peer].count_answer(bytes);
    }

    /// Sends one item of the stream that a peer's call returns, and returns the item's size on the wire.
    pub(in crate::server) fn write_item(&mut self, peer: PeerKey, to: ReplyTo, item: &[u8]) -> usize {
        let forms = self.cx.peers[peer].capabilities().server_forms();
        to.write_item(&mut session_for(&mut self.cx, peer, Delivery::Reliable, to.lane).outbound, item, forms)
    }

    /// Sends a cancellation or credit for one of the server's own calls, if the peer can read it.
    pub(in crate::server) fn write_request_frame(&mut self, peer: PeerKey, lane: Lane, frame: RequestFrame<'_>) {
        if self.cx.peers[peer].capabilities().streams {
            session_for(&mut self.cx, peer, Delivery::Reliable, lane).write_request_frame(lane, frame);
        }
    }

    /// Call it before the body of a reliable broadcast runs. The broadcast must reach every peer that is in, so its
    /// target is sent ahead to the peers whose snapshots are still queued.
    #[inline]
    pub(in crate::server) fn prepare_broadcast(&mut self, part: PartKey) {
        let object = self.cx.store.part(part).object;
        for position in 0..self.replicator.snapshot_queues.len() {
            if let Some((&peer, _)) = self.replicator.snapshot_queues.get_index(position) {
                self.show_now(peer, object);
            }
        }
    }

    /// In a zone, returns what has changed since the last commit, or why it cannot be saved.
    pub(in crate::server) fn take_saved_changes(&mut self) -> Result<Changes, String> {
        let Some(journal) = &mut self.cx.journal else { return Ok(Changes::default()) };
        journal.take_changes(self.cx.store, &self.replicator.interest, self.cx.peers, self.cx.env.options())
    }
}
