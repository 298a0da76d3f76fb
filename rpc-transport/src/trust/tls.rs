//! The TLS settings of both sides: TLS 1.3 with X25519. Session resumption is off, so there is no 0-RTT data that an
//! attacker could replay.

use std::sync::{Arc, LazyLock};

use farcall_core::internal::link::WIRE_VERSION;
use rustls::{
    ClientConfig, Error, ServerConfig,
    client::Resumption,
    crypto::{CryptoProvider, ring},
    server::NoServerSessionStorage,
    version::TLS13,
};

use super::{key_ring::KeyRing, verifier::Verifier};
use crate::fingerprint::Fingerprint;

/// A client that expects a certain key offers this text and the key's fingerprint as a second ALPN name. No server
/// selects that name, and a server that does not know the key ignores it.
const KEY_REQUEST: &str = "farcall-key/";

/// Returns the cryptography provider. It is always passed explicitly, because rustls panics if it has to choose one in
/// a program that links two.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs no build tool beyond a C compiler")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        Arc::new(CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() })
    });
    PROVIDER.clone()
}

pub(crate) fn protocol() -> String {
    format!("farcall/{WIRE_VERSION}")
}

/// Returns the key that an ALPN name asks for, if it asks for one.
pub(crate) fn requested_key(name: &[u8]) -> Option<Fingerprint> {
    Fingerprint::parse(str::from_utf8(name).ok()?.strip_prefix(KEY_REQUEST)?)
}

pub(crate) fn server(keys: Arc<KeyRing>) -> Result<ServerConfig, Error> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(keys);
    config.alpn_protocols = vec![protocol().into()];
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}

pub(crate) fn client(verifier: Arc<Verifier>, protocol: &str) -> Result<ClientConfig, Error> {
    let key_request = verifier.expected_key().map(|key| format!("{KEY_REQUEST}{key}"));
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.alpn_protocols = [protocol.to_owned()].into_iter().chain(key_request).map(String::into_bytes).collect();
    config.resumption = Resumption::disabled();
    Ok(config)
}
