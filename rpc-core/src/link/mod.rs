//! What the core asks of the outside world: bytes from a `Link`, and time from a `Platform`.

mod local;
mod plain_invite;
mod platform;
mod traits;

pub(crate) use self::{
    local::{LocalConnector, LocalLink},
    platform::InRuntime,
};
pub use self::{
    plain_invite::{plain_invite, plain_invite_ticket},
    platform::{LinkContext, Platform, ThreadBody, ThreadJoiner, WakeSignal},
    traits::{
        Backpressure, ClientLink, CloseCause, ConnId, DATAGRAM_BYTES, DATAGRAM_TTL, LINGER, Link, LinkCloser,
        LinkEvent, LinkStats, ServerLink, WIRE_VERSION, no_matchmaker,
    },
};
