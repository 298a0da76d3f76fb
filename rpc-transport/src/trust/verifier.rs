//! Verifies a server's certificate during the handshake.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use farcall_core::Escaped;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
};

use super::{certificate, policy::HOW_TO_TRUST, tls::provider};
use crate::fingerprint::Fingerprint;

/// A [`Policy`](super::policy::Policy) whose files have been read, so that the handshake does not have to block.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    Anyone,
    Pinned(Fingerprint),
    CaOrKnown { authorities: Option<Arc<WebPkiServerVerifier>>, file: Option<PathBuf>, known: Option<Fingerprint> },
}

/// Verifies the certificate of one handshake.
#[derive(Debug)]
pub(crate) struct Verifier {
    rule: Rule,
    /// The accepted key, or the reason for rejecting it. The reason is kept out of the TLS error, because the text of
    /// that error is sent to the server.
    verdict: OnceLock<Result<Fingerprint, String>>,
}

impl Verifier {
    pub(crate) fn new(rule: Rule) -> Self {
        Self { rule, verdict: OnceLock::new() }
    }

    /// Returns the key that the invite or the file of known servers names.
    pub(crate) fn expected_key(&self) -> Option<Fingerprint> {
        match self.rule {
            Rule::Anyone => None,
            Rule::Pinned(key) => Some(key),
            Rule::CaOrKnown { known, .. } => known,
        }
    }

    pub(crate) fn rejection(&self) -> Option<String> {
        self.verdict.get()?.clone().err()
    }

    /// Returns the key to store in the file of known servers, and that file's path. Call it only after the handshake
    /// has proved that the server holds the key.
    ///
    /// A key that a certificate authority signed is stored too. Otherwise an impostor could later be accepted as a
    /// first use.
    pub(crate) fn key_to_remember(&self) -> Option<(PathBuf, Fingerprint)> {
        let Rule::CaOrKnown { file: Some(file), known, .. } = &self.rule else { return None };
        let key = *self.verdict.get()?.as_ref().ok()?;
        (*known != Some(key)).then(|| (file.clone(), key))
    }

    fn check_key(
        &self,
        key: Fingerprint,
        verify_chain: impl Fn(&WebPkiServerVerifier) -> Result<ServerCertVerified, Error>,
    ) -> Result<(), String> {
        let (authorities, file, known) = match &self.rule {
            Rule::Pinned(pinned) if *pinned != key => {
                return Err("its key is not the one in the invite. If it has restarted, ask for a new invite".into());
            }
            Rule::Anyone | Rule::Pinned(_) => return Ok(()),
            Rule::CaOrKnown { authorities, file, known } => (authorities, file, known),
        };
        let Err(error) = authorities.as_deref().map_or(Err(CertificateError::UnknownIssuer.into()), verify_chain)
        else {
            return Ok(());
        };
        match file {
            None => Err(format!("no authority vouches for it ({}): {HOW_TO_TRUST}", Escaped(&error.to_string()))),
            Some(file) if known.is_some_and(|known| known != key) => Err(format!(
                "its key has changed, so it may be an impostor. If you expect the change, delete its line from {}",
                file.display()
            )),
            Some(_) => Ok(()),
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let key = certificate::fingerprint(certificate)?;
        let verdict = self
            .check_key(key, |authorities| authorities.verify_server_cert(certificate, intermediates, name, ocsp, now));
        let accepted = verdict.is_ok();
        let _ = self.verdict.set(verdict.map(|()| key));
        accepted.then(ServerCertVerified::assertion).ok_or(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &provider().signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &provider().signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
