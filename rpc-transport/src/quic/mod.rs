//! Links over QUIC.
//!
//! The game's thread holds a `link`. Each connection is one task, the `pump`, on the `driver`'s thread.
//! The two meet in a `slot`.

mod accept;
pub(crate) mod bad_network;
mod batch_limit;
mod connection_task;
mod connector;
pub(crate) mod dial;
mod driver;
mod limiter;
mod link;
pub(crate) mod listen;
mod local_servers;
mod reader;
mod settings;
mod shared;
mod socket;
pub(crate) mod system;
#[cfg(test)]
mod tests;
mod timers;
mod wake_flag;
mod writer;
