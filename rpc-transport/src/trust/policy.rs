//! Decides which keys a client accepts from the server that it dials.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use farcall_core::{Error, ErrorKind, Result};
use rustls::{RootCertStore, client::WebPkiServerVerifier};

use super::{
    known_servers,
    pem::{read_certificates, unusable},
    tls,
    verifier::Rule,
};
use crate::{Invite, address::Address, fingerprint::Fingerprint};

pub(crate) const HOW_TO_TRUST: &str =
    "use the server's invite, or opt in with `ClientOptions::trust_on_first_use(path)`";

pub(crate) enum Policy {
    /// Accepts any key.
    Anyone,
    /// Accepts only the key that the invite names.
    Pinned(Fingerprint),
    /// Accepts a key that a certificate authority has signed for the host name. Failing that, it uses the file of known
    /// servers (trust on first use). At least one of the two fields is set.
    CaOrKnown { extra_roots: Option<RootCertStore>, known_servers: Option<PathBuf> },
}

impl Policy {
    /// Chooses the policy for an invite. It reads the user's files at once, so that a mistake in them is reported by
    /// the call that connects, and not later.
    pub(crate) fn choose(invite: &Invite, known_servers: Option<&Path>, extra_roots: Option<&Path>) -> Result<Self> {
        let address = &invite.address;
        if let Some(fingerprint) = invite.pinned_key() {
            return Ok(Self::Pinned(fingerprint));
        }
        if address.is_loopback() {
            return Ok(Self::Anyone);
        }
        let extra_roots = match address {
            Address::Name(..) => Some(extra_roots.map_or_else(|| Ok(RootCertStore::empty()), read_roots)?),
            Address::Ip(_) if known_servers.is_some() => None,
            Address::Ip(_) => {
                let message = format!("nothing proves who answers at {address}: {HOW_TO_TRUST}");
                return Err(Error::new(ErrorKind::Trust, message));
            }
        };
        known_servers.map(|path| known_servers::look_up(path, address)).transpose()?;
        Ok(Self::CaOrKnown { extra_roots, known_servers: known_servers.map(Path::to_owned) })
    }

    /// Returns the rule for one dial. It may read files, so it can block.
    pub(crate) fn rule(&self, server: &Address) -> Result<Rule> {
        Ok(match self {
            Self::Anyone => Rule::Anyone,
            Self::Pinned(fingerprint) => Rule::Pinned(*fingerprint),
            Self::CaOrKnown { extra_roots, known_servers: file } => Rule::CaOrKnown {
                authorities: extra_roots.as_ref().and_then(authorities),
                known: file.as_ref().map(|path| known_servers::look_up(path, server)).transpose()?.flatten(),
                file: file.clone(),
            },
        })
    }
}

pub(crate) fn read_roots(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for root in read_certificates(path)? {
        roots.add(root).map_err(|error| unusable(path, error))?;
    }
    Ok(roots)
}

/// Builds a verifier from the system's certificate authorities and `extra`. Returns `None` if there are none at all.
fn authorities(extra: &RootCertStore) -> Option<Arc<WebPkiServerVerifier>> {
    static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots
    });
    let roots = SYSTEM.roots.iter().chain(&extra.roots).cloned().collect::<RootCertStore>();
    WebPkiServerVerifier::builder_with_provider(Arc::new(roots), tls::provider()).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(text: &str) -> Result<Policy> {
        Policy::choose(&text.parse()?, None, None)
    }

    #[test]
    fn only_loopback_is_trusted_without_proof() {
        for text in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1", "LOCALHOST:1", "0.0.0.0:1"] {
            assert!(matches!(choose(text), Ok(Policy::Anyone)));
        }
        assert!(matches!(choose("localhost.example.com:1"), Ok(Policy::CaOrKnown { .. })));
        let error = choose("192.0.2.1:1").err().unwrap();
        assert!(error.kind() == ErrorKind::Trust);
        assert!(error.to_string().contains("trust_on_first_use"));
    }
}
