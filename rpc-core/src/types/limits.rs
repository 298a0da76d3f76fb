//! The limits on the work and the memory that a peer can cause on this machine.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorKind, Result};

/// The largest encoded size of an `unreliable` call's arguments. That much fits in a datagram on every network path.
pub(crate) const UNRELIABLE_BYTES: usize = 1024;

/// The limits that a server or a client enforces. All of them are on by default.
///
/// Each limit per second allows a burst of five times its value.
///
/// ```
/// let mut limits = farcall::Limits::default();
/// limits.calls_per_second = 200;
/// let options = farcall::ServerOptions::new().limits(limits);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest encoded size of one call's arguments, or of one reply. The default is 1 MiB. A larger message fails
    /// at its sender.
    pub message_bytes: usize,
    /// The largest encoded size of one field. The default is 1 MiB. If a field is larger, clients keep its previous
    /// value, and the server gets a `Fault`.
    pub field_bytes: usize,
    /// How deeply a value may be nested. The default is 128. A deeper value is refused.
    pub nesting: usize,
    /// The memory that one decoded value may use. The default is 32 MiB. A larger value is refused.
    pub decoded_bytes: usize,
    /// How many calls one client may make in a second. The default is 2,000. Further calls are refused, and a client
    /// that keeps exceeding the limit is disconnected.
    pub calls_per_second: u32,
    /// How many bytes one client may send in a second. The default is 4 MiB. Further calls are refused, and a client
    /// that keeps exceeding the limit is disconnected.
    pub bytes_per_second: usize,
    /// How many bytes in a second one client's calls may add to the backlog of another client that is already behind.
    /// The default is 32 KiB. The client's further calls wait until it is within the limit again.
    pub relayed_bytes_per_second: usize,
    /// How many messages from one client a server handles in one `poll`. The default is 1,024. The rest wait for the
    /// next `poll`.
    pub messages_per_poll: usize,
    /// How many reliable bytes may wait for the other side to receive them. The default is 32 MiB. Above the limit, a
    /// server disconnects that client as too slow. On a client, further calls fail.
    pub backlog_bytes: usize,
    /// How many calls to one peer, or from one peer, may wait for a reply. The default is 4,096. A further call fails.
    pub pending_replies: usize,
    /// How many streams one peer may read from this machine at once. The default is 256. A further call fails.
    pub streams: usize,
    /// How many events may wait in one inbox. The default is 262,144. Further events are dropped, with a `Fault`.
    pub inbox_events: usize,
    /// The total encoded size of the events that may wait in one inbox. The default is 64 MiB. Further events are
    /// dropped, with a `Fault`.
    pub inbox_bytes: usize,
    /// The memory that a client may use for its objects. The default is 512 MiB. Above the limit, the client
    /// disconnects.
    pub world_bytes: usize,
    /// The length of a chain in which each call causes the next. The default is 1,000. The call after that is dropped,
    /// with a `Fault`.
    pub chain_depth: u32,
    /// How many calls one call may cause in total, directly or indirectly. The default is 250,000. The rest are
    /// dropped, with a `Fault`.
    pub chain_calls: u32,
    /// How many connections a server accepts. The default is 16,384. A further connection is refused.
    pub connections: usize,
    /// How many connections a server accepts from one IPv4 address or IPv6 /64. The default is 256. A further
    /// connection is refused.
    pub connections_per_address: usize,
    /// How many handshakes may be in progress. The default is 1,024. Once a quarter of that number is reached, a client
    /// must first prove that it owns its address. At the limit, a further handshake is refused.
    pub pending_handshakes: usize,
    /// The time that a client has, after connecting, to send its hello (its first message). The default is 10 s. After
    /// that, the server closes the connection.
    pub hello_timeout: Duration,
    /// The time that the server has, after a client's hello, to accept or refuse the client. The default is 60 s. After
    /// that, the client is rejected.
    pub approval_timeout: Duration,
    /// The time that a client has to reach its server. The default is 10 s. After that, the client gives up.
    pub connect_timeout: Duration,
    /// The time that a client has to join again while it is between zones. The default is 2 min. After that, the client
    /// gives up.
    pub rejoin_timeout: Duration,
    /// A connection counts as lost when nothing has arrived for this long. The default is 10 s.
    pub idle_timeout: Duration,
    /// How long a call waits for its reply, unless the call uses `within`. The default is 30 s. After that, the reply
    /// fails.
    pub reply_timeout: Duration,
    /// How far a client's predicted steps may be ahead of what the server has confirmed. The default is 1 s. At the
    /// limit, the client's `steps_due` is 0. A client uses its own limit or the server's, whichever is lower.
    pub prediction: Duration,
    /// How far back a server lets `seen` look. The default is 500 ms. A call that asks for an earlier moment gets this
    /// one.
    pub rewind: Duration,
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
            streams: 256,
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
            prediction: Duration::from_secs(1),
            rewind: Duration::from_millis(500),
        }
    }
}

impl Limits {
    /// Fails if a limit has a value with which no game could work.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        const MINUTE: Duration = Duration::from_secs(60);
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
        } else if !(Duration::from_millis(1)..=MINUTE).contains(&self.prediction) {
            "the limit `prediction` must be between a millisecond and a minute".into()
        } else if self.rewind > MINUTE {
            "the limit `rewind` must be at most a minute".into()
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
        /// The limit that was exceeded. It prints as the name of its field in [`Limits`].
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
    /// This is the fixed limit of 1,024 bytes for the arguments of an `unreliable` call.
    UnreliableBytes = "unreliable_bytes",
    FieldBytes = "field_bytes",
    Nesting = "nesting",
    DecodedBytes = "decoded_bytes",
    /// This is the method's own `rate = N` or `pace = N`.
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
    Streams = "streams",
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
