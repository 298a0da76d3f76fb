//! Why a command failed, and the exit code for each kind of failure.

use std::{fmt, io};

use farcall::{ErrorKind, LeaveReason};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Code {
    Failed = 1,
    Usage = 2,
    Connection = 3,
    File = 4,
    ReturnedErr = 5,
    InUse = 6,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) message: String,
    /// Advice that is printed on a line of its own. It cannot be part of `message`, because a line break there is
    /// escaped, like any control character from a peer.
    pub(crate) hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), hint: None }
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::new(Code::Usage, message)
    }

    pub(crate) fn file(message: impl fmt::Display) -> Self {
        Self::new(Code::File, message)
    }

    /// Returns the failure for an unknown name. It suggests the nearest of the known names.
    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        Self::usage(farcall_core::internal::inspect::unknown(what, name, known))
    }

    pub(crate) fn hint(self, hint: impl fmt::Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub(crate) fn from_connect_error(error: farcall::Error) -> Self {
        match error.kind() {
            ErrorKind::Io | ErrorKind::Identity => Self::file(error),
            ErrorKind::Address | ErrorKind::Invalid => Self::usage(error),
            ErrorKind::Trust => Self::new(Code::Connection, error)
                .hint("give the server's invite, --trust-on-first-use FILE or --trust-authorities FILE"),
            _ => Self::new(Code::Connection, error),
        }
    }
}

impl From<LeaveReason> for Failure {
    fn from(reason: LeaveReason) -> Self {
        Self::new(Code::Connection, reason)
    }
}

impl From<farcall::Error> for Failure {
    fn from(error: farcall::Error) -> Self {
        match error.kind() {
            ErrorKind::InUse => Self::new(Code::InUse, error),
            ErrorKind::UnknownName => Self::usage(error),
            _ => Self::new(Code::Failed, error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::file(error)
    }
}
