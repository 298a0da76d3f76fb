//! Discovery by mDNS, and port mapping by UPnP.

mod announcer;
mod browser;
mod daemon;
mod listing;
mod mapping;
mod record;
mod router;
mod served;
mod worker;

pub use announcer::Announcer;
pub use browser::Browser;
pub use mapping::PortMapping;
