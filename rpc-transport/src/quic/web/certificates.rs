//! Chooses the certificate for a browser's handshake.

use std::{sync::Arc, time::SystemTime};

use farcall_core::{Error, ErrorKind, Result};
use rustls::{
    ServerConfig,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::http3;
use crate::{Identity, web_key::WebKey, web_wire};

/// Lets browsers finish the TLS handshake. Returns the key for the web invite, or `None` if a certificate authority
/// vouches for the server.
pub(in crate::quic) fn offer_http3(
    config: &mut ServerConfig,
    identity: &Identity,
    own: &CertifiedKey,
) -> Result<Option<WebKey>> {
    config.alpn_protocols.push(http3::ALPN.into());
    if matches!(identity, Identity::Pem { .. }) {
        return Ok(None);
    }
    let key = own.key.public_key().and_then(|info| WebKey::from_key_info(&info)).ok_or_else(|| {
        Error::new(ErrorKind::Identity, "browsers need a P-256 key, and the identity file holds one of another kind")
    })?;
    let others = config.cert_resolver.clone();
    config.cert_resolver = Arc::new(WeeklyCertificates { key, others });
    Ok(Some(key))
}

#[derive(Debug)]
struct WeeklyCertificates {
    key: WebKey,
    others: Arc<dyn ResolvesServerCert>,
}

impl ResolvesServerCert for WeeklyCertificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let is_native = hello.alpn().into_iter().flatten().any(|name| name.starts_with(b"farcall"));
        let own = self.others.resolve(hello)?;
        if is_native {
            return Some(own);
        }
        let week = web_wire::week_of(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Some(Arc::new(CertifiedKey::new(vec![web_wire::certificate(&self.key, week).into()], own.key.clone())))
    }
}
