//! The hash that identifies a server's key, and its text form. `trust/certificate.rs` computes it.

use std::fmt;

use crate::invite::to_base32;

/// The SHA-256 hash of a public key (its SubjectPublicKeyInfo). It stays the same when the key gets a new certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(pub(crate) [u8; 32]);

impl Fingerprint {
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn parse(text: &str) -> Option<Self> {
        crate::invite::from_base32(text).map(Self)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_base32(&self.0))
    }
}
