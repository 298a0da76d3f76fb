//! The networks of farcall: QUIC, a simulated network, and the replay of a recording. Use them through the `farcall`
//! crate.
//!
//! On WebAssembly, everything that needs a socket, a file or TLS is left out. The simulated network, the replay,
//! [`Conditions`] and [`Invite`] build on every target.

#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "only the QUIC link dials an address"))]
mod address;
mod conditions;
mod fingerprint;
mod invite;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "only the QUIC link has streams"))]
mod lanes;
mod recv_buffer;
pub mod replay;
mod send_buffer;
pub mod sim;
mod thread;

#[cfg(not(target_family = "wasm"))]
pub mod files;
#[cfg(all(feature = "lan", not(target_family = "wasm")))]
pub mod lan;
#[cfg(not(target_family = "wasm"))]
mod quic;
#[cfg(not(target_family = "wasm"))]
mod trust;

pub use conditions::Conditions;
pub use invite::Invite;
#[cfg(not(target_family = "wasm"))]
pub use quic::{
    bad_network::BadNetwork,
    dial::{DialConfig, dial},
    link::QuicLink,
    listen::{ListenConfig, listen},
    system::system_platform,
};
#[cfg(not(target_family = "wasm"))]
pub use trust::identity::Identity;
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
pub use trust::pem::{read_certificates, read_private_key};
