//! The state that the game's thread shares with the connection tasks.

use std::{
    mem,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    task::Waker,
    time::Duration,
};

use bytes::Bytes;
use farcall_core::internal::link::{Backpressure, CloseCause, ConnId, Lane, LinkStats, WakeSignal, lock};

use super::{limiter::ConnectionPermit, system::now};
use crate::{
    BadNetwork,
    address::canonical,
    lanes::{CloseRequest, OutgoingLanes},
    recv_buffer::RecvBuffer,
    send_buffer::SendBuffer,
};

/// The state that a link shares with all its tasks.
#[derive(Default)]
pub(super) struct LinkShared {
    pub(super) wake_signal: Arc<WakeSignal>,
    next_conn: AtomicU64,
    ready: Mutex<ReadyList>,
}

/// The connections that have events for the game.
#[derive(Default)]
struct ReadyList {
    connections: Vec<Arc<ConnectionShared>>,
    link_dropped: bool,
}

/// Every task of a link holds a clone of this guard. When the link is dropped, it waits until all clones are gone.
#[derive(Clone)]
pub(super) struct TaskGuard {
    pub(super) link: Arc<LinkShared>,
    pub(super) conditions: Option<BadNetwork>,
    _alive: mpsc::Sender<()>,
}

impl TaskGuard {
    /// Returns the first guard, and a receiver that disconnects when the last clone of the guard is dropped.
    pub(super) fn new(conditions: Option<BadNetwork>, wake_signal: Arc<WakeSignal>) -> (Self, mpsc::Receiver<()>) {
        let (alive, all_dropped) = mpsc::channel();
        let link = Arc::new(LinkShared { wake_signal, ..LinkShared::default() });
        (Self { link, conditions, _alive: alive }, all_dropped)
    }
}

impl LinkShared {
    pub(super) fn new_connection(&self, permit: Option<ConnectionPermit>) -> Arc<ConnectionShared> {
        Arc::new(ConnectionShared {
            conn: ConnId(self.next_conn.fetch_add(1, Relaxed)),
            state: Mutex::default(),
            queued_bytes: AtomicUsize::new(0),
            datagrams_blocked_since: AtomicU64::new(NOT_BLOCKED),
            past_datagram_wait: AtomicU64::new(0),
            is_stalled: AtomicBool::new(false),
            _permit: permit,
        })
    }

    /// Unlocks a connection. If the connection has events, this adds it to the ready list and wakes the game.
    pub(super) fn notify_if_ready(&self, shared: &Arc<ConnectionShared>, mut state: MutexGuard<'_, LockedState>) {
        if state.closing.is_some() || !state.recv_buffer.has_events() || mem::replace(&mut state.is_in_ready_list, true)
        {
            return;
        }
        drop(state);
        let mut ready = lock(&self.ready);
        if ready.link_dropped {
            drop(ready);
            let mut state = shared.lock();
            state.close(Bytes::new(), false);
            if let Some(task) = state.task.take() {
                task.wake();
            }
        } else {
            ready.connections.push(shared.clone());
            drop(ready);
            self.wake_signal.notify();
        }
    }

    pub(super) fn take_ready(&self) -> Vec<Arc<ConnectionShared>> {
        mem::take(&mut lock(&self.ready).connections)
    }

    /// Records that the link has been dropped. A connection that opens later closes itself.
    pub(super) fn mark_dropped(&self) {
        lock(&self.ready).link_dropped = true;
    }
}

/// The value of `datagrams_blocked_since` while no datagram is blocked.
const NOT_BLOCKED: u64 = u64::MAX;

/// The state that a link shares with the task of one connection. The times are in microseconds.
pub(super) struct ConnectionShared {
    pub(super) conn: ConnId,
    state: Mutex<LockedState>,
    queued_bytes: AtomicUsize,
    datagrams_blocked_since: AtomicU64,
    past_datagram_wait: AtomicU64,
    is_stalled: AtomicBool,
    _permit: Option<ConnectionPermit>,
}

/// The part of a [`ConnectionShared`] that is behind its lock.
#[derive(Default)]
pub(super) struct LockedState {
    pub(super) recv_buffer: RecvBuffer,
    pub(super) send_buffer: SendBuffer,
    pub(super) closing: Option<CloseRequest>,
    pub(super) task: Option<Waker>,
    pub(super) connection: Option<quinn::Connection>,
    pub(super) is_relayed: bool,
    pub(super) is_in_ready_list: bool,
    /// The task has stopped reading a lane, and must be woken when the game has emptied the receive buffer.
    pub(super) is_recv_buffer_full: bool,
    pub(super) lanes: OutgoingLanes,
}

impl LockedState {
    pub(super) fn send(&mut self, lane: Lane, priority: i8, bytes: Bytes) {
        self.lanes.send(&mut self.send_buffer, lane, priority, bytes);
    }

    pub(super) fn close(&mut self, reason: Bytes, deliver: bool) {
        self.lanes.prepare_close(&mut self.send_buffer);
        self.closing.get_or_insert(CloseRequest { reason, deliver });
    }
}

impl ConnectionShared {
    pub(super) fn lock(&self) -> MutexGuard<'_, LockedState> {
        lock(&self.state)
    }

    pub(super) fn end(self: &Arc<Self>, link: &LinkShared, cause: CloseCause) {
        let mut state = self.lock();
        state.recv_buffer.close(cause);
        state.send_buffer = SendBuffer::default();
        link.notify_if_ready(self, state);
    }

    /// Copies the send buffer's backpressure figures into atomics, so that the game can read them without the lock.
    pub(super) fn publish_backpressure(&self, send_buffer: &SendBuffer) {
        self.queued_bytes.store(send_buffer.queued_bytes(), Relaxed);
        let since = send_buffer.datagrams_blocked_since().map_or(NOT_BLOCKED, |since| since.as_micros() as u64);
        self.datagrams_blocked_since.store(since, Relaxed);
        self.past_datagram_wait.store(send_buffer.past_datagram_wait().as_micros() as u64, Relaxed);
    }

    pub(super) fn publish_stall(&self, is_stalled: bool) {
        self.is_stalled.store(is_stalled, Relaxed);
    }

    pub(super) fn backpressure(&self) -> Backpressure {
        let datagram_wait = Duration::from_micros(self.past_datagram_wait.load(Relaxed))
            + match self.datagrams_blocked_since.load(Relaxed) {
                NOT_BLOCKED => Duration::ZERO,
                since => now().saturating_sub(Duration::from_micros(since)),
            };
        Backpressure {
            queued_bytes: self.queued_bytes.load(Relaxed),
            datagram_wait,
            is_stalled: self.is_stalled.load(Relaxed),
        }
    }

    pub(super) fn stats(&self) -> LinkStats {
        let state = self.lock();
        let Some(connection) = &state.connection else { return LinkStats::default() };
        let stats = connection.stats();
        LinkStats {
            address: Some(canonical(connection.remote_address())),
            is_relayed: state.is_relayed,
            round_trip: stats.path.rtt,
            packets_sent: stats.path.sent_packets,
            packets_lost: stats.path.lost_packets,
            bytes_sent: stats.udp_tx.bytes,
            bytes_received: stats.udp_rx.bytes,
        }
    }
}
