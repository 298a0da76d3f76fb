//! The state that a page's link shares with the tasks of one connection.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex, MutexGuard},
    task::{Poll, Waker},
};

use farcall_core::internal::link::{CloseCause, LinkStats, WakeSignal, lock};

use crate::{
    lanes::{CloseRequest, IncomingLanes, OutgoingLanes},
    recv_buffer::RecvBuffer,
    send_buffer::SendBuffer,
};

#[derive(Default)]
pub(super) struct State {
    pub(super) recv_buffer: RecvBuffer,
    pub(super) send_buffer: SendBuffer,
    pub(super) incoming: IncomingLanes,
    pub(super) outgoing: OutgoingLanes,
    /// How many of the server's streams are being read.
    pub(super) readers: usize,
    /// One bit for each lane that has a task which writes it.
    pub(super) writers: u32,
    pub(super) is_broken: bool,
    pub(super) closing: Option<CloseRequest>,
    pub(super) stats: LinkStats,
    has_ended: bool,
    waiting: Vec<Waker>,
}

#[derive(Clone)]
pub(super) struct Shared {
    state: Arc<Mutex<State>>,
    game: Arc<WakeSignal>,
}

impl Shared {
    pub(super) fn new(game: Arc<WakeSignal>) -> Self {
        Self { state: Arc::default(), game }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the state, and lets every task that waits look at it again.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        state.waiting.drain(..).for_each(Waker::wake);
        change(&mut state)
    }

    /// Changes the receive buffer, and wakes the game if there is something for it.
    pub(super) fn deliver(&self, bytes: usize, change: impl FnOnce(&mut RecvBuffer)) {
        let mut state = self.lock();
        state.stats.bytes_received += bytes as u64;
        change(&mut state.recv_buffer);
        if state.recv_buffer.has_events() {
            self.game.notify();
        }
    }

    /// Waits until `check` gives a value. Returns `None` if the connection ends first.
    pub(super) async fn wait_for<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> Option<T> {
        poll_fn(|cx| {
            let mut state = self.lock();
            if state.has_ended {
                return Poll::Ready(None);
            }
            let found = check(&mut state);
            if found.is_none() {
                state.waiting.push(cx.waker().clone());
            }
            found.map_or(Poll::Pending, |found| Poll::Ready(Some(found)))
        })
        .await
    }

    pub(super) async fn wait_until(&self, condition: impl Fn(&State) -> bool) -> Option<()> {
        self.wait_for(|state| condition(state).then_some(())).await
    }

    pub(super) fn end(&self, cause: CloseCause) {
        self.update(|state| state.has_ended = true);
        self.deliver(0, |buffer| buffer.close(cause));
    }
}
