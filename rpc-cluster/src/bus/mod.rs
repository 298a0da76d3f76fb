//! Carries bytes to a mailbox, at most once. Nothing depends on it for safety.

mod local;
mod nats;

use std::sync::Arc;

/// The largest message on any bus: what NATS takes by default.
pub(crate) const MOST_BYTES: usize = 1 << 20;

/// Takes what arrives in a mailbox. It must not block.
pub(crate) type Deliver = Box<dyn Fn(Vec<u8>) + Send + Sync>;

pub(crate) trait Bus: Send + Sync {
    /// Receives that mailbox's messages, until the bus is dropped.
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String>;
    /// Does not block. False if the message is known not to be on its way.
    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool;
}

/// With no URL, the bus that reaches only this process.
pub(crate) fn connect(url: Option<&str>) -> Result<Arc<dyn Bus>, String> {
    Ok(match url.map(str::trim).filter(|url| !url.is_empty()) {
        None => Arc::new(local::Local::default()),
        Some(url) => Arc::new(nats::Nats::connect(url)?),
    })
}
