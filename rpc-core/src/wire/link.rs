//! What the core asks of a network: bytes, time and wake-ups.

use std::{
    net::SocketAddr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    task::Waker,
    time::Duration,
};

use bytes::Bytes;

use crate::vocabulary::{
    error::{Error, ErrorKind, Result},
    lock,
};

/// The version of the wire format. It is also the suffix of the ALPN name, `farcall/1`.
pub const WIRE_VERSION: u32 = 1;
/// The streams that a connection may have in each direction: the main log and the channels.
pub const LANES: usize = 16;
/// The largest datagram that the core sends.
pub const DATAGRAM_BYTES: usize = 1_150;
/// How long a closing connection keeps trying to deliver what was sent.
pub const LINGER: Duration = Duration::from_secs(2);
/// A datagram that has waited this long for the network is stale, and a link drops it.
pub const DATAGRAM_SHELF_LIFE: Duration = Duration::from_millis(100);

/// One connection of a link. Links count from 0 and never reuse one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnId(pub u64);

/// An ordered stream of bytes within a connection, below [`LANES`]. Lane 0 is the main log.
pub type Lane = u8;

/// What a link reports. Per connection: `Opened`, then data, then one `Closed`.
#[derive(Debug)]
pub enum LinkEvent {
    /// The connection is encrypted and its server is trusted.
    Opened(ConnId),
    /// The next bytes of a lane, cut anywhere.
    Stream(ConnId, Lane, Bytes),
    /// A whole datagram, and the [`Platform::now`] of its arrival. None arrives twice.
    Datagram(ConnId, Bytes, Duration),
    /// The end, after all that arrived, on paused lanes too. A failed dial has no `Opened` before it.
    Closed(ConnId, CloseCause),
}

/// Why a connection ended, when this side did not close it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CloseCause {
    /// The other side closed it, with these last words if they came through.
    Farewell(Bytes),
    /// It went silent or was reset.
    Lost,
    /// A dial found no server, or one that took no more connections. The text is for the player.
    Unreachable(String),
    /// A dial found a server that it must not trust or cannot talk to; trying again is useless.
    Rejected(String),
}

/// How far the network is behind on one connection. Reading it must be cheap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pressure {
    /// Stream bytes that were sent and still wait for room on the network.
    pub queued_bytes: usize,
    /// For how long in all, since the connection opened, datagrams have been waiting for room.
    pub datagram_wait: Duration,
}

/// What a link has measured on one connection.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkStats {
    /// The other side's address at present.
    pub address: Option<SocketAddr>,
    /// The smoothed round trip.
    pub round_trip: Duration,
    /// Packets sent.
    pub packets_sent: u64,
    /// How many of them were lost.
    pub packets_lost: u64,
    /// UDP payload sent.
    pub bytes_sent: u64,
    /// UDP payload received.
    pub bytes_received: u64,
}

/// The network of one server or client. An operation on a connection that has ended does nothing.
///
/// Dropping it lets closing connections finish, for [`LINGER`] at most, and then frees its port.
pub trait Link: Send + Sync {
    /// The clock that goes with this network.
    fn platform(&self) -> Arc<dyn Platform>;
    /// The bell that the link rings whenever [`receive`](Self::receive) has something new.
    fn bell(&self) -> Arc<Bell>;
    /// Appends what has arrived. A link buffers a bounded amount per lane, and then holds the sender back.
    fn receive(&mut self, events: &mut Vec<LinkEvent>);
    /// While a lane is paused, `receive` leaves its bytes where they are.
    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool);
    /// Queues bytes on a lane. A higher priority goes first; equals take turns.
    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes);
    /// Queues a datagram of at most [`DATAGRAM_BYTES`].
    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes);
    /// Ends a connection; nothing more is reported of it. With `deliver`, queued stream bytes go first.
    /// The farewell is at most 1,000 bytes, and may be lost.
    fn close(&mut self, conn: ConnId, farewell: Bytes, deliver: bool);
    /// Starts on everything queued or closed since the last commit.
    fn commit(&mut self);
    /// How far the network is behind.
    fn pressure(&self, conn: ConnId) -> Pressure;
    /// What has been measured.
    fn stats(&self, conn: ConnId) -> LinkStats;
    /// The address of this end.
    fn local_addr(&self) -> SocketAddr;
    /// On a server: the text that a client joins with, and with it the ticket of a held seat.
    fn invite(&self, ticket: Option<u128>) -> String {
        format!("{}{}", self.local_addr(), ticket.map(|ticket| format!("/{ticket:x}")).unwrap_or_default())
    }
    /// On a client: dials the same server again, as a new connection. The first dial starts by itself.
    fn redial(&mut self) {}
    /// On a client: drops all connections, and dials the server of another invite. Gives that invite's ticket.
    fn redirect(&mut self, _invite: &str) -> Result<Option<u128>> {
        Err(Error::new(ErrorKind::Address, "this client cannot move to another server"))
    }
    /// On a replay: whether what `receive` last gave was skipped over, so that its calls are not to run.
    fn is_seeking(&self) -> bool {
        false
    }
    /// On a client: whether its server is in this process and was last polled, or else made, by the
    /// calling thread, so that blocking here would starve it.
    fn starves_server(&self) -> bool {
        false
    }
}

/// Time, chance and sleep, which the core never takes from the system itself.
pub trait Platform: Send + Sync {
    /// The monotonic time since some fixed start.
    fn now(&self) -> Duration;
    /// The calendar time, since the Unix epoch.
    fn unix_time(&self) -> Duration;
    /// Bits that no peer can guess.
    fn random(&self) -> u64;
    /// A number that differs between any two threads.
    fn thread_token(&self) -> u64;
    /// Blocks until the bell has rung or the time has passed. It does not silence the bell.
    fn park(&self, bell: &Bell, timeout: Duration);
    /// Rings the bell once `delay` has passed.
    fn ring_after(&self, bell: &Arc<Bell>, delay: Duration);
}

/// A flag that says "there is work", and wakes whoever waits for it.
#[derive(Debug, Default)]
pub struct Bell {
    rung: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl Bell {
    /// Raises the flag and wakes the waiter.
    pub fn ring(&self) {
        if !self.rung.swap(true, Ordering::SeqCst) {
            let waker = lock(&self.waker).take();
            if let Some(waker) = waker {
                waker.wake();
            }
        }
    }

    /// Whether the flag is up.
    pub fn has_rung(&self) -> bool {
        self.rung.load(Ordering::SeqCst)
    }

    /// Whether the flag is up; if it is not, the next ring wakes `waker`.
    pub fn has_rung_or_wake(&self, waker: &Waker) -> bool {
        *lock(&self.waker) = Some(waker.clone());
        self.has_rung()
    }

    /// Lowers the flag. Do it before looking for work, so that no ring is missed.
    pub fn silence(&self) {
        self.rung.store(false, Ordering::SeqCst);
    }
}
