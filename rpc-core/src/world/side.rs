//! The two sides that a world can be on, and what they do differently.

use super::{World, call_traits::Output};
use crate::{
    codec::Encode,
    invoke::UserState,
    rpc::{OutgoingCall, ReplyTo},
    schema::MethodDescriptor,
    session::LinkLoad,
    types::{AnyId, Lane, PeerId, Reason, Result},
    wire::RequestFrame,
};

/// Marks the server's [`World`].
#[derive(Debug)]
pub enum ServerSide {}

/// Marks a client's [`World`].
#[derive(Debug)]
pub enum ClientSide {}

/// [`ServerSide`] or [`ClientSide`], for code that works on both. It is sealed.
pub trait Side: SideImpl {}

impl<S: SideImpl> Side for S {}

/// What the two sides do differently. `server/calls.rs` and `client/calls.rs` implement it.
pub trait SideImpl: Sized + 'static {
    /// Everything that only this side holds.
    type State: Send + Sync;
    /// Whether this is the server.
    const IS_SERVER: bool;
    /// Accepts a call from game code, and executes or queues it. The call is borrowed, because moving it costs as
    /// much as sending it.
    fn submit(world: &mut World<Self>, call: &mut OutgoingCall);
    /// Sends a call that has no options at once, if it needs nothing else. Otherwise it does nothing, and returns `None`.
    #[inline]
    fn try_send<O: Output>(_: &mut World<Self>, _: &'static MethodDescriptor, _: AnyId, _: Encode<'_>) -> Option<O> {
        None
    }
    /// Executes one of this machine's calls, whose turn has come.
    fn execute(world: &mut World<Self>, call: &mut OutgoingCall, state: UserState<'_>);
    /// Sends the outcome of another machine's call.
    fn answer(world: &mut World<Self>, to: ReplyTo, outcome: Result<&[u8], Reason>);
    /// Sends one item of a stream, and returns its size on the wire.
    fn send_item(world: &mut World<Self>, to: ReplyTo, item: &[u8]) -> usize;
    /// Sends a cancellation or credit, if the peer can read it.
    fn send_request_frame(world: &mut World<Self>, peer: PeerId, lane: Lane, frame: RequestFrame<'_>);
    /// Measures what a peer has yet to receive.
    fn link_load(world: &World<Self>, peer: PeerId) -> LinkLoad;
}
