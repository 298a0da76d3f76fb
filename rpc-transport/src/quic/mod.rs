//! The server's and the client's link over QUIC.
//!
//! The game's thread holds a `QuicLink` (`link.rs`). Each connection has one task (`connection_task.rs`), which runs on
//! a tokio runtime (`driver.rs`). The link and the tasks exchange data through the buffers in `shared.rs`.

mod accept;
mod bad_network;
mod batch_limit;
mod carrier;
mod congestion;
mod connection_task;
mod connector;
pub(crate) mod dial;
mod driver;
mod limiter;
pub(crate) mod link;
pub(crate) mod listen;
mod local_servers;
#[cfg(feature = "nat")]
mod nat;
mod own_addresses;
mod prober;
mod reader;
mod route;
mod settings;
mod shared;
mod socket;
pub(crate) mod system;
#[cfg(test)]
mod tests;
mod timers;
mod wake_flag;
#[cfg(feature = "web")]
pub(crate) mod web;
mod writer;
