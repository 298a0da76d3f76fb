//! The networks of farcall. Use it through the `farcall` crate.

mod address;
mod conditions;
pub mod files;
mod invite;
#[cfg(feature = "lan")]
pub mod lan;
mod quic;
mod recv_buffer;
pub mod replay;
mod send_buffer;
pub mod sim;
mod thread;
mod trust;

pub use conditions::Conditions;
pub use invite::Invite;
pub use quic::{
    bad_network::BadNetwork,
    dial::{DialConfig, dial},
    listen::{ListenConfig, listen},
    system::system_platform,
};
pub use trust::identity::Identity;
