//! Reads PEM files. A file is read whole, or refused with its name: no certificate is ever skipped.

use std::{fmt, fs, path::Path};

use farcall_core::{Error, ErrorKind, Result};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
/// The labels of sections that hold certificates in a form that TLS cannot use.
const OTHER_CERTIFICATE_LABELS: [&str; 5] =
    ["TRUSTED CERTIFICATE", "X509 CERTIFICATE", "X.509 CERTIFICATE", "PKCS7", "CMS"];

/// Reads every certificate of a PEM file. It fails if there is none, or if any is damaged.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    parse_certificates(&read(path)?).map_err(|why| unusable(path, why))
}

/// Reads the first private key of a PEM file. An error never quotes the file.
pub fn read_private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    parse_private_key(&read(path)?).map_err(|why| unusable(path, why))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| unusable(path, error))
}

pub(crate) fn unusable(path: &Path, why: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Identity, format!("cannot use {}: {why}", path.display()))
}

pub(crate) fn parse_certificates(bytes: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    // Every DER certificate begins with these bytes, and no text contains them.
    if bytes.windows(6).any(|start| matches!(start, [0x30, 0x82, _, _, 0x30, 0x81 | 0x82])) {
        return Err("it holds binary (DER) data; convert that to PEM with `openssl x509 -inform der`".into());
    }
    let mut certificates = Vec::new();
    for Section { line, label, text } in sections(bytes)? {
        if label == "CERTIFICATE" {
            let certificate = CertificateDer::from_pem_slice(text.as_bytes()).ok().filter(is_well_formed);
            certificates.push(certificate.ok_or_else(|| format!("the certificate in line {line} is damaged"))?);
        } else if OTHER_CERTIFICATE_LABELS.contains(&label.as_str()) {
            return Err(format!("line {line} begins a `{label}`; convert it to a plain `CERTIFICATE` with `openssl`"));
        }
    }
    if certificates.is_empty() { Err("it holds no whole PEM certificate".into()) } else { Ok(certificates) }
}

// The parser's errors are not passed on, because they quote the file, which is secret.
pub(crate) fn parse_private_key(bytes: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let key = sections(bytes)?.iter().find_map(|section| PrivateKeyDer::from_pem_slice(section.text.as_bytes()).ok());
    key.ok_or_else(|| "it holds no unencrypted PEM private key".into())
}

/// Parses the certificate as an authority's, because that accepts every version and every extension.
fn is_well_formed(certificate: &CertificateDer<'_>) -> bool {
    RootCertStore::empty().add(certificate.clone()).is_ok()
}

/// The lines from one `BEGIN` to its `END`.
struct Section {
    /// The number of the first line.
    line: usize,
    label: String,
    text: String,
}

/// Cuts a file into its sections, and fails if one is incomplete. The PEM parser would skip such a section silently.
fn sections(bytes: &[u8]) -> Result<Vec<Section>, String> {
    let text = ascii_text(bytes);
    let no_end = |line| format!("the section that begins in line {line} is cut short: it has no `-----END` line");
    let mut sections = Vec::new();
    let mut open: Option<Section> = None;
    for (number, line) in numbered_lines(&text) {
        match open.take() {
            Some(section) if line.contains(BEGIN) => return Err(no_end(section.line)),
            Some(mut section) => {
                section.text.extend([line, "\n"]);
                if line.starts_with(END) { sections.push(section) } else { open = Some(section) }
            }
            None if line.starts_with(BEGIN) => {
                let label = line[BEGIN.len()..].trim_end_matches(['-', ' ']).to_owned();
                if label.contains('-') {
                    return Err(format!("line {number} needs a line end after its `-----BEGIN ..-----`"));
                }
                open = Some(Section { line: number, label, text: format!("{line}\n") });
            }
            None if is_stray_end(line) => {
                return Err(format!("the section that ends in line {number} has no whole `-----BEGIN` line"));
            }
            None => {}
        }
    }
    let unfinished_line = text.rsplit('\n').next().unwrap_or_default();
    match open {
        Some(section) => Err(no_end(section.line)),
        None if !unfinished_line.is_empty() && BEGIN.starts_with(unfinished_line) => Err(no_end(text.lines().count())),
        None => Ok(sections),
    }
}

/// Returns the file's ASCII characters, which are all that PEM uses. This drops byte order marks and the zero bytes of
/// UTF-16 wherever they are, so the parts of a joined file may each have another encoding.
fn ascii_text(bytes: &[u8]) -> String {
    let text: String = bytes.iter().filter(|byte| matches!(byte, 1..=0x7f)).map(|&byte| char::from(byte)).collect();
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Returns the trimmed lines with their numbers. A line that ends one section and begins the next counts as two.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).flat_map(|(number, line)| {
        let line = line.trim_matches(|c: char| !c.is_ascii_graphic());
        let (first, second) = line.split_at(line.find(BEGIN).filter(|_| line.starts_with(END)).unwrap_or(0));
        [first, second].into_iter().filter(|part| !part.is_empty()).map(move |part| (number, part))
    })
}

/// Returns whether a line outside any section is the end of one, even if a word processor has replaced its dashes. A
/// section that is commented out with `#` does not count.
fn is_stray_end(line: &str) -> bool {
    let is_end = line.contains(END) || line.trim_matches(['-', ' ']) == "END CERTIFICATE";
    is_end && !line.starts_with('#')
}
