//! `Reply`, which receives the answer to a call, and `Responder`, which sends an answer later.

use std::{
    fmt,
    marker::PhantomData,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    codec::{self, CodecOptions, Value},
    invoke::{Answer, ReplyCell},
    types::{CallError, Reason, Result},
};

/// The answer to a call. A reply always ends, either with the value or with an error.
///
/// There are four ways to get the result: [`try_take`](Self::try_take) in a frame loop, `on_reply`, `Client::block_on`,
/// or `.await` while other code polls the client. If you drop a reply without reading it, a failure is reported as a
/// `Fault`.
///
/// ```
/// let (responder, reply) = farcall::Reply::pending();
/// assert_eq!(reply.try_take(), None);
/// std::thread::spawn(move || responder.send(7)).join().unwrap();
/// assert_eq!(reply.try_take(), Some(Ok(7)));
/// ```
pub struct Reply<T> {
    pub(crate) cell: Arc<ReplyCell>,
    read: fn(&[u8], CodecOptions) -> Result<T, Reason>,
}

impl<T: DeserializeOwned> Reply<T> {
    pub(crate) fn typed(cell: Arc<ReplyCell>) -> Self {
        Self::new(cell, codec::decode)
    }
}

impl Reply<Value> {
    pub(crate) fn untyped(cell: Arc<ReplyCell>) -> Self {
        Self::new(cell, |bytes, _| Ok(Value(bytes.to_vec())))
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
    fn new(cell: Arc<ReplyCell>, read: fn(&[u8], CodecOptions) -> Result<T, Reason>) -> Self {
        Self { cell, read }
    }

    /// Takes the result. Returns `None` until the reply has ended, and again after the result has been taken.
    pub fn try_take(&self) -> Option<Result<T, CallError>> {
        let outcome = self.cell.take()?;
        Some(outcome.and_then(|bytes| (self.read)(&bytes, self.cell.options)).map_err(|reason| self.cell.error(reason)))
    }

    /// Takes the result of a reply that has ended. Returns an error if the result was taken before.
    pub(crate) fn take_ended(&self) -> Result<T, CallError> {
        let taken = || self.cell.error(Reason::BadValue("the reply was taken before, with `try_take`".into()));
        self.try_take().unwrap_or_else(|| Err(taken()))
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T, CallError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.cell.has_ended() {
            return Poll::Ready(self.take_ended());
        }
        self.cell.wake_at_end(cx.waker().clone());
        Poll::Pending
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
}
