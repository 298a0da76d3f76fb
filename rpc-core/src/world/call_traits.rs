//! The traits that `#[farcall::methods]` implements, and those that make a call from the wrong side a compile error.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{
    calling::CallTarget,
    side::{ClientSide, ServerSide, Side},
};
use crate::{
    codec::CodecOptions,
    events::Event,
    invoke::ReplyCell,
    rpc::{AnswerWriter, Reply, ReplyStream},
    schema::{MethodDescriptor, Remote},
    types::{Id, Reason, Result},
};

/// A remote type that has a `#[farcall::methods]` block. The macro implements this trait; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no remote methods",
    label = "put `#[farcall::methods]` on the `impl` block that holds its `#[rpc]` methods"
)]
pub trait Methods: Remote {
    /// The type that `at` returns. It has one method for each `#[rpc]` method, and no others.
    type Proxy<'a, S: Side>;
    #[doc(hidden)]
    fn proxy<S: Side>(target: CallTarget<'_, S>) -> Self::Proxy<'_, S>;
}

/// Only a type's first `#[farcall::methods]` block implements this trait. It exists for its name in a compile error.
pub trait EachFurtherMethodsBlockNeedsTheKeyExtends {}

/// The event of one method. `emit` turns the event into a call of that method. The macro implements this trait; do not
/// implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be emitted",
    label = "only the `event = ..` of an `#[rpc]` method can"
)]
pub trait CallEvent: Event<Target = Id<<Self as CallEvent>::Object>> {
    /// The remote type that the method belongs to.
    type Object: Remote;
    /// What `emit` returns for this event: `()`, a [`Reply`] or a [`ReplyStream`].
    type Output: Output;
    /// Returns where the event's method runs, and so which machines get the event.
    fn runs_on() -> crate::types::RunsOn {
        Self::method().to
    }
    #[doc(hidden)]
    type Callers;
    #[doc(hidden)]
    fn method() -> &'static MethodDescriptor;
    #[doc(hidden)]
    fn encode(&self, out: &mut Vec<u8>, options: CodecOptions) -> Result<(), Reason>;
    #[doc(hidden)]
    fn decode(bytes: &[u8], options: CodecOptions) -> Result<Self, Reason>;
}

/// The event of a method that was declared without a body. The macro implements this trait; do not implement it by
/// hand.
#[diagnostic::on_unimplemented(
    message = "the method of `{Self}` already has a body",
    label = "end its declaration with `;` to supply the body here, or listen with `on_any`"
)]
pub trait Bodiless: CallEvent {
    /// The method's declared return type.
    type Returns;
    #[doc(hidden)]
    type RunsOn;
    #[doc(hidden)]
    fn answer(answer: AnswerWriter<'_>, returned: Self::Returns);
}

/// The event of a `to = all` method. The macro implements this trait; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "a predicted method cannot emit `{Self}`",
    label = "it can emit the `event = ..` of a `to = all` method; make any other call through `cx.server()`"
)]
pub trait Broadcast: CallEvent {}

/// Stands for `from = server`, or `to = server`.
pub enum OnlyServer {}
/// Stands for `to = peer`.
pub enum OnlyClients {}
/// Stands for any other `from =` or `to =`.
pub enum BothSides {}

/// A side that may call a method with these callers.
#[diagnostic::on_unimplemented(
    message = "only the server may call this method",
    label = "to let clients call a `to = server` or `to = all` method, give it `from = owner` or `from = anyone`"
)]
pub trait MayCall<Callers> {}
impl<S: Side> MayCall<BothSides> for S {}
impl MayCall<OnlyServer> for ServerSide {}
// No method has these callers. If clients had only one impl, a wrong `emit` would give a plain type mismatch instead of
// the message above.
impl<S: Side> MayCall<OnlyClients> for S {}

/// A side on which a method with this `to =` runs.
#[diagnostic::on_unimplemented(
    message = "this method does not run on this side",
    label = "supply a `to = server` body on the server, and a `to = peer` body on the client"
)]
pub trait Runs<To> {}
impl<S: Side> Runs<BothSides> for S {}
impl Runs<OnlyServer> for ServerSide {}
impl Runs<OnlyClients> for ClientSide {}

/// What a call returns to its caller.
pub trait Output: Sized {
    /// Whether the output waits for the call's outcome.
    const AWAITS_ANSWER: bool = true;

    /// Creates the output. If the output is a reply, this also returns the cell that receives the call's outcome.
    fn prepare(cell: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>);
}

impl Output for () {
    const AWAITS_ANSWER: bool = false;

    #[inline]
    fn prepare(_: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>) {
        ((), None)
    }
}

impl<T: DeserializeOwned> Output for Reply<T> {
    #[inline]
    fn prepare(cell: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>) {
        let cell = cell();
        (Self::typed(cell.clone()), Some(cell))
    }
}

impl<T: DeserializeOwned> Output for ReplyStream<T> {
    fn prepare(cell: impl FnOnce() -> Arc<ReplyCell>) -> (Self, Option<Arc<ReplyCell>>) {
        let cell = cell();
        (Self::typed(cell.clone()), Some(cell))
    }
}
