//! The shared cell in which the result of a call waits until its `Reply` takes it.

use std::{
    sync::{Arc, Mutex},
    task::Waker,
};

use crate::{
    codec::{CodecOptions, Encoded},
    types::{AnyId, CallError, Reason, Result, lock},
};

/// The result of a call: the encoded return value, or the reason why the call failed.
pub(crate) type Outcome = Result<Encoded, Reason>;

/// Holds the outcome of one call until it is taken. Any thread may set the outcome.
pub struct ReplyCell {
    pub(crate) method: &'static str,
    pub(crate) target: Option<AnyId>,
    pub(crate) options: CodecOptions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ended: bool,
    outcome: Option<Outcome>,
    waker: Option<Waker>,
}

impl ReplyCell {
    pub(crate) fn new(method: &'static str, target: Option<AnyId>, options: CodecOptions) -> Arc<Self> {
        Arc::new(Self { method, target, options, state: Mutex::default() })
    }

    /// Sets the outcome, and wakes whoever waits for it. It does nothing if an outcome was set before.
    pub(crate) fn end(&self, outcome: Outcome) {
        let mut state = lock(&self.state);
        if !state.ended {
            state.ended = true;
            state.outcome = Some(outcome);
            let waker = state.waker.take();
            drop(state);
            if let Some(waker) = waker {
                waker.wake();
            }
        }
    }

    pub(crate) fn take(&self) -> Option<Outcome> {
        lock(&self.state).outcome.take()
    }

    /// Returns whether an outcome is set and has not been taken.
    pub(crate) fn is_unread(&self) -> bool {
        lock(&self.state).outcome.is_some()
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.state).ended
    }

    /// Wakes `waker` when the outcome is set, or at once if it is set already. It replaces any earlier waker.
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
