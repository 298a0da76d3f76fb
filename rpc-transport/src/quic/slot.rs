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

use super::{bad_network::BadNetwork, seats::Seat, system::now};
use crate::{address::canonical, inbox::Inbox, outbox::Outbox};

/// One link's list of connections with news.
#[derive(Default)]
pub(super) struct Hub {
    pub(super) bell: Arc<Bell>,
    next_conn: AtomicU64,
    news: Mutex<News>,
}

#[derive(Default)]
struct News {
    slots: Vec<Arc<Slot>>,
    link_dropped: bool,
}

/// What each task holds of its link. A link that is dropped waits until none is left.
#[derive(Clone)]
pub(super) struct Tether {
    pub(super) hub: Arc<Hub>,
    pub(super) conditions: Option<BadNetwork>,
    _held: mpsc::Sender<()>,
}

impl Tether {
    /// The receiver disconnects when the last clone has gone.
    pub(super) fn new(conditions: Option<BadNetwork>) -> (Self, mpsc::Receiver<()>) {
        let (held, released) = mpsc::channel();
        (Self { hub: Arc::default(), conditions, _held: held }, released)
    }
}

impl Hub {
    pub(super) fn new_slot(&self, seat: Option<Seat>) -> Arc<Slot> {
        Arc::new(Slot {
            conn: ConnId(self.next_conn.fetch_add(1, Relaxed)),
            state: Mutex::default(),
            queued_bytes: AtomicUsize::new(0),
            datagrams_held_since: AtomicU64::new(NOT_HELD),
            datagrams_held_before: AtomicU64::new(0),
            _seat: seat,
        })
    }

    /// Unlocks a slot, and tells the game if it has news.
    pub(super) fn announce(&self, slot: &Arc<Slot>, mut state: MutexGuard<'_, SlotState>) {
        if state.closing.is_some() || !state.inbox.has_news() || mem::replace(&mut state.announced, true) {
            return;
        }
        drop(state);
        let mut news = lock(&self.news);
        if news.link_dropped {
            drop(news);
            let mut state = slot.lock();
            state.close(Bytes::new(), false);
            state.task.take().into_iter().for_each(Waker::wake);
        } else {
            news.slots.push(slot.clone());
            drop(news);
            self.bell.ring();
        }
    }

    pub(super) fn take_news(&self) -> Vec<Arc<Slot>> {
        mem::take(&mut lock(&self.news).slots)
    }

    /// From now on, a connection that opens closes again by itself.
    pub(super) fn shut(&self) {
        lock(&self.news).link_dropped = true;
    }
}

const NOT_HELD: u64 = u64::MAX;

/// One connection.
pub(super) struct Slot {
    pub(super) conn: ConnId,
    state: Mutex<SlotState>,
    queued_bytes: AtomicUsize,
    datagrams_held_since: AtomicU64,
    datagrams_held_before: AtomicU64,
    _seat: Option<Seat>,
}

#[derive(Default)]
pub(super) struct SlotState {
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
    pub(super) closing: Option<Closing>,
    pub(super) task: Option<Waker>,
    pub(super) connection: Option<quinn::Connection>,
    pub(super) announced: bool,
    /// The task has stopped reading a lane, and must be woken when the game has made room.
    pub(super) inbox_full: bool,
    begun_lanes: u32,
}

pub(super) struct Closing {
    pub(super) farewell: Bytes,
    pub(super) deliver: bool,
}

impl SlotState {
    pub(super) fn send(&mut self, lane: Lane, priority: i8, bytes: Bytes) {
        // A stream's first byte names its lane.
        if self.begun_lanes & (1 << lane) == 0 {
            self.begun_lanes |= 1 << lane;
            self.outbox.push(lane, priority, vec![lane].into());
        }
        self.outbox.push(lane, priority, bytes);
    }

    pub(super) fn close(&mut self, farewell: Bytes, deliver: bool) {
        // The end of lane 0 announces the close, so that lane must exist.
        self.send(0, 0, Bytes::new());
        self.closing.get_or_insert(Closing { farewell, deliver });
    }
}

impl Slot {
    pub(super) fn lock(&self) -> MutexGuard<'_, SlotState> {
        lock(&self.state)
    }

    pub(super) fn end(self: &Arc<Self>, hub: &Hub, cause: CloseCause) {
        let mut state = self.lock();
        state.inbox.close(cause);
        state.outbox = Outbox::default();
        hub.announce(self, state);
    }

    /// Copies the outbox's figures to where they can be read without the lock.
    pub(super) fn publish(&self, outbox: &Outbox) {
        self.queued_bytes.store(outbox.queued_bytes(), Relaxed);
        let since = outbox.datagrams_held_since().map_or(NOT_HELD, |since| since.as_micros() as u64);
        self.datagrams_held_since.store(since, Relaxed);
        self.datagrams_held_before.store(outbox.datagrams_held_before().as_micros() as u64, Relaxed);
    }

    pub(super) fn pressure(&self) -> Pressure {
        let datagram_wait = Duration::from_micros(self.datagrams_held_before.load(Relaxed))
            + match self.datagrams_held_since.load(Relaxed) {
                NOT_HELD => Duration::ZERO,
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
