//! `Reply`, which receives the answer to a call, and `Responder`, which sends an answer later.

use std::{
    fmt,
    future::poll_fn,
    marker::PhantomData,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use serde::{Serialize, de::DeserializeOwned};

use super::stream::ReplyStream;
use crate::{
    codec::{self, CodecOptions, Value},
    invoke::{Answer, Outcome, ReplyCell},
    types::{CallError, Reason, Result},
};

/// Turns an encoded value into the type that its reader wants.
pub(super) type Decode<T> = fn(&[u8], CodecOptions) -> Result<T, Reason>;

pub(super) fn decode_untyped(bytes: &[u8], _: CodecOptions) -> Result<Value, Reason> {
    Ok(Value(bytes.to_vec()))
}

/// The answer to a call. A reply always ends, either with the value or with an error.
///
/// There are four ways to get the result: [`try_take`](Self::try_take) in a frame loop, `on_reply`, `Client::block_on`,
/// or `.await`. If you drop a reply without reading it, the call still runs, and a failure is reported as a `Fault`.
///
/// ```
/// let (responder, reply) = farcall::Reply::pending();
/// assert_eq!(reply.try_take(), None);
/// std::thread::spawn(move || responder.send(7)).join().unwrap();
/// assert_eq!(reply.try_take(), Some(Ok(7)));
/// ```
pub struct Reply<T> {
    pub(crate) cell: Arc<ReplyCell>,
    decode: Decode<T>,
}

impl<T: DeserializeOwned> Reply<T> {
    pub(crate) fn typed(cell: Arc<ReplyCell>) -> Self {
        Self { cell, decode: codec::decode }
    }
}

impl Reply<Value> {
    pub(crate) fn untyped(cell: Arc<ReplyCell>) -> Self {
        Self { cell, decode: decode_untyped }
    }
}

impl<T: Serialize + DeserializeOwned> Reply<T> {
    /// Creates a reply that is answered later, from any thread. A handler returns the reply and keeps the responder.
    pub fn pending() -> (Responder<T>, Self) {
        let cell = ReplyCell::new("Reply::pending", None, CodecOptions::default());
        (Responder { cell: cell.clone(), value: PhantomData }, Self::typed(cell))
    }

    /// Creates a reply that already has its value. Use it when a handler that returns a `Reply` can answer at once.
    pub fn ready(value: T) -> Self {
        let (responder, reply) = Self::pending();
        responder.send(value);
        reply
    }
}

impl<T> Reply<T> {
    /// Takes the result. Returns `None` until the reply has ended, and again after the result has been taken.
    #[inline]
    pub fn try_take(&self) -> Option<Result<T, CallError>> {
        self.cell.take().map(|outcome| self.read(Some(outcome)))
    }

    /// Cancels the call, unless the reply has ended. The reply then fails with [`Reason::Cancelled`], and the handler
    /// can find out. A call that has not been sent yet is dropped.
    pub fn cancel(&self) {
        self.cell.cancel();
    }

    /// Takes the result of a reply that has ended. Returns an error if the result was taken before.
    pub(crate) fn take_ended(&self) -> Result<T, CallError> {
        self.read(self.cell.take())
    }

    #[inline]
    fn read(&self, outcome: Option<Outcome>) -> Result<T, CallError> {
        let taken = || Err(Reason::BadValue("the reply was taken before, with `try_take`".into()));
        let decoded = outcome.unwrap_or_else(taken).and_then(|bytes| (self.decode)(&bytes, self.cell.options));
        decoded.map_err(|reason| self.cell.error(reason))
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T, CallError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.cell.poll_outcome(cx.waker()).map(|outcome| self.read(outcome))
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("method", &self.cell.method).field("ended", &self.cell.has_ended()).finish()
    }
}

/// Sends the answer for a [`Reply::pending`]. If you drop the responder without answering, the reply fails.
pub struct Responder<T> {
    cell: Arc<ReplyCell>,
    value: PhantomData<fn(T)>,
}

impl<T: Serialize> Responder<T> {
    /// Answers the call. The caller gets the value after the next `flush`.
    pub fn send(self, value: T) {
        let mut bytes = Vec::new();
        self.cell.end(codec::encode(&value, &mut bytes, self.cell.options).map(|()| bytes.into()));
    }
}

impl<T> Responder<T> {
    /// Returns whether nobody waits for the answer any more. The caller has cancelled the call, has run out of time,
    /// or has left.
    pub fn is_cancelled(&self) -> bool {
        self.cell.is_unwanted(None)
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled) is true.
    pub async fn cancelled(&mut self) {
        poll_fn(|cx| if self.cell.is_unwanted(Some(cx.waker())) { Poll::Ready(()) } else { Poll::Pending }).await
    }
}

/// Ends a pending reply with a failure.
pub fn fail_responder<T>(responder: Responder<T>, reason: Reason) {
    responder.cell.end(Err(reason));
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        self.cell.end(Err(Reason::Unanswered));
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Responder")
    }
}

/// Where the return value of a running method goes.
pub struct AnswerWriter<'a>(pub(crate) &'a mut Answer);

impl AnswerWriter<'_> {
    /// Answers with a value.
    #[inline]
    pub fn now<R: Serialize>(self, value: R) {
        self.0.failure = codec::encode(&value, &mut self.0.bytes, self.0.options).err();
    }

    /// Answers later, with the result of `reply`.
    pub fn later<R>(self, reply: Reply<R>) {
        self.0.deferred = Some(reply.cell);
    }

    /// Answers with the items of `stream`, and then with its end.
    pub fn stream<R>(self, stream: ReplyStream<R>) {
        self.0.deferred = Some(stream.into_cell());
    }
}
