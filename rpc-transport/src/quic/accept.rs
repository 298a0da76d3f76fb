//! Accepts or refuses a server's incoming connections.

use std::sync::Arc;

use farcall_core::Limits;
use quinn::{Connecting, Endpoint};
use tokio::{task::JoinSet, time::timeout};

use super::{
    connection_task,
    limiter::{ConnectionLimiter, ConnectionPermit},
    settings::CLOSE_VIOLATION,
    shared::TaskGuard,
};

/// Accepts connections until the endpoint closes. Aborting this task also aborts the handshakes in progress, but open
/// connections stay open.
pub(super) async fn run(endpoint: Endpoint, limits: Limits, limiter: Arc<ConnectionLimiter>, guard: TaskGuard) {
    let mut handshakes = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        while handshakes.try_join_next().is_some() {}
        let permit = limiter.try_acquire(incoming.remote_address().ip());
        let is_validated = incoming.remote_address_validated();
        if permit.is_none() || handshakes.len() >= limits.pending_handshakes {
            incoming.refuse();
        } else if !is_validated && handshakes.len() >= limits.pending_handshakes / 4 {
            let _ = incoming.retry();
        } else if let Ok(connecting) = incoming.accept() {
            // An address that is not validated yet may be forged, and must not use up the permits of its real owner.
            // Such a connection gets its permit after the handshake.
            let handshake =
                finish_handshake(connecting, permit.filter(|_| is_validated), limiter.clone(), guard.clone());
            handshakes.spawn(timeout(limits.hello_timeout, handshake));
        }
    }
}

async fn finish_handshake(
    connecting: Connecting,
    permit: Option<ConnectionPermit>,
    limiter: Arc<ConnectionLimiter>,
    guard: TaskGuard,
) {
    let Ok(connection) = connecting.await else { return };
    match permit.or_else(|| limiter.try_acquire(connection.remote_address().ip())) {
        Some(permit) => {
            drop(tokio::spawn(connection_task::run(connection, guard.link.new_connection(Some(permit)), guard)))
        }
        None => connection.close(CLOSE_VIOLATION, b"too many connections"),
    }
}
