//! What the URLs of the ledger and the bus have in common: percent-encoding, TLS files, and the text of errors.

use std::{error::Error, fmt::Write, sync::Arc};

use farcall_transport::{read_certificates, read_private_key};
use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, RootCertStore};

/// The advice for a URL that cannot be parsed. The message never quotes the URL, which may hold a password.
pub(crate) const ESCAPING_ADVICE: &str =
    "write a password's `/`, `#`, `?`, `@` or `&` as `%2F`, `%23`, `%3F`, `%40`, `%26`";

pub(crate) fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// The paths of the PEM files that a URL names.
#[derive(Default)]
pub(crate) struct TlsFiles {
    /// The certificate authorities to trust. Without this file, the system's authorities are trusted.
    pub(crate) authorities: Option<String>,
    /// The client's certificate, followed by any intermediates.
    pub(crate) certificate: Option<String>,
    /// The client's private key. Without this file, the key is in the certificate's file.
    pub(crate) key: Option<String>,
}

impl TlsFiles {
    pub(crate) fn is_empty(&self) -> bool {
        self.authorities.is_none() && self.certificate.is_none() && self.key.is_none()
    }

    /// Reads the files. Call this for each new connection, so that a renewed certificate needs no restart.
    pub(crate) fn load(&self) -> Result<ClientConfig, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authorities {
            Some(path) => read_certificates(path.as_ref()).map_err(describe_error)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "ring is the one back end that farcall builds")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(describe_error)?;
        let builder = builder.with_root_certificates(roots);
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (None, Some(key)) => Err(format!("the URL names the key {key}, but no client certificate")),
            (Some(certificate), key) => {
                let key = key.as_ref().unwrap_or(certificate);
                let chain = read_certificates(certificate.as_ref()).map_err(describe_error)?;
                builder
                    .with_client_auth_cert(chain, read_private_key(key.as_ref()).map_err(describe_error)?)
                    .map_err(|error| format!("cannot use the certificate {certificate} with the key {key}: {error}"))
            }
        }
    }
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
