//! Discovery by mDNS, and port mapping by UPnP.

mod announcer;
mod browser;
mod daemon;
mod endpoint;
mod listing;
mod mapping;
mod record;
mod router;
mod worker;

pub use announcer::Announcer;
pub use browser::Browser;
pub use mapping::PortMapping;
