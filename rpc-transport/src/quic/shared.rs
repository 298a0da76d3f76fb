//! What the game's thread and the connections' tasks share.

use std::{
    mem,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    task::Waker,
    time::Duration,
};

use bytes::Bytes;
use farcall_core::link::{Bell, CloseCause, ConnId, Lane, LinkStats, Pressure, lock};

use super::{bad_network::BadNetwork, limiter::ConnectionPermit, system::now};
use crate::{
    address::canonical,
    lanes::{CloseRequest, OutgoingLanes},
    recv_buffer::RecvBuffer,
    send_buffer::SendBuffer,
};

/// One link's list of connections with news.
#[derive(Default)]
pub(super) struct LinkShared {
    pub(super) wake_signal: Arc<Bell>,
    next_conn: AtomicU64,
    ready: Mutex<ReadyList>,
}

#[derive(Default)]
struct ReadyList {
    connections: Vec<Arc<ConnectionShared>>,
    link_dropped: bool,
}

/// What each task holds of its link. A link that is dropped waits until none is left.
#[derive(Clone)]
pub(super) struct TaskGuard {
    pub(super) link: Arc<LinkShared>,
    pub(super) conditions: Option<BadNetwork>,
    _alive: mpsc::Sender<()>,
}

impl TaskGuard {
    /// The receiver disconnects when the last clone has gone.
    pub(super) fn new(conditions: Option<BadNetwork>) -> (Self, mpsc::Receiver<()>) {
        let (alive, all_dropped) = mpsc::channel();
        (Self { link: Arc::default(), conditions, _alive: alive }, all_dropped)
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
            _permit: permit,
        })
    }

    /// Unlocks a slot, and tells the game if it has news.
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
            state.task.take().into_iter().for_each(Waker::wake);
        } else {
            ready.connections.push(shared.clone());
            drop(ready);
            self.wake_signal.ring();
        }
    }

    pub(super) fn take_ready(&self) -> Vec<Arc<ConnectionShared>> {
        mem::take(&mut lock(&self.ready).connections)
    }

    /// From now on, a connection that opens closes again by itself.
    pub(super) fn mark_dropped(&self) {
        lock(&self.ready).link_dropped = true;
    }
}

const NOT_BLOCKED: u64 = u64::MAX;

/// One connection.
pub(super) struct ConnectionShared {
    pub(super) conn: ConnId,
    state: Mutex<LockedState>,
    queued_bytes: AtomicUsize,
    datagrams_blocked_since: AtomicU64,
    past_datagram_wait: AtomicU64,
    _permit: Option<ConnectionPermit>,
}

#[derive(Default)]
pub(super) struct LockedState {
    pub(super) recv_buffer: RecvBuffer,
    pub(super) send_buffer: SendBuffer,
    pub(super) closing: Option<CloseRequest>,
    pub(super) task: Option<Waker>,
    pub(super) connection: Option<quinn::Connection>,
    pub(super) is_in_ready_list: bool,
    /// The task has stopped reading a lane, and must be woken when the game has made room.
    pub(super) is_recv_buffer_full: bool,
    lanes: OutgoingLanes,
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

    /// Copies the outbox's figures to where they can be read without the lock.
    pub(super) fn publish_backpressure(&self, send_buffer: &SendBuffer) {
        self.queued_bytes.store(send_buffer.queued_bytes(), Relaxed);
        let since = send_buffer.datagrams_blocked_since().map_or(NOT_BLOCKED, |since| since.as_micros() as u64);
        self.datagrams_blocked_since.store(since, Relaxed);
        self.past_datagram_wait.store(send_buffer.past_datagram_wait().as_micros() as u64, Relaxed);
    }

    pub(super) fn backpressure(&self) -> Pressure {
        let datagram_wait = Duration::from_micros(self.past_datagram_wait.load(Relaxed))
            + match self.datagrams_blocked_since.load(Relaxed) {
                NOT_BLOCKED => Duration::ZERO,
                since => now().saturating_sub(Duration::from_micros(since)),
            };
        Pressure { queued_bytes: self.queued_bytes.load(Relaxed), datagram_wait }
    }

    pub(super) fn stats(&self) -> LinkStats {
        let state = self.lock();
        let Some(connection) = &state.connection else { return LinkStats::default() };
        let stats = connection.stats();
        LinkStats {
            address: Some(canonical(connection.remote_address())),
            round_trip: stats.path.rtt,
            packets_sent: stats.path.sent_packets,
            packets_lost: stats.path.lost_packets,
            bytes_sent: stats.udp_tx.bytes,
            bytes_received: stats.udp_rx.bytes,
        }
    }
}
