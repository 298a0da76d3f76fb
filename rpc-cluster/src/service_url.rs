//! The URL of a ledger or a bus, and the TLS settings for connecting to it.

use std::{error::Error, fmt::Write, sync::Arc};

use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use url::{Host, Url};

/// The URL of a ledger or a bus. It may hold a password, so it prints without its credentials and parameters.
#[derive(Clone)]
pub(crate) struct ServiceUrl(pub(crate) Url);

impl ServiceUrl {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text)
            .map_err(|error| format!("{error}; write a password's `/`, `#` or `?` as `%2F`, `%23`, `%3F`"));
        url.map(Self)
    }

    /// Removes a query parameter, and returns its value.
    pub(crate) fn take_parameter(&mut self, name: &str) -> Option<String> {
        let query = self.0.query()?.to_owned();
        let (taken, kept): (Vec<_>, Vec<_>) = query.split('&').partition(|pair| pair.split('=').next() == Some(name));
        self.0.set_query(Some(kept.join("&").as_str()).filter(|kept| !kept.is_empty()));
        Some(percent_decoded(taken.last()?.split_once('=')?.1))
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => {
                let is_socket = percent_decoded(name).starts_with('/');
                name == "localhost" || is_socket || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
            }
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            None => self.0.query_pairs().all(|(name, value)| !name.starts_with("host") || value.starts_with('/')),
        }
    }
}

impl std::fmt::Display for ServiceUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let port = self.0.port().map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "{}://{}{port}{}", self.0.scheme(), self.0.host_str().unwrap_or_default(), self.0.path())
    }
}

pub(crate) fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// Returns TLS settings that trust the certificate authorities in this PEM file. Without a file, they trust the
/// system's authorities.
pub(crate) fn tls(authorities: Option<&str>) -> Result<ClientConfig, String> {
    let certificates = match authorities {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|error| format!("cannot read the authorities in {path}: {error}"))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    #[allow(deprecated, reason = "ring is the one back end that farcall builds")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(describe_error)?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// Formats an error together with its causes, because a driver's own message is often only "db error".
pub(crate) fn describe_error(error: impl Error) -> String {
    let mut text = error.to_string();
    let mut cause = error.source();
    while let Some(error) = cause {
        if !text.contains(&error.to_string()) {
            let _ = write!(text, ": {error}");
        }
        cause = error.source();
    }
    text
}
