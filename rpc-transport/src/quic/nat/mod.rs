//! Lets a guest reach a host that is behind a router (NAT).
//!
//! Host and guest each make a QUIC connection to the matchmaker, from the socket that the game uses. So the matchmaker
//! sees the public address of each, and the handshake has proved it. The matchmaker tells each side the other's address,
//! and the host sends a few packets that open its router (hole punching). The host also takes an address on a TURN
//! server, which the guest dials if the direct path fails. docs/protocol.md has the messages.

mod allocation;
pub(super) mod guest;
pub(super) mod host;
pub(super) mod matchmaker;
mod messages;
pub(super) mod relay_socket;
#[cfg(test)]
mod tests;
mod throttle;

/// The ALPN name of a connection to the matchmaker's rendezvous service.
pub(super) const ALPN: &str = "farcall-rendezvous/1";

/// A link that is dropped waits for its tasks. One that has closed a connection lasts this long, so that the close is
/// sent.
const CLOSE_TIME: std::time::Duration = std::time::Duration::from_millis(5);
