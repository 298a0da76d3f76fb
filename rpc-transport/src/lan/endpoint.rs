//! Finds a server's address and key, and checks that other machines can reach it.

use std::net::SocketAddr;

use farcall_core::{Error, ErrorKind, Result, Server};

use crate::{Invite, address::canonical, fingerprint::Fingerprint};

/// The address on which a server listens, and the fingerprint of its key.
#[derive(Clone, Copy, Debug)]
pub(super) struct ServerEndpoint {
    pub(super) bound: SocketAddr,
    pub(super) fingerprint: Fingerprint,
}

impl ServerEndpoint {
    /// Fails if the server has no socket or listens on loopback. The error message begins with "cannot `action`".
    pub(super) fn of(server: &Server, action: &str) -> Result<Self> {
        let error = |why: &str| Error::new(ErrorKind::Invalid, format!("cannot {action}: {why}; bind it to `0.0.0.0`"));
        let bound = canonical(server.local_addr());
        let fingerprint = server.invite().parse::<Invite>().ok().and_then(|invite| invite.fingerprint);
        let fingerprint = fingerprint.ok_or_else(|| error("the server has no socket"))?;
        if bound.ip().is_loopback() {
            return Err(error(&format!("the server listens on loopback ({bound}), which no other machine can reach")));
        }
        Ok(Self { bound, fingerprint })
    }
}
