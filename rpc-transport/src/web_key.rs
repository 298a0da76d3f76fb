//! The public key in a web invite.

/// The start of the SubjectPublicKeyInfo of every uncompressed P-256 key.
const KEY_INFO_PREFIX: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00\x04";

/// The coordinates x and y of a P-256 public key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WebKey(pub(crate) [u8; 64]);

impl WebKey {
    /// Reads a SubjectPublicKeyInfo. Returns `None` for a key of another kind.
    #[cfg(all(feature = "web", not(target_family = "wasm")))]
    pub(crate) fn from_key_info(der: &[u8]) -> Option<Self> {
        der.strip_prefix(KEY_INFO_PREFIX)?.try_into().ok().map(Self)
    }

    pub(crate) fn key_info(&self) -> Vec<u8> {
        [KEY_INFO_PREFIX, &self.0].concat()
    }
}
