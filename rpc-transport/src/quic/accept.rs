//! Decides which handshakes a server takes on.

use std::sync::Arc;

use farcall_core::Limits;
use quinn::{Connecting, Endpoint};
use tokio::{task::JoinSet, time::timeout};

use super::{
    pump,
    seats::{Seat, Seats},
    settings::BROKEN,
    slot::Tether,
};

/// Aborting it aborts the handshakes under way, and leaves open connections alone.
pub(super) async fn run(endpoint: Endpoint, limits: Limits, seats: Arc<Seats>, tether: Tether) {
    let mut handshakes = JoinSet::new();
    while let Some(incoming) = endpoint.accept().await {
        while handshakes.try_join_next().is_some() {}
        let seat = seats.take(incoming.remote_address().ip());
        let proven = incoming.remote_address_validated();
        if seat.is_none() || handshakes.len() >= limits.pending_handshakes {
            incoming.refuse();
        } else if !proven && handshakes.len() >= limits.pending_handshakes / 4 {
            let _ = incoming.retry();
        } else if let Ok(connecting) = incoming.accept() {
            // A forged address must not use up the seats of its real owner.
            let handshake = shake_hands(connecting, seat.filter(|_| proven), seats.clone(), tether.clone());
            handshakes.spawn(timeout(limits.hello_timeout, handshake));
        }
    }
}

async fn shake_hands(connecting: Connecting, seat: Option<Seat>, seats: Arc<Seats>, tether: Tether) {
    let Ok(connection) = connecting.await else { return };
    match seat.or_else(|| seats.take(connection.remote_address().ip())) {
        Some(seat) => drop(tokio::spawn(pump::run(connection, tether.hub.new_slot(Some(seat)), tether))),
        None => connection.close(BROKEN, b"too many connections"),
    }
}
