//! The mDNS responder's thread and sockets.

use std::{fmt, ops::Deref, time::Duration};

use farcall_core::{Error, ErrorKind, Result};
use mdns_sd::{IfKind, ServiceDaemon};

pub(super) const SERVICE: &str = "_farcall._udp.local.";
const GOODBYE_TIME: Duration = Duration::from_millis(500);

/// A running mDNS daemon. Dropping it withdraws everything that it announced.
pub(super) struct Daemon(ServiceDaemon);

impl Daemon {
    pub(super) fn start() -> Result<Self> {
        let daemon = Self(ServiceDaemon::new().map_err(failed)?);
        daemon.disable_interface(vec![IfKind::LoopbackV4, IfKind::LoopbackV6]).map_err(failed)?;
        Ok(daemon)
    }
}

impl Deref for Daemon {
    type Target = ServiceDaemon;

    fn deref(&self) -> &ServiceDaemon {
        &self.0
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // The process may be about to exit, so this waits until the mDNS goodbye packet has been sent.
        if let Ok(ended) = self.0.shutdown() {
            let _ = ended.recv_timeout(GOODBYE_TIME);
        }
    }
}

pub(super) fn failed(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("discovery on the local network failed: {cause}; join by an invite instead"))
}
