//! Links over QUIC.
//!
//! The game's thread holds a `link`. Each connection is one task, the `pump`, on the `driver`'s thread.
//! The two meet in a `slot`.

mod accept;
pub(crate) mod bad_network;
mod connect;
mod cue;
pub(crate) mod dial;
mod driver;
mod link;
pub(crate) mod listen;
mod local_servers;
mod pump;
mod reader;
mod seats;
mod settings;
mod slot;
mod socket;
pub(crate) mod system;
#[cfg(test)]
mod tests;
mod thrifty;
mod timers;
mod writer;
