//! The traits that a network implements.

use std::{net::SocketAddr, time::Duration};

use bytes::Bytes;

use crate::types::{Error, ErrorKind, Lane, Result};

/// The version of the wire format. It is also the suffix of the ALPN name, `farcall/1`.
pub const WIRE_VERSION: u32 = 1;
/// The largest datagram that the core sends.
pub const DATAGRAM_BYTES: usize = 1_150;
/// How long a closing connection keeps trying to deliver what was sent.
pub const LINGER: Duration = Duration::from_secs(2);
/// A datagram that has waited this long for the network is stale, and a link drops it.
pub const DATAGRAM_TTL: Duration = Duration::from_millis(100);

/// The id of one connection of a link. A link counts from 0, and never reuses an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnId(pub u64);

/// What a link reports. For each connection, it reports `Opened`, then the data, and then one `Closed`.
#[derive(Debug)]
pub enum LinkEvent {
    /// The connection is encrypted and its server is trusted.
    Opened(ConnId),
    /// The next bytes of a lane. They may start or end in the middle of a message.
    Stream(ConnId, Lane, Bytes),
    /// A whole datagram, and its arrival time by [`Platform::now`](super::Platform::now). No datagram arrives twice.
    Datagram(ConnId, Bytes, Duration),
    /// The connection has ended. This comes after all data that arrived, even on paused lanes. If a dial fails, no
    /// `Opened` comes before it.
    Closed(ConnId, CloseCause),
    /// Only a replay reports this. It is skipping over the events of this `receive`, so their calls must not run.
    Seeking(ConnId),
}

impl LinkEvent {
    pub(crate) fn conn(&self) -> ConnId {
        let (Self::Opened(conn)
        | Self::Stream(conn, ..)
        | Self::Datagram(conn, ..)
        | Self::Closed(conn, _)
        | Self::Seeking(conn)) = self;
        *conn
    }
}

/// Why a connection ended, when this side did not close it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CloseCause {
    /// The other side closed the connection. The bytes are its encoded reason, and are empty if the reason was lost.
    ByPeer(Bytes),
    /// The connection timed out or was reset.
    Lost,
    /// A dial found no server, or a server that accepts no more connections. The text is for the player.
    Unreachable(String),
    /// A dial found a server that it must not trust or cannot talk to; trying again is useless.
    Rejected(String),
}

/// How much data waits for the network on one connection. A link must be able to report this cheaply.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backpressure {
    /// The stream bytes that were passed to `send` and still wait for room on the network.
    pub queued_bytes: usize,
    /// The total time during which datagrams have waited for room, since the connection opened.
    pub datagram_wait: Duration,
    /// The other side has stopped acknowledging packets, as in a blackout.
    pub is_stalled: bool,
}

/// What a link has measured on one connection.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkStats {
    /// The other side's current address.
    pub address: Option<SocketAddr>,
    /// Whether the packets pass through a relay.
    pub is_relayed: bool,
    /// The smoothed round-trip time.
    pub round_trip: Duration,
    /// The number of packets sent.
    pub packets_sent: u64,
    /// The number of sent packets that were lost.
    pub packets_lost: u64,
    /// The bytes of UDP payload sent.
    pub bytes_sent: u64,
    /// The bytes of UDP payload received.
    pub bytes_received: u64,
}

/// Moves bytes for one server or client. A link notifies its [`WakeSignal`](super::WakeSignal) whenever `receive` has
/// something new. An operation on a connection that has ended does nothing.
///
/// Dropping a link lets closing connections finish, for [`LINGER`] at most, and then frees the port.
pub trait Link: Send + Sync {
    /// Appends the events that have arrived. A link buffers a bounded amount for each lane, and then applies
    /// backpressure to the sender.
    fn receive(&mut self, events: &mut Vec<LinkEvent>);
    /// Pauses or unpauses a lane. `receive` does not report the bytes of a paused lane.
    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool);
    /// Queues bytes on a lane. A lane with a higher priority is sent first, and lanes of equal priority take turns.
    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes);
    /// Queues a datagram of at most [`DATAGRAM_BYTES`].
    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes);
    /// Ends a connection. The link reports nothing more about it. With `deliver`, the queued stream bytes are sent
    /// first. The `close_reason` is at most 1,000 bytes, and may be lost.
    fn close(&mut self, conn: ConnId, close_reason: Bytes, deliver: bool);
    /// Starts to send everything that was queued, and to close every connection that was closed, since the last commit.
    fn commit(&mut self);
    /// Returns how much data waits for the network on a connection.
    fn backpressure(&self, conn: ConnId) -> Backpressure;
    /// Returns what the link has measured on a connection.
    fn stats(&self, conn: ConnId) -> LinkStats;
    /// Returns the link's own address.
    fn local_addr(&self) -> SocketAddr;
}

/// Ends all connections of a link, and refuses new ones. Any thread may call it.
pub type LinkCloser = Box<dyn FnOnce() + Send>;

/// Returns the error for a server that is asked for a join code, and can have none.
pub fn no_matchmaker() -> Error {
    Error::new(ErrorKind::Invalid, "a server has a code only with `ServerOptions::matchmaker`")
}

/// A link that accepts connections. A server can have several.
pub trait ServerLink: Link {
    /// Returns the invite with which a client joins. With a `ticket`, the client takes the seat that is held for it.
    fn invite(&self, ticket: Option<u128>) -> String;
    /// Works like [`invite`](Self::invite), for a browser. It is `None` if the link accepts no browsers.
    fn web_invite(&self, _ticket: Option<u128>) -> Option<String> {
        None
    }
    /// Returns the code that a matchmaker has given this server, or why there is none. It is `None` while it is asked.
    fn join_code(&self) -> Option<Result<String>> {
        Some(Err(no_matchmaker()))
    }
    /// Returns a closer, if the link keeps its connections alive while the game's thread does not use it.
    fn closer(&self) -> Option<LinkCloser> {
        None
    }
}

/// A link that dials one server at a time. The first dial starts by itself.
pub trait ClientLink: Link {
    /// Dials the same server again, as a new connection.
    fn redial(&mut self) {}
    /// Drops all connections, and dials the server of another invite. Returns that invite's ticket.
    fn redirect(&mut self, _invite: &str) -> Result<Option<u128>> {
        Err(Error::new(ErrorKind::Address, "this client cannot move to another server"))
    }
    /// Returns whether blocking the calling thread would stop the server from being polled. That is so if the server is
    /// in this process, and this thread was the last to poll it, or created it.
    fn starves_server(&self) -> bool {
        false
    }
    /// Returns whether this is a page's WebTransport. That needs web invites, and does not measure the round trip.
    fn is_web_transport(&self) -> bool {
        false
    }
}
