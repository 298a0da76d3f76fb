//! Finding games on the local network, and hosting behind a home router. It needs the cargo feature `lan`.
//!
//! Nothing here touches the network until its handle is started.

pub use farcall_transport::lan::{Announcer, Browser, PortMapping};
