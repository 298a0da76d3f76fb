//! A client's link in a web page, over WebTransport.
//!
//! The game holds a `PageLink` (`link.rs`). Each connection has a task (`session.rs`), which starts one more for each
//! stream (`streams.rs`). Only these tasks hold JavaScript objects. They exchange data with the link through `shared.rs`.

mod failed_dials;
mod js;
mod link;
mod look_up;
mod platform;
mod session;
mod shared;
mod streams;

use farcall_core::{Error, ErrorKind, Result};

pub use self::{link::PageLink, platform::system_platform};
use crate::{DialConfig, ListenConfig};

/// Starts to connect to a web invite, or to a `host:port` that has a public certificate.
pub fn dial(target: &str, config: DialConfig) -> Result<PageLink> {
    let problem = if config.known_servers.is_some() || config.extra_roots.is_some() {
        "a browser decides by itself whom it trusts; use a web invite instead of `trust_on_first_use` or `trust_authorities`"
    } else if config.conditions.is_some() {
        "a page cannot delay or drop packets; give `bad_network` to the server instead"
    } else {
        return PageLink::new(target, config.code, config.limits.connect_timeout);
    };
    Err(Error::new(ErrorKind::Invalid, problem))
}

/// Always fails, because a page has no socket.
pub fn listen(_address: &str, _config: ListenConfig) -> Result<std::convert::Infallible> {
    Err(Error::new(ErrorKind::Invalid, "a page cannot accept connections; use `ServerOptions::offline` for one player"))
}
