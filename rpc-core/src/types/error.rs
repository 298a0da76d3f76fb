//! The general error type, for failures such as a bad option, a bad file or an unreachable server.

use std::{fmt, io};

/// A `Result` whose error type is [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. Its message names the cause and, where there is one, the fix.
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An address or an invite cannot be read.
    Address,
    /// A socket or a file failed.
    Io,
    /// A key or a certificate, or the file that holds one, cannot be used.
    Identity,
    /// The client cannot verify that the server is the one that it meant to reach.
    Trust,
    /// The program's remote types contradict each other.
    Schema,
    /// No type or method has that name.
    UnknownName,
    /// A value, an option or a file's content is not valid.
    Invalid,
    /// A zone's ledger (its database) or its message bus cannot be reached or used.
    Cluster,
    /// Another process has taken the zone over.
    Fenced,
    /// A call failed.
    Call,
    /// The other side could not be reached, or ended the connection.
    Disconnected,
    /// A save cannot be edited now, because its account is playing or its zone is running. Nothing was changed.
    InUse,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// Returns the kind of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `main` prints its error with `Debug`, so this form must be readable too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}
