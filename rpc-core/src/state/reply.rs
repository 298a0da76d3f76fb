//! The two ends of an answer.

use std::{
    any::Any,
    fmt,
    marker::PhantomData,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::vocabulary::{
    codec::{self, Encoded, Rules, Value},
    id::AnyId,
    lock,
    reason::{CallError, Reason},
};

pub(crate) type Outcome = Result<Encoded, Reason>;

/// Where an outcome waits to be taken.
pub struct Slot {
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
    pub(crate) rules: Rules,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ended: bool,
    outcome: Option<Outcome>,
    waker: Option<Waker>,
}

impl Slot {
    pub(crate) fn new(method: &'static str, target: Option<AnyId>, rules: Rules) -> Arc<Self> {
        Arc::new(Self { method, target, rules, state: Mutex::default() })
    }

    /// The first outcome counts.
    pub(crate) fn end(&self, outcome: Outcome) {
        let mut state = lock(&self.state);
        if !state.ended {
            (state.ended, state.outcome) = (true, Some(outcome));
            let waker = state.waker.take();
            drop(state);
            waker.into_iter().for_each(Waker::wake);
        }
    }

    pub(crate) fn take(&self) -> Option<Outcome> {
        lock(&self.state).outcome.take()
    }

    pub(crate) fn is_unread(&self) -> bool {
        lock(&self.state).outcome.is_some()
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.state).ended
    }

    pub(crate) fn wake_at_end(&self, waker: Waker) {
        let mut state = lock(&self.state);
        if state.ended {
            drop(state);
            waker.wake();
        } else {
            state.waker = Some(waker);
        }
    }

    pub(crate) fn error(&self, reason: Reason) -> CallError {
        CallError::new(self.method, self.target, reason)
    }
}

/// The answer to a call. It always ends: with the value, or with why there is none.
///
/// Take it with [`try_take`](Self::try_take) in a frame loop, `on_reply`, `Client::block_on`, or
/// `.await` while something polls the client. If it is dropped unread, a failure becomes a `Fault`.
///
/// ```
/// let (responder, reply) = farcall::Reply::pending();
/// assert_eq!(reply.try_take(), None);
/// std::thread::spawn(move || responder.send(7)).join().unwrap();
/// assert_eq!(reply.try_take(), Some(Ok(7)));
/// ```
pub struct Reply<T> {
    pub(crate) slot: Arc<Slot>,
    read: fn(&[u8], Rules) -> Result<T, Reason>,
}

impl<T: DeserializeOwned> Reply<T> {
    pub(crate) fn typed(slot: Arc<Slot>) -> Self {
        Self::new(slot, codec::decode)
    }
}

impl Reply<Value> {
    pub(crate) fn untyped(slot: Arc<Slot>) -> Self {
        Self::new(slot, |bytes, _| Ok(Value(bytes.to_vec())))
    }
}

impl<T: Serialize + DeserializeOwned> Reply<T> {
    /// A reply to be given later, from any thread. A handler returns the reply and keeps the responder.
    pub fn pending() -> (Responder<T>, Self) {
        let slot = Slot::new("Reply::pending", None, Rules::default());
        (Responder { slot: slot.clone(), value: PhantomData }, Self::typed(slot))
    }

    /// A reply that is there already, for the path on which a handler need not wait.
    pub fn ready(value: T) -> Self {
        let (responder, reply) = Self::pending();
        responder.send(value);
        reply
    }
}

impl<T> Reply<T> {
    fn new(slot: Arc<Slot>, read: fn(&[u8], Rules) -> Result<T, Reason>) -> Self {
        Self { slot, read }
    }

    /// The result, once. It is `None` until the reply has ended, and again after it has been taken.
    pub fn try_take(&self) -> Option<Result<T, CallError>> {
        let outcome = self.slot.take()?;
        Some(outcome.and_then(|bytes| (self.read)(&bytes, self.slot.rules)).map_err(|reason| self.slot.error(reason)))
    }

    /// The result of a reply that has ended, even if it was taken before.
    pub(crate) fn take_ended(&self) -> Result<T, CallError> {
        let taken = || self.slot.error(Reason::BadValue("the reply was taken before, with `try_take`".into()));
        self.try_take().unwrap_or_else(|| Err(taken()))
    }
}

impl<T> Future for Reply<T> {
    type Output = Result<T, CallError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.slot.has_ended() {
            return Poll::Ready(self.take_ended());
        }
        self.slot.wake_at_end(cx.waker().clone());
        Poll::Pending
    }
}

impl<T> fmt::Debug for Reply<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").field("method", &self.slot.method).field("ended", &self.slot.has_ended()).finish()
    }
}

/// Gives the answer of a [`Reply::pending`]. Dropping it fails the reply.
pub struct Responder<T> {
    slot: Arc<Slot>,
    value: PhantomData<fn(T)>,
}

impl<T: Serialize> Responder<T> {
    /// Answers. The caller gets it after the next `flush`.
    pub fn send(self, value: T) {
        let mut bytes = Vec::new();
        self.slot.end(codec::encode(&value, &mut bytes, self.slot.rules).map(|()| bytes.into()));
    }
}

/// Ends a pending reply with a failure.
pub fn fail_responder<T>(responder: Responder<T>, reason: Reason) {
    responder.slot.end(Err(reason));
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        self.slot.end(Err(Reason::Unanswered));
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Responder")
    }
}

/// What the handler that has just run returned. One can serve call after call.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) bytes: Vec<u8>,
    pub(crate) later: Option<Arc<Slot>>,
    /// The handler ran, but its value cannot be sent.
    pub(crate) failure: Option<Reason>,
    pub(crate) rules: Rules,
}

/// Where the answer of a running method goes.
pub struct Answering<'a>(pub(crate) &'a mut dyn Any);

impl<'a> Answering<'a> {
    #[inline]
    fn open(self) -> &'a mut Answer {
        self.0.downcast_mut().expect("the dispatcher passes an `Answer`")
    }

    /// Answers with a value.
    #[inline]
    pub fn now<R: Serialize>(self, value: R) {
        let answer = self.open();
        answer.failure = codec::encode(&value, &mut answer.bytes, answer.rules).err();
    }

    /// Answers when the reply ends.
    pub fn later<R>(self, reply: Reply<R>) {
        self.open().later = Some(reply.slot);
    }
}
