//! The bus carries bytes to a named mailbox, at most once. A lost message can never lose or double an object, because
//! only the ledger decides who holds what.

mod local;
mod nats;
mod nats_url;
mod nats_worker;
mod status;

use std::sync::Arc;

/// The size of the largest message on any bus. It is the default limit of NATS.
pub(crate) const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The callback that receives each message of a mailbox. It must not block. It returns false if it has no room for the
/// message. It must ignore an empty message, because the bus uses those as probes.
pub(crate) type Deliver = Box<dyn Fn(Vec<u8>) -> bool + Send + Sync>;

pub(crate) trait Bus: Send + Sync {
    /// Passes each message for `mailbox` to `deliver`, until the bus is dropped.
    fn listen(&self, mailbox: &str, deliver: Deliver) -> Result<(), String>;
    /// Sends a message without blocking. Returns false if the message was certainly not sent.
    fn send(&self, mailbox: &str, message: Vec<u8>) -> bool;
    /// Returns what is wrong with the bus, or `None` while it works. The bus itself logs each change.
    fn problem(&self) -> Option<String>;
}

/// Connects to NATS. If NATS is down, the bus connects later. Without a URL, returns the bus that reaches only this
/// process.
pub(crate) fn connect(url: Option<&str>) -> Result<Arc<dyn Bus>, String> {
    Ok(match url.map(str::trim).filter(|url| !url.is_empty()) {
        None => Arc::new(local::Local::default()),
        Some(url) => Arc::new(nats::Nats::connect(url)?),
    })
}
