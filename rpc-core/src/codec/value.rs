//! `Value`, for arguments, replies and credentials that have no static type.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{CodecOptions, decode, encode};
use crate::types::{Error, ErrorKind};

/// An encoded value whose type is known only at run time.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Value(pub(crate) Vec<u8>);

impl Value {
    /// Encodes any serde value.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        encode(value, &mut bytes, CodecOptions::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))?;
        Ok(Self(bytes))
    }

    /// Decodes the value as a `T`, which may be a dynamic type such as `serde_json::Value`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        decode(&self.0, CodecOptions::default()).map_err(|reason| Error::new(ErrorKind::Invalid, reason))
    }
}

// The content is not printed, because it may be a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({} bytes)", self.0.len())
    }
}
