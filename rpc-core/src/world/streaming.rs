//! What a flush sends about the calls that are under way: cancellations, credit, and the items of streams.

use super::{World, side::Side};
use crate::{
    rpc::{DeferredAnswer, StreamOutput},
    types::{Limit, PeerId, Reason},
};

/// Call it once in each flush, before the links are handed their bytes.
#[inline]
pub(crate) fn flush_calls_under_way<S: Side>(world: &mut World<S>) {
    if world.pending.has_unsent() {
        send_request_frames(world);
        for peer in world.pending.streams.take_ready() {
            send_items(world, peer);
        }
    }
}

/// Sends the cancellations and the credit that are due. Call it before a new request too, which may need the place of a
/// cancelled one.
#[inline]
pub(crate) fn send_request_frames<S: Side>(world: &mut World<S>) {
    if world.pending.has_request_frames() {
        for (peer, lane, frame) in world.pending.take_request_frames() {
            S::send_request_frame(world, peer, lane, frame);
        }
    }
}

fn send_items<S: Side>(world: &mut World<S>, peer: PeerId) {
    let load = S::link_load(world, peer);
    let mut room = world.pending.streams.room_for(peer, load, world.env.limits().backlog_bytes);
    while let Some(output) = world.pending.streams.poll_output(peer, room > 0) {
        match output {
            StreamOutput::Item(to, item) if item.len() <= world.env.max_send_bytes() => {
                let wire_bytes = S::send_item(world, to, &item);
                room = room.saturating_sub(world.pending.streams.note_sent(to, wire_bytes));
            }
            StreamOutput::Item(to, _) => {
                if let Some(DeferredAnswer { label, .. }) = world.pending.streams.cancel(peer, to.request) {
                    world.send_answer(to, label, Err(Reason::OverLimit(Limit::MessageBytes)));
                }
            }
            StreamOutput::End(answer) => world.send_deferred(answer),
        }
    }
}
