//! The rules of farcall, with no I/O. Use it through the `farcall` crate.

mod vocabulary;
mod wire;

pub use vocabulary::{
    error::{Error, ErrorKind, Result},
    limits::{Limit, Limits},
    text::Escaped,
};

/// What a network implements. It is not part of the public API.
#[doc(hidden)]
pub mod link {
    pub use crate::vocabulary::lock;
    pub use crate::wire::link::{
        Bell, CloseCause, ConnId, DATAGRAM_BYTES, DATAGRAM_SHELF_LIFE, LANES, LINGER, Lane, Link, LinkEvent, LinkStats,
        Platform, Pressure, WIRE_VERSION,
    };
}
