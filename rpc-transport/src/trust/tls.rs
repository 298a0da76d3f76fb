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

use super::{identity::Credentials, verifier::Verifier};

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

pub(crate) fn server(credentials: &Credentials) -> Result<ServerConfig, Error> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_no_client_auth()
        .with_single_cert(credentials.chain.clone(), credentials.key.clone_key())?;
    config.alpn_protocols = vec![protocol().into()];
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(config)
}

pub(crate) fn client(verifier: Arc<Verifier>) -> Result<ClientConfig, Error> {
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.alpn_protocols = vec![protocol().into()];
    config.resumption = Resumption::disabled();
    Ok(config)
}
