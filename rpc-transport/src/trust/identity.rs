//! A server's key and certificate, and where they come from.

use std::{io, path::Path};

use farcall_core::{Error, ErrorKind, Result};
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use ring::hmac;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, pem::PemObject};

use super::pem::{read_certificates, read_private_key, unusable};
use crate::{
    Identity,
    files::{IfExists, read_text, write_atomically},
};

const HEADER: &str = "farcall identity";
const VERSION: &str = "1";

pub(crate) struct Credentials {
    pub(crate) chain: Vec<CertificateDer<'static>>,
    pub(crate) key: PrivateKeyDer<'static>,
}

impl Credentials {
    /// Derives a secret from the private key. The same key and purpose always give the same secret, and each purpose
    /// gives a different one.
    pub(crate) fn derive(&self, purpose: &str) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.key.secret_der()), purpose.as_bytes())
    }
}

impl Identity {
    pub(crate) fn load(&self) -> Result<Credentials> {
        match self {
            Self::Ephemeral => self_signed(&new_key()?),
            Self::File(path) => self_signed(&load_or_create_key(path)?),
            Self::Pem { chain, key } => {
                Ok(Credentials { chain: read_certificates(chain)?, key: read_private_key(key)? })
            }
        }
    }
}

/// Returns the error for two files that can each be read, but do not make a pair.
pub(crate) fn mismatch(chain: &Path, key: &Path, error: &rustls::Error) -> Error {
    let key = key.display();
    match error {
        rustls::Error::InconsistentKeys(_) => unusable(
            chain,
            format_args!("its first certificate, which must be the server's own, does not go with the key in {key}"),
        ),
        _ => unusable(chain, format_args!("it, or the key in {key}, is not valid: {error}")),
    }
}

fn new_key() -> Result<KeyPair> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(|error| Error::new(ErrorKind::Identity, error))
}

fn self_signed(key: &KeyPair) -> Result<Credentials> {
    let certificate = CertificateParams::new(["farcall".to_owned()])
        .and_then(|params| params.self_signed(key))
        .map_err(|error| Error::new(ErrorKind::Identity, error))?;
    Ok(Credentials { chain: vec![certificate.into()], key: PrivatePkcs8KeyDer::from(key.serialize_der()).into() })
}

fn load_or_create_key(path: &Path) -> Result<KeyPair> {
    if matches!(path.try_exists(), Ok(false)) {
        let text =
            format!("{HEADER} {VERSION}\n# A server's private key. Keep it secret.\n{}", new_key()?.serialize_pem());
        match write_atomically(path, text.as_bytes(), IfExists::Fail) {
            // `AlreadyExists` is not an error: another process created the file first, and its key is used.
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display())));
            }
            _ => {}
        }
    }
    read_text(path).map_err(|error| error.to_string()).and_then(|text| parse_key(&text)).map_err(|why| {
        let fix = "It is left as it is: restore it, or delete it for a new identity, which voids the old invites";
        unusable(path, format_args!("{why}. {fix}"))
    })
}

fn parse_key(text: &str) -> Result<KeyPair, String> {
    match text.lines().find_map(|line| line.trim().strip_prefix(HEADER)).map(str::trim) {
        Some(VERSION) => {}
        Some(_) => return Err("it is from a newer version of farcall".into()),
        None => return Err("it is not an identity file".into()),
    }
    PrivatePkcs8KeyDer::from_pem_slice(unindented(text).as_bytes())
        .ok()
        .and_then(|key| KeyPair::try_from(&key).ok())
        .ok_or_else(|| "its key is damaged".into())
}

fn unindented(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim(), "\n"]).collect()
}
