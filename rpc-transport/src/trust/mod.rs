//! A server's identity, and how a client verifies it.

pub(crate) mod certificate;
pub(crate) mod identity;
pub(crate) mod key_ring;
pub(crate) mod known_servers;
pub(crate) mod pem;
pub(crate) mod policy;
pub(crate) mod renewal;
pub(crate) mod tls;
pub(crate) mod verifier;
