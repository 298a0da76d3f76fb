//! Every bound on what a peer can make this machine do or hold.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorKind, Result};

/// The largest encoded arguments of an `unreliable` call. It fits a datagram on every path.
pub(crate) const UNRELIABLE_BYTES: usize = 1024;

/// The bounds that a server or a client enforces. All are on by default.
///
/// A rate allows a burst of five seconds' worth.
///
/// ```
/// let mut limits = farcall::Limits::default();
/// limits.calls_per_second = 200;
/// let options = farcall::ServerOptions::new().limits(limits);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The encoded arguments of one call, or one reply. Default 1 MiB. A larger one fails at its sender.
    pub message_bytes: usize,
    /// One encoded field. Default 1 MiB. Clients keep the previous value, and the server gets a `Fault`.
    pub field_bytes: usize,
    /// How deep a value may nest. Default 128. A deeper one is refused.
    pub nesting: usize,
    /// The memory that one decoded value may take. Default 32 MiB. A larger one is refused.
    pub decoded_bytes: usize,
    /// Calls from one client. Default 2,000. The excess is refused; a client that goes on is dropped.
    pub calls_per_second: u32,
    /// Bytes from one client. Default 4 MiB. The excess is refused; a client that goes on is dropped.
    pub bytes_per_second: usize,
    /// Bytes that one client's calls add to the backlog of another who is already behind.
    /// Default 32 KiB. The excess is refused; a client that goes on is dropped.
    pub relayed_bytes_per_second: usize,
    /// Messages of one client that one `poll` of a server runs. Default 1,024. The rest wait for the next.
    pub messages_per_poll: usize,
    /// Reliable bytes that the other side has not yet taken. Default 32 MiB. A server drops that
    /// client as too slow; a client fails its further calls.
    pub backlog_bytes: usize,
    /// Unanswered calls to, or from, one peer. Default 4,096. A further one fails.
    pub pending_replies: usize,
    /// Undrained events in one inbox. Default 262,144. Further ones are dropped, with a `Fault`.
    pub inbox_events: usize,
    /// Encoded bytes of the undrained events in one inbox. Default 64 MiB. As for `inbox_events`.
    pub inbox_bytes: usize,
    /// The memory of the objects that a client holds. Default 512 MiB. The client disconnects.
    pub world_bytes: usize,
    /// How many times one call may lead to the next. Default 1,000. The next is dropped, with a `Fault`.
    pub chain_depth: u32,
    /// How many calls one call may lead to in all. Default 250,000. The rest are dropped, with a `Fault`.
    pub chain_calls: u32,
    /// Connections to a server. Default 16,384. A further one is refused.
    pub connections: usize,
    /// Connections from one IPv4 address or IPv6 /64. Default 256. A further one is refused.
    pub connections_per_address: usize,
    /// Handshakes under way. Default 1,024. From a quarter of it on, a client must first prove its
    /// address; at the limit a further one is refused.
    pub pending_handshakes: usize,
    /// The time from connecting to saying hello. Default 10 s. The connection is closed.
    pub hello_timeout: Duration,
    /// The time from hello to the server's decision. Default 60 s. The client is turned away.
    pub approval_timeout: Duration,
    /// The time in which a client must reach its server. Default 10 s. It gives up.
    pub connect_timeout: Duration,
    /// The time in which a client that is between zones must be let in. Default 2 min. It gives up.
    pub rejoin_timeout: Duration,
    /// The silence after which a connection counts as lost. Default 10 s.
    pub idle_timeout: Duration,
    /// The wait for a reply, unless the call says `within`. Default 30 s. The reply fails.
    pub reply_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        const MIB: usize = 1 << 20;
        Self {
            message_bytes: MIB,
            field_bytes: MIB,
            nesting: 128,
            decoded_bytes: 32 * MIB,
            calls_per_second: 2_000,
            bytes_per_second: 4 * MIB,
            relayed_bytes_per_second: 32 << 10,
            messages_per_poll: 1_024,
            backlog_bytes: 32 * MIB,
            pending_replies: 4_096,
            inbox_events: 262_144,
            inbox_bytes: 64 * MIB,
            world_bytes: 512 * MIB,
            chain_depth: 1_000,
            chain_calls: 250_000,
            connections: 16_384,
            connections_per_address: 256,
            pending_handshakes: 1_024,
            hello_timeout: Duration::from_secs(10),
            approval_timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(10),
            rejoin_timeout: Duration::from_secs(120),
            idle_timeout: Duration::from_secs(10),
            reply_timeout: Duration::from_secs(30),
        }
    }
}

impl Limits {
    /// Fails on a value with which nothing could work.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let counts = [
            ("message_bytes", self.message_bytes),
            ("nesting", self.nesting),
            ("calls_per_second", self.calls_per_second as usize),
            ("messages_per_poll", self.messages_per_poll),
            ("chain_depth", self.chain_depth as usize),
        ];
        let times = [
            ("hello_timeout", self.hello_timeout),
            ("approval_timeout", self.approval_timeout),
            ("connect_timeout", self.connect_timeout),
            ("idle_timeout", self.idle_timeout),
        ];
        let problem = if let Some((name, _)) = counts.iter().find(|(_, count)| *count == 0) {
            format!("the limit `{name}` must be at least 1")
        } else if let Some((name, _)) = times.iter().find(|(_, time)| time.is_zero() || *time > YEAR) {
            format!("the limit `{name}` must be above 0 and at most a year")
        } else if self.backlog_bytes / 2 < self.message_bytes.max(self.field_bytes) {
            "the limit `backlog_bytes` must be at least twice `message_bytes` and `field_bytes`".into()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Invalid, problem))
    }
}

macro_rules! limit_names {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The limit that something passed. It prints as the name of its field in [`Limits`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Limit {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

limit_names! {
    MessageBytes = "message_bytes",
    /// The fixed 1,024 bytes of an `unreliable` call.
    UnreliableBytes = "unreliable_bytes",
    FieldBytes = "field_bytes",
    Nesting = "nesting",
    DecodedBytes = "decoded_bytes",
    /// The method's own `rate = N`.
    Rate = "rate",
    CallsPerSecond = "calls_per_second",
    BytesPerSecond = "bytes_per_second",
    RelayedBytesPerSecond = "relayed_bytes_per_second",
    BacklogBytes = "backlog_bytes",
    PendingReplies = "pending_replies",
    InboxEvents = "inbox_events",
    InboxBytes = "inbox_bytes",
    WorldBytes = "world_bytes",
    Connections = "connections",
    ConnectionsPerAddress = "connections_per_address",
    PendingHandshakes = "pending_handshakes",
    HelloTimeout = "hello_timeout",
    ApprovalTimeout = "approval_timeout",
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
