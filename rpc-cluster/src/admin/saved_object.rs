//! One object as the ledger stores it.

use std::fmt;

use farcall::{AnyId, Error, ErrorKind, Remote, Result, Value};
use farcall_core::internal::zone::saved;

use crate::ledger::objects::Holder;

/// An object in the ledger, as it was at its last commit.
#[derive(Clone)]
pub struct SavedObject {
    holder: Holder,
    id: AnyId,
    bytes: Vec<u8>,
}

impl SavedObject {
    pub(super) fn new(holder: Holder, id: AnyId, bytes: Vec<u8>) -> Self {
        Self { holder, id, bytes }
    }

    /// Returns the object's id.
    pub fn id(&self) -> AnyId {
        self.id
    }

    /// Returns the account that owns the object, or `None` if it belongs to a zone.
    pub fn account(&self) -> Option<&str> {
        if let Holder::Account(account) = &self.holder { Some(account) } else { None }
    }

    /// Returns the zone that the object belongs to, or `None` if an account owns it.
    pub fn zone(&self) -> Option<&str> {
        if let Holder::Zone(zone) = &self.holder { Some(zone) } else { None }
    }

    /// Decodes the object's part of type `T`, with its migrations. Returns `None` if the object has no such part. This
    /// program need not have the types of the other parts.
    pub fn part<T: Remote>(&self) -> Result<Option<T>> {
        saved::part(&self.bytes).map_err(|why| self.unreadable(&why))
    }

    /// Returns the parts as they are stored, in the form `{type: {field: value}}`. To get JSON, decode it as a
    /// `serde_json::Value`.
    pub fn value(&self) -> Result<Value> {
        saved::value(&self.bytes).map_err(|why| self.unreadable(&why))
    }

    pub(super) fn check(&self) -> Result<()> {
        saved::check(&self.bytes).map_err(|why| self.unreadable(&why))
    }

    fn unreadable(&self, why: &str) -> Error {
        let Self { id, holder, .. } = self;
        Error::new(ErrorKind::Invalid, format!("the object {id} of {holder} cannot be read: {}", farcall::Escaped(why)))
    }
}

// The content is not printed, because it may hold secrets.
impl fmt::Debug for SavedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedObject").field("id", &self.id).field("holder", &self.holder).finish_non_exhaustive()
    }
}
