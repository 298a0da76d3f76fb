//! The keys that a running server has had, and the choice of one for each handshake.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex},
};

use farcall_core::internal::link::lock;
use rustls::{
    Error,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::{certificate, identity::Credentials, tls};
use crate::fingerprint::Fingerprint;

/// A server's current key and its earlier ones, each with its newest certificate.
///
/// A client that asks for an earlier key still gets it. So a renewal with a new key does not break the invites that
/// players have, and does not stop connected players from resuming.
pub(crate) struct KeyRing(Mutex<Keys>);

struct Keys {
    current: Fingerprint,
    all: HashMap<Fingerprint, Arc<CertifiedKey>>,
}

impl KeyRing {
    pub(crate) fn new(credentials: &Credentials) -> Result<Self, Error> {
        let (current, key) = certify(credentials)?;
        Ok(Self(Mutex::new(Keys { current, all: [(current, key)].into() })))
    }

    /// Returns the fingerprint of the current key.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        lock(&self.0).current
    }

    #[cfg(feature = "web")]
    pub(crate) fn current(&self) -> Arc<CertifiedKey> {
        let keys = lock(&self.0);
        keys.all[&keys.current].clone()
    }

    /// Makes these credentials the current ones, and returns whether that is a change.
    pub(crate) fn renew(&self, credentials: &Credentials) -> Result<bool, Error> {
        let (fingerprint, key) = certify(credentials)?;
        let mut keys = lock(&self.0);
        let is_change = keys.all[&keys.current].cert != key.cert;
        keys.all.insert(fingerprint, key);
        keys.current = fingerprint;
        Ok(is_change)
    }
}

/// Fails unless the first certificate is for the key.
fn certify(credentials: &Credentials) -> Result<(Fingerprint, Arc<CertifiedKey>), Error> {
    let key = CertifiedKey::from_der(credentials.chain.clone(), credentials.key.clone_key(), &tls::provider())?;
    Ok((certificate::fingerprint(key.end_entity_cert()?)?, Arc::new(key)))
}

impl ResolvesServerCert for KeyRing {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let requested = hello.alpn().into_iter().flatten().find_map(tls::requested_key);
        let keys = lock(&self.0);
        requested.and_then(|key| keys.all.get(&key)).or(keys.all.get(&keys.current)).cloned()
    }
}

// `Debug` is written by hand, because the keys are secret.
impl fmt::Debug for KeyRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeyRing({})", self.fingerprint())
    }
}
