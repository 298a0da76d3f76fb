//! Finds games on the local network, and opens a port on a home router. This module needs the cargo feature `lan`.
//!
//! Nothing in this module uses the network until you call its `start` function.

pub use farcall_transport::lan::{Announcer, Browser, PortMapping};
