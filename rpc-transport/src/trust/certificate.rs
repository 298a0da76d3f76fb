//! Computes the fingerprint of a key.

use ring::digest::{SHA256, digest};
use rustls::{pki_types::CertificateDer, server::ParsedCertificate};

use crate::fingerprint::Fingerprint;

pub(crate) fn fingerprint(certificate: &CertificateDer<'_>) -> Result<Fingerprint, rustls::Error> {
    Ok(fingerprint_of_key(&ParsedCertificate::try_from(certificate)?.subject_public_key_info()))
}

pub(crate) fn fingerprint_of_key(key_info: &[u8]) -> Fingerprint {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, key_info).as_ref());
    Fingerprint(hash)
}
