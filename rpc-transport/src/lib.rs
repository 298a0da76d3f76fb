//! The networks of farcall: QUIC, WebTransport, a simulated network, and the replay of a recording. Use them through
//! the `farcall` crate.
//!
//! On WebAssembly, the module `page` takes the place of `quic`, and gives the same functions.

#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a browser resolves an address itself"))]
mod address;
mod bad_network;
mod conditions;
mod config;
pub mod files;
mod fingerprint;
mod invite;
mod join_code;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a page closes its streams with promises"))]
mod lanes;
mod recv_buffer;
pub mod replay;
mod send_buffer;
pub mod sim;
mod thread;
mod web_key;
#[cfg(any(feature = "web", target_family = "wasm"))]
mod web_wire;

#[cfg(all(feature = "lan", not(target_family = "wasm")))]
pub mod lan;
#[cfg(target_family = "wasm")]
mod page;
#[cfg(not(target_family = "wasm"))]
mod quic;
#[cfg(not(target_family = "wasm"))]
mod trust;

pub use bad_network::BadNetwork;
pub use conditions::Conditions;
pub use config::{DialConfig, Identity, ListenConfig, TurnServer};
pub use invite::Invite;
pub use join_code::JoinCode;
#[cfg(target_family = "wasm")]
pub use page::{PageLink, dial, listen, system_platform};
#[cfg(all(feature = "web", not(target_family = "wasm")))]
#[doc(hidden)]
pub use quic::web::http3::parse_http3;
#[cfg(not(target_family = "wasm"))]
pub use quic::{dial::dial, link::QuicLink, listen::listen, system::system_platform};
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
pub use trust::pem::{read_certificates, read_private_key};
