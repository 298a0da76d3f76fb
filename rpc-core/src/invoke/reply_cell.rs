//! The shared cell between the side that produces a call's result and the side that reads it.
//!
//! The producer is a `Responder`, a `StreamSender`, a task, or the connection on which the answer arrives. The reader is
//! a `Reply`, a `ReplyStream`, or the connection on which the answer leaves. So a handler can pass one call's reply on
//! as its own, and cancellation and backpressure then reach the first producer.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    task::{Poll, Waker},
};

use super::{
    item_queue::{ItemQueue, item_cost},
    wake_list::WakeList,
};
use crate::{
    codec::{CodecOptions, Encoded},
    types::{AnyId, CallError, Limit, PeerId, Reason, Result, lock},
};

/// The result of a call: the encoded return value, or the reason why the call failed.
pub(crate) type Outcome = Result<Encoded, Reason>;
/// The other end of a call, and the caller's number for the call.
pub(crate) type RequestKey = (PeerId, u64);

/// Holds the outcome of one call until it is taken, and before that the items of a stream. Any thread may use it.
pub struct ReplyCell {
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
    pub(crate) options: CodecOptions,
    /// Whether the reader has cancelled the call. It is outside the lock, because every request reads it.
    is_cancelled: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ended: bool,
    /// The caller has left, so nobody will read the outcome.
    is_abandoned: bool,
    outcome: Option<Outcome>,
    reader: Option<Waker>,
    producer: Option<Waker>,
    items: Option<Box<ItemQueue>>,
    /// Set if the producer is a peer. The key is pushed when that peer must be sent a cancellation or credit.
    request: Option<(Arc<WakeList<RequestKey>>, RequestKey)>,
}

/// What a stream's reader gets next.
pub(crate) enum Next {
    Item(Encoded),
    /// No item is left, and the outcome can be taken.
    End,
}

/// Wakes outside the lock, because a waker may use the cell at once.
fn unlock_and_wake(state: MutexGuard<'_, State>, wakers: [Option<Waker>; 2]) {
    drop(state);
    wakers.into_iter().flatten().for_each(Waker::wake);
}

impl ReplyCell {
    pub(crate) fn new(method: &'static str, target: Option<AnyId>, options: CodecOptions) -> Arc<Self> {
        Arc::new(Self { method, target, options, is_cancelled: AtomicBool::new(false), state: Mutex::default() })
    }

    /// Gives the unshared cell of an earlier request to a new one of the same world. It needs no lock.
    #[inline]
    pub(crate) fn reuse(&mut self, method: &'static str, target: AnyId, options: CodecOptions, key: RequestKey) {
        (self.method, self.target, self.options) = (method, Some(target), options);
        *self.is_cancelled.get_mut() = false;
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        let State { ended, is_abandoned, outcome, reader, producer, items, request } = state;
        (*ended, *is_abandoned) = (false, false);
        (*outcome, *reader, *producer, *items) = (None, None, None, None);
        if let Some((_, old_key)) = request {
            *old_key = key;
        }
    }

    /// Sets the outcome, and wakes whoever waits for it. It does nothing if an outcome was set before.
    #[inline(always)] // For the `pipelined` benchmark.
    pub(crate) fn end(&self, outcome: Outcome) {
        let mut state = lock(&self.state);
        if !state.ended {
            state.ended = true;
            state.outcome = Some(outcome);
            if let Some(reader) = state.reader.take() {
                unlock_and_wake(state, [Some(reader), None]);
            }
        }
    }

    #[inline]
    pub(crate) fn take(&self) -> Option<Outcome> {
        lock(&self.state).outcome.take()
    }

    /// Returns whether an outcome is set and has not been taken.
    pub(crate) fn is_unread(&self) -> bool {
        lock(&self.state).outcome.is_some()
    }

    pub(crate) fn has_unread_error(&self) -> bool {
        matches!(lock(&self.state).outcome, Some(Err(_)))
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.state).ended
    }

    /// Returns the outcome if it is set, or `None` if it was taken before. Otherwise `waker` replaces any earlier one.
    pub(crate) fn poll_outcome(&self, waker: &Waker) -> Poll<Option<Outcome>> {
        let mut state = lock(&self.state);
        if state.ended {
            return Poll::Ready(state.outcome.take());
        }
        state.reader = Some(waker.clone());
        Poll::Pending
    }

    /// Wakes `waker` when the outcome is set, or at once if it is set already. It replaces any earlier waker.
    pub(crate) fn wake_at_end(&self, waker: Waker) {
        let mut state = lock(&self.state);
        if state.ended {
            unlock_and_wake(state, [Some(waker), None]);
        } else {
            state.reader = Some(waker);
        }
    }

    pub(crate) fn error(&self, reason: Reason) -> CallError {
        CallError::new(self.method, self.target, reason)
    }
}

// Cancellation.
impl ReplyCell {
    /// Ends the call for its reader, unless it has ended already, and tells the producer. Unread items are dropped.
    pub(crate) fn cancel(&self) {
        let mut state = lock(&self.state);
        let had_items = state.items.take().is_some_and(|items| !items.is_empty());
        if state.ended && !had_items {
            return;
        }
        state.ended = true;
        state.outcome = Some(Err(Reason::Cancelled));
        self.is_cancelled.store(true, Ordering::SeqCst);
        let wakers = [state.reader.take(), state.producer.take()];
        unlock_and_wake(state, wakers);
        self.wake_request();
    }

    /// Tells the producer that the caller has left. Unlike a cancellation, this stops no work by itself.
    pub(crate) fn abandon(&self) {
        let mut state = lock(&self.state);
        state.is_abandoned = true;
        let wakers = [None, state.producer.take()];
        unlock_and_wake(state, wakers);
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    /// Returns whether the call was cancelled or abandoned. The next such event wakes `waker`.
    pub(crate) fn is_unwanted(&self, waker: Option<&Waker>) -> bool {
        let mut state = lock(&self.state);
        if let Some(waker) = waker {
            state.producer = Some(waker.clone());
        }
        state.is_abandoned || self.is_cancelled()
    }

    /// Notes that a peer produces the outcome.
    #[inline]
    pub(crate) fn set_request(&self, list: &Arc<WakeList<RequestKey>>, key: RequestKey) {
        lock(&self.state).request = Some((list.clone(), key));
        // The lock has ordered this against a cancellation on another thread, so one of the two sees the other.
        if self.is_cancelled() {
            self.wake_request();
        }
    }

    fn wake_request(&self) {
        let request = lock(&self.state).request.clone();
        if let Some((list, key)) = request {
            list.push(key);
        }
    }
}

// Streams.
impl ReplyCell {
    /// Is ready with true if a `StreamSender` may add an item, and with false if the stream has ended.
    pub(crate) fn poll_room(&self, waker: Option<&Waker>) -> Poll<bool> {
        let mut state = lock(&self.state);
        if state.ended || state.items.as_ref().is_none_or(|items| items.has_room_to_send()) {
            return Poll::Ready(!state.ended);
        }
        state.producer = waker.cloned();
        Poll::Pending
    }

    /// Adds an item that this machine has produced.
    pub(crate) fn push_item(&self, item: Encoded) {
        let cost = item_cost(item.len());
        Self::push(lock(&self.state), item, cost);
    }

    /// Adds an item that took `wire_bytes`. Fails if the peer ignores its window, or the items exceed `max_bytes`.
    pub(crate) fn receive_item(&self, item: Encoded, wire_bytes: usize, max_bytes: usize) -> Result<(), Reason> {
        let state = lock(&self.state);
        match &state.items {
            Some(items) if !items.is_window_open() => {
                return Err(Reason::BadValue("the stream's sender does not wait for credit".into()));
            }
            Some(items) if items.bytes() > max_bytes => return Err(Reason::OverLimit(Limit::DecodedBytes)),
            _ => Self::push(state, item, item_cost(wire_bytes)),
        }
        Ok(())
    }

    fn push(mut state: MutexGuard<'_, State>, item: Encoded, cost: usize) {
        if !state.ended {
            state.items.get_or_insert_default().push(item, cost);
            let wakers = [state.reader.take(), None];
            unlock_and_wake(state, wakers);
        }
    }

    /// Takes the next item. If none has come and the stream goes on, the next item or the end wakes `waker`.
    pub(crate) fn poll_next(&self, waker: Option<&Waker>) -> Poll<Next> {
        let mut state = lock(&self.state);
        let State { ended, reader, producer, items, .. } = &mut *state;
        let Some((item, items)) = items.as_mut().and_then(|items| Some((items.pop()?, items))) else {
            if *ended {
                return Poll::Ready(Next::End);
            }
            *reader = waker.cloned().or(reader.take());
            return Poll::Pending;
        };
        let is_credit_due = items.is_credit_due();
        let wakers = [None, producer.take_if(|_| items.has_room_to_send())];
        unlock_and_wake(state, wakers);
        if is_credit_due {
            self.wake_request();
        }
        Poll::Ready(Next::Item(item))
    }

    /// Returns whether a stream has ended, and all of its items have been taken.
    pub(crate) fn is_drained(&self) -> bool {
        let state = lock(&self.state);
        state.ended && state.items.as_ref().is_none_or(|items| items.is_empty())
    }

    /// Returns how much the reader has taken since the last time.
    pub(crate) fn take_credit(&self) -> usize {
        lock(&self.state).items.as_mut().map_or(0, |items| items.take_credit())
    }
}
