//! What the code that both sides share asks of the server.

use super::{own_calls::route_call, state::ServerState};
use crate::{
    invoke::UserState,
    rpc::{OutgoingCall, ReplyTo},
    schema::ValueForms,
    session::LinkLoad,
    types::{Lane, PeerId, Reason, Result},
    wire::RequestFrame,
    world::{ServerSide, SideImpl, World},
};

impl SideImpl for ServerSide {
    type State = ServerState;
    const IS_SERVER: bool = true;

    #[inline]
    fn submit(world: &mut World<Self>, call: &mut OutgoingCall) {
        if world.executor.is_busy() {
            world.executor.queue_call(call.take());
        } else {
            world.run_in_turn(None, |world, state| Self::execute(world, call, state));
        }
    }

    fn execute(world: &mut World<Self>, call: &mut OutgoingCall, state: UserState<'_>) {
        if let Err(reason) = route_call(world, call, state) {
            world.pending.fail_call(call, reason, &mut world.executor);
        }
    }

    fn answer(world: &mut World<Self>, to: ReplyTo, outcome: Result<&[u8], Reason>) {
        if to.peer == PeerId::SERVER {
            world.pending.handle_answer(to.peer, to.request, outcome, ValueForms::plain());
        } else if let Some(peer) = world.side.peers.find().by_id(to.peer) {
            world.ordered().write_answer(peer, to, outcome);
        }
    }

    fn send_item(world: &mut World<Self>, to: ReplyTo, item: &[u8]) -> usize {
        if let Some(peer) = world.side.peers.find().by_id(to.peer) {
            return world.ordered().write_item(peer, to, item);
        }
        Self::send_request_frame(world, to.peer, to.lane, RequestFrame::Item { request: to.request, value: item });
        item.len()
    }

    fn send_request_frame(world: &mut World<Self>, peer: PeerId, lane: Lane, frame: RequestFrame<'_>) {
        if peer == PeerId::SERVER {
            world.pending.handle_request_frame(peer, frame, ValueForms::plain());
        } else if let Some(peer) = world.side.peers.find().by_id(peer) {
            world.ordered().write_request_frame(peer, lane, frame);
        }
    }

    fn link_load(world: &World<Self>, peer: PeerId) -> LinkLoad {
        let peer = world.side.peers.find().by_id(peer);
        peer.map(|peer| world.side.peers[peer].link_load(&world.side.connections)).unwrap_or_default()
    }
}
