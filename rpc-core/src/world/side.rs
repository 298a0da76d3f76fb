//! The two sides that a world can be on, and what they do differently.

use super::World;
use crate::{
    invoke::UserState,
    rpc::{OutgoingCall, ReplyTo},
    types::{Reason, Result},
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
    /// Executes one of this machine's calls, whose turn has come.
    fn execute(world: &mut World<Self>, call: &mut OutgoingCall, state: UserState<'_>);
    /// Sends the outcome of another machine's call.
    fn answer(world: &mut World<Self>, to: ReplyTo, outcome: Result<&[u8], Reason>);
}
