//! Accepts or refuses a server's incoming connections.

use std::sync::Arc;

use farcall_core::Limits;
use quinn::{Connecting, Endpoint};
use tokio::{task::JoinSet, time::timeout};

#[cfg(feature = "web")]
use super::web::{self, Browsers};
use super::{
    carrier::PlainQuic,
    connection_task,
    limiter::{ConnectionLimiter, ConnectionPermit},
    settings::CLOSE_VIOLATION,
    shared::TaskGuard,
};

/// What each handshake of a server needs.
#[derive(Clone)]
pub(super) struct Acceptor {
    pub(super) limiter: Arc<ConnectionLimiter>,
    pub(super) guard: TaskGuard,
    #[cfg(feature = "web")]
    pub(super) browsers: Option<Arc<Browsers>>,
}

/// Accepts connections until the endpoint closes. Aborting this task also aborts the handshakes in progress, but open
/// connections stay open.
pub(super) async fn run(endpoint: Endpoint, limits: Limits, acceptor: Acceptor) {
    let mut handshakes = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        while handshakes.try_join_next().is_some() {}
        let permit = acceptor.limiter.try_acquire(incoming.remote_address().ip());
        let is_validated = incoming.remote_address_validated();
        if permit.is_none() || handshakes.len() >= limits.pending_handshakes {
            incoming.refuse();
        } else if !is_validated && handshakes.len() >= limits.pending_handshakes / 4 {
            let _ = incoming.retry();
        } else if let Ok(connecting) = incoming.accept() {
            // An address that is not validated yet may be forged, and must not use up the permits of its real owner.
            // Such a connection gets its permit after the handshake.
            let handshake = finish_handshake(connecting, permit.filter(|_| is_validated), acceptor.clone());
            handshakes.spawn(timeout(limits.hello_timeout, handshake));
        }
    }
}

async fn finish_handshake(connecting: Connecting, permit: Option<ConnectionPermit>, acceptor: Acceptor) {
    let Ok(connection) = connecting.await else { return };
    let Some(permit) = permit.or_else(|| acceptor.limiter.try_acquire(connection.remote_address().ip())) else {
        return connection.close(CLOSE_VIOLATION, b"too many connections");
    };
    let shared = acceptor.guard.link.new_connection(Some(permit));
    #[cfg(feature = "web")]
    if let Some(browsers) = acceptor.browsers.filter(|_| web::is_http3(&connection)) {
        return drop(tokio::spawn(browsers.serve(connection, shared, acceptor.guard)));
    }
    tokio::spawn(connection_task::run(connection, PlainQuic, shared, acceptor.guard));
}
