//! Accepts or refuses a server's incoming connections.

use std::sync::Arc;

use farcall_core::Limits;
use quinn::{Connecting, Endpoint};
use tokio::{task::JoinSet, time::timeout};

#[cfg(feature = "nat")]
use super::nat;
#[cfg(feature = "web")]
use super::web::{self, Browsers};
use super::{
    carrier::PlainQuic,
    connection_task,
    limiter::{ConnectionLimiter, ConnectionPermit},
    settings::CLOSE_VIOLATION,
    shared::TaskGuard,
};
use crate::address::canonical;

/// What each handshake of a server needs.
#[derive(Clone)]
pub(super) struct Acceptor {
    pub(super) limiter: Arc<ConnectionLimiter>,
    pub(super) guard: TaskGuard,
    #[cfg(feature = "web")]
    pub(super) browsers: Arc<Browsers>,
    #[cfg(feature = "nat")]
    pub(super) rendezvous: Option<Arc<nat::matchmaker::Rendezvous>>,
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
    // The handshake proves this address. Afterwards, a peer can claim to have moved to any other.
    let address = canonical(connecting.remote_address());
    let Ok(connection) = connecting.await else { return };
    let Some(permit) = permit.or_else(|| acceptor.limiter.try_acquire(address.ip())) else {
        return connection.close(CLOSE_VIOLATION, b"too many connections");
    };
    #[cfg(feature = "nat")]
    if let Some(rendezvous) = acceptor.rendezvous.clone().filter(|_| speaks(&connection, nat::ALPN.as_bytes())) {
        return drop(tokio::spawn(rendezvous.serve(connection, address, permit)));
    }
    let shared = acceptor.guard.link.new_connection(Some(permit));
    #[cfg(feature = "nat")]
    {
        shared.lock().is_relayed = nat::relay_socket::is_relayed(connection.local_ip());
    }
    #[cfg(feature = "web")]
    if speaks(&connection, web::http3::ALPN) {
        return drop(tokio::spawn(web::serve(connection, address, shared, acceptor)));
    }
    tokio::spawn(connection_task::run(connection, PlainQuic, shared, acceptor.guard));
}

#[cfg(any(feature = "nat", feature = "web"))]
fn speaks(connection: &quinn::Connection, protocol: &[u8]) -> bool {
    let data =
        connection.handshake_data().and_then(|data| data.downcast::<quinn::crypto::rustls::HandshakeData>().ok());
    data.is_some_and(|data| data.protocol.as_deref() == Some(protocol))
}
