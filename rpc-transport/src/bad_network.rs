//! The handle with which a game makes its real network worse. `quic/bad_network.rs` applies it to a socket.

use std::sync::{Arc, Mutex};

use farcall_core::internal::link::lock;

use crate::Conditions;

/// Adds [`Conditions`] to both directions of a real socket, to try a game on a bad network.
///
/// Keep a clone to change the conditions while the game runs. On a server, all clients share the bandwidth.
#[derive(Clone, Debug, Default)]
pub struct BadNetwork(Arc<Mutex<Conditions>>);

impl BadNetwork {
    /// Creates a bad network with these conditions.
    pub fn new(conditions: Conditions) -> Self {
        Self(Arc::new(Mutex::new(conditions)))
    }

    /// Changes the conditions for all later packets, on every socket that uses this `BadNetwork` or a clone of it.
    pub fn set(&self, conditions: Conditions) {
        *lock(&self.0) = conditions;
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn get(&self) -> Conditions {
        *lock(&self.0)
    }
}
