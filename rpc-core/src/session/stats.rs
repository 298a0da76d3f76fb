//! The public measurements of one connection.

use std::{net::SocketAddr, time::Duration};

/// The statistics of one connection between a client and its server, as this side measures them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The other side's current address. It is `None` for a local client, and while the connection is lost.
    pub address: Option<SocketAddr>,
    /// Whether the packets pass through a TURN relay. A server then still sees the client's own address.
    pub is_relayed: bool,
    /// The smoothed round-trip time, or ping. It is zero for a local client, and while the connection is lost.
    pub round_trip: Duration,
    /// The share of the packets sent by this side that were lost, from 0 to 1. It covers the whole connection, not only
    /// the last moments. It starts again after a resume.
    pub loss: f32,
    /// The total bytes that this side has sent since the client connected. The count continues across a resume. It
    /// includes all of QUIC's overhead, but not the UDP and IP headers.
    pub bytes_sent: u64,
    /// The total bytes that this side has received, counted in the same way as `bytes_sent`.
    pub bytes_received: u64,
    /// The bytes of reliable data that the other side is not yet known to have received, as of the last `flush`.
    pub backlog_bytes: usize,
    /// On a client, the number of polls in which the server's values changed a prediction. On a server it is 0.
    pub corrections: u64,
}
